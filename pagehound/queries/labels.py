"""A collection's labels, and how well its examples teach them."""

from pydantic import Field

from pagehound.classification.evaluation import ClassFigures, Confusion
from pagehound.indexes.caches import CollectionCache
from pagehound.queries.views import View
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.labels import Labels


class LabelCount(View):
    label: str = Field(examples=["invoice"])
    labelled: int = Field(examples=[3])
    """Documents that people gave this label."""
    predicted: int = Field(examples=[120])


class Suspect(View):
    document_id: str = Field(examples=["5f2c9a1be7d0-17"])
    filename: str = Field(examples=["march/scan-017.pdf"])
    label: str = Field(examples=["invoice"])
    predicted: str = Field(examples=["reminder"])
    confidence: float = Field(examples=[0.97])


class Evaluation(View):
    """Shares run from 0 to 1, and are null where there was nothing to measure them on."""

    examples: int = Field(examples=[40])
    tested: int = Field(examples=[38])
    """Examples that could be classified from the others."""
    accuracy: float | None = Field(examples=[0.97])
    """The share whose best candidate was right."""
    review_share: float | None = Field(examples=[0.05])
    automatic_accuracy: float | None = Field(examples=[1.0])
    """The share that was right, of those labelled without review."""
    layout_share: float | None = Field(examples=[0.6])
    """The share answered from layout alone."""
    classes: list[ClassFigures]
    confusions: list[Confusion]
    suspects: list[Suspect]
    """Examples that look mislabelled, surest first."""
    note: str | None = Field(examples=[None])
    """Why the figures are missing or rough."""


def count_labels(collection: Collection) -> list[LabelCount]:
    """By name. A label whose examples were deleted stays for as long as predictions have it."""
    given, predicted = Labels(collection).given(), Labels(collection).predicted()
    return [
        LabelCount(label=label, labelled=given.get(label, 0), predicted=predicted.get(label, 0))
        for label in sorted(given | predicted)
    ]


def evaluate_examples(collection: Collection, cache: CollectionCache) -> Evaluation:
    result = cache.examples.evaluation(collection)
    documents = Documents(collection)
    records = documents.find(suspect.document for suspect in result.suspects)
    suspects = [
        Suspect(
            document_id=documents.id(suspect.document),
            filename=records[suspect.document].filename,
            label=suspect.label,
            predicted=suspect.predicted,
            confidence=suspect.confidence,
        )
        for suspect in result.suspects
        if suspect.document in records
    ]
    return Evaluation(**vars(result) | {"suspects": suspects})
