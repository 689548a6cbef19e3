"""What a collection's own examples say of the accuracy to expect."""

from dataclasses import dataclass

from pagehound.classification.classifier import Classifier


@dataclass(frozen=True, slots=True)
class ClassFigures:
    label: str
    examples: int
    """Labelled documents of this class."""
    tested: int
    accuracy: float | None
    """Share of its tested documents whose best candidate was right."""
    review_share: float | None
    precision: float | None
    """Share of the documents given this label without review that deserved it."""


@dataclass(frozen=True, slots=True)
class Confusion:
    label: str
    predicted: str
    count: int


@dataclass(frozen=True, slots=True)
class Suspect:
    """An example that looks mislabelled."""

    document: int
    label: str
    predicted: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Shares run from 0 to 1, and are None when there was nothing to measure them on."""

    examples: int
    """Labelled documents."""
    tested: int
    """Those that were classified from the others."""
    accuracy: float | None
    """Share whose best candidate was right."""
    review_share: float | None
    """Share that would wait for review."""
    automatic_accuracy: float | None
    """Share that was right, of those labelled without review."""
    layout_share: float | None
    """Share answered from layout alone."""
    classes: list[ClassFigures]
    confusions: list[Confusion]
    """Commonest first."""
    suspects: list[Suspect]
    """Surest first."""
    note: str | None
    """In plain words, why the figures are missing or rough."""


def evaluate(classifier: Classifier, min_confidence: float) -> Evaluation:
    return Evaluation(0, 0, None, None, None, None, [], [], [], "There are too few examples.")
