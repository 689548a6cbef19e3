"""A collection's labels, and how well its examples teach them."""

import numpy as np
from fastapi import APIRouter
from pydantic import Field

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import COLLECTION, Front, Named
from pagehound.classification.evaluation import ClassFigures, Confusion
from pagehound.service.views import View
from pagehound.store.documents import Documents, Flag, label_code

router = APIRouter(tags=["Collections"], route_class=OneTurnRoute)


class LabelCount(View):
    label: str = Field(examples=["invoice"])
    labelled: int = Field(examples=[3])
    """Documents that people gave this label."""
    predicted: int = Field(examples=[120])


class LabelList(View):
    labels: list[LabelCount]
    next_cursor: str | None = Field(examples=[None])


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


@router.get(COLLECTION + "/labels")
def list_labels(collection: Named, front: Front, paging: Paging) -> LabelList:
    """The labels that people have given, by name."""
    summaries = front.caches.of(collection).catalogue.refresh(collection).documents
    codes = summaries["label"]
    predicted = codes[(codes != 0) & (summaries["flags"][: len(codes)] & Flag.LABELLED.value == 0)]
    counts = dict(zip(*(array.tolist() for array in np.unique_counts(predicted)), strict=True))
    labels, next_cursor = paging.cut(list(Documents(collection).label_counts().items()))
    return LabelList(
        labels=[
            LabelCount(label=label, labelled=count, predicted=counts.get(label_code(label), 0))
            for label, count in labels
        ],
        next_cursor=next_cursor,
    )


@router.get(COLLECTION + "/evaluation")
def get_evaluation(collection: Named, front: Front) -> Evaluation:
    """The accuracy and review rate to expect, cross-validated on the collection's examples."""
    result = front.caches.of(collection).teacher.evaluation(collection)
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
