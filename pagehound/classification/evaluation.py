"""What a collection's own examples say of the accuracy to expect."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pagehound.classification.cascade import Cascade
from pagehound.classification.classifier import PAGES_CONSULTED, Classifier
from pagehound.classification.gallery import Exemplar
from pagehound.classification.selection import rank_in_group

_SMALL = 600  # documents; up to here all are tested
_SAMPLED, _LONE = 200, 30  # tested beyond that; and of those that are alone in their class
_ENOUGH = 30  # documents; with fewer, one mistake moves a share by more than three points
_SUSPECT = 0.7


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


@dataclass(frozen=True)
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


@dataclass(frozen=True, slots=True)
class _Trial:
    document: int
    label: str
    predicted: str
    confidence: float
    labelled: bool
    by_layout: bool
    has_support: bool
    """One of the two nearest examples has its label. If the other has not, suspect that one."""

    @property
    def right(self) -> bool:
        return self.predicted == self.label


def evaluate(classifier: Classifier, min_confidence: float) -> Evaluation:
    """Cross-validate by document, through the very cascade that answers questions."""
    cascade, sizes = classifier.cascade(), classifier.class_sizes()
    documents: dict[int, list[Exemplar]] = defaultdict(list)
    for page in cascade.gallery.exemplars if cascade else ():
        documents[page.document].append(page)
    distinct = Counter(pages[0].label for pages in documents.values())
    trials = list(_cross_validate(list(documents.values()), min_confidence))
    # The only example of a class cannot be recognised from the others, though it may be suspect.
    fair = [trial for trial in trials if distinct[trial.label] > 1]
    tested = Counter(trial.label for trial in fair)
    # Classes are sampled evenly, so each trial stands for its share of its class.
    weights = {label: sizes.get(label, count) / count for label, count in tested.items()}

    def share(part: list[_Trial], whole: list[_Trial]) -> float | None:
        total = sum(weights[trial.label] for trial in whole)
        return sum(weights[trial.label] for trial in part) / total if whole else None

    def accuracy(whole: list[_Trial]) -> float | None:
        return share([trial for trial in whole if trial.right], whole)

    def review_share(whole: list[_Trial]) -> float | None:
        return share([trial for trial in whole if not trial.labelled], whole)

    labelled = [trial for trial in fair if trial.labelled]
    classes = []
    for label, size in sorted(sizes.items()):
        own = [trial for trial in fair if trial.label == label]
        precision = accuracy([trial for trial in labelled if trial.predicted == label])
        classes.append(
            ClassFigures(label, size, len(own), accuracy(own), review_share(own), precision)
        )
    mistakes = Counter((trial.label, trial.predicted) for trial in fair if not trial.right)
    return Evaluation(
        examples=sum(sizes.values()),
        tested=len(fair),
        accuracy=accuracy(fair),
        review_share=review_share(fair),
        automatic_accuracy=accuracy(labelled),
        layout_share=share([trial for trial in fair if trial.by_layout], fair),
        classes=classes,
        confusions=[Confusion(*pair, count) for pair, count in mistakes.most_common()],
        suspects=[
            Suspect(trial.document, trial.label, trial.predicted, trial.confidence)
            for trial in sorted(trials, key=lambda trial: -trial.confidence)
            if not (trial.right or trial.has_support) and trial.confidence >= _SUSPECT
        ],
        note=_note(len(fair), distinct),
    )


def _cross_validate(documents: list[list[Exemplar]], min_confidence: float) -> Iterator[_Trial]:
    if len(documents) < 2:
        return
    classes = np.unique([pages[0].label for pages in documents], return_inverse=True)[1]
    labels = {page.row: page.label for pages in documents for page in pages}
    ranks = rank_in_group(classes)
    # Classes that can be tested take turns, and those with one example come last.
    lone = np.bincount(classes)[classes] == 1
    small = len(documents) <= _SMALL
    queue = np.argsort(np.where(lone, len(documents), ranks), kind="stable")
    chosen = queue[: min(_SMALL if small else _SAMPLED, np.count_nonzero(~lone) + _LONE)]
    # Each class is dealt round the folds, so that none loses more examples than it must.
    folds = (ranks + classes) % (10 if len(documents) <= _SAMPLED else 5)
    for fold in np.unique(folds[chosen]):
        held_out = set(chosen[folds[chosen] == fold].tolist())
        rest = [page for at, pages in enumerate(documents) if at not in held_out for page in pages]
        cascade = Cascade(rest)
        for pages in (documents[at] for at in sorted(held_out)):
            verdict = cascade.classify([page.features for page in pages[:PAGES_CONSULTED]])
            predicted, confidence = verdict.candidates[0]
            yield _Trial(
                pages[0].document,
                pages[0].label,
                predicted,
                0.0 if verdict.stranger else confidence,
                labelled=verdict.label(min_confidence) is not None,
                by_layout=not verdict.used_text,
                has_support=any(labels[row] == pages[0].label for row, _ in verdict.nearest[:2]),
            )


def _note(tested: int, distinct: Counter[str]) -> str | None:
    if not tested:
        return "There are too few examples to test. Label two different documents of a class."
    notes = []
    if tested < _ENOUGH:
        notes.append(f"Only {tested} examples could be tested, so these figures are rough.")
    if len(distinct) == 1:
        notes.append("With one class the best candidate is always right: go by the review share.")
    if lone := sum(count == 1 for count in distinct.values()):
        notes.append(f"Classes left untested because they have only one example: {lone}.")
    return " ".join(notes) or None
