"""Collections and their settings."""

from datetime import UTC, datetime
from typing import Annotated, cast

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.parameters import COLLECTION, NAME_PATTERN, Body, Front, Key, Limit, Name, Named, PathName
from pagehound.classification.classifier import Classifier
from pagehound.classification.evaluation import ClassFigures, Confusion, evaluate
from pagehound.service import administering
from pagehound.service.views import View
from pagehound.store.collection import Collection, Counter
from pagehound.store.documents import Documents, Flag, label_code

router = APIRouter(tags=["Collections"])


class CollectionSettings(Body):
    """Settings that are left out keep their value. A change applies to stored pages too."""

    read_text: bool = True
    """False skips reading, for archives that are sorted and searched by layout alone."""
    lexicon: Name | None = Field(None, examples=[None])
    """The lexicon against which words are reduced."""
    min_confidence: float = Field(0.9, ge=0, le=1)
    """Below this a document gets no label, and waits for review."""
    bits: int = Field(256, ge=8, le=512, multiple_of=8)
    """The length of a page's binary code."""
    suggest_fields: list[str] = Field([], max_length=100, examples=[["cost_centre"]])
    """Metadata keys that are carried over from the nearest examples."""


class Counts(View):
    documents: int
    pages: int
    words: int
    pending: int
    """Documents that are neither ready nor failed, or that new settings have yet to reach."""
    failed: int
    review: int
    hardly_read: int
    """Pages of which little could be read, such as handwriting. Searches may miss them."""


class CollectionInfo(View):
    name: str = Field(examples=["mailroom"])
    created_at: datetime
    read_text: bool
    lexicon: str | None = Field(examples=[None])
    min_confidence: float = Field(examples=[0.9])
    bits: int = Field(examples=[256])
    suggest_fields: list[str] = Field(examples=[["cost_centre"]])
    code_bits: int | None = Field(examples=[256])
    """The length of the codes that answer now. Null while whole descriptors do."""
    counts: Counts


class CollectionList(View):
    collections: list[CollectionInfo]
    next_cursor: str | None = Field(examples=[None])


class LabelCount(View):
    label: str = Field(examples=["invoice"])
    labelled: int = Field(examples=[3])
    """Documents that people gave this label."""
    predicted: int = Field(examples=[120])


class LabelList(View):
    labels: list[LabelCount]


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


def counts_of(collection: Collection) -> Counts:
    names = cast("list[Counter]", list(Counts.model_fields))
    *values, revising = collection.counters(*names, "revising")
    counts = Counts(**dict(zip(names, values, strict=True)))
    counts.pending = min(counts.pending + max(revising, 0), counts.documents)
    return counts


def _info(collection: Collection) -> CollectionInfo:
    record = collection.record
    return CollectionInfo(
        name=record.name,
        created_at=datetime.fromtimestamp(record.created_at, UTC),
        code_bits=record.embedding_bits if record.embedding else None,
        counts=counts_of(collection),
        **{name: getattr(record, name) for name in CollectionSettings.model_fields},
    )


@router.get("/v1/collections")
def list_collections(
    front: Front,
    key: Key,
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(pattern=NAME_PATTERN)] = None,
) -> CollectionList:
    """By name, as far as the key reaches."""
    found = [
        collection
        for collection in administering.all_collections(front.store)
        if key.reaches(collection.record.name) and collection.record.name > (cursor or "")
    ]
    return CollectionList(
        collections=[_info(collection) for collection in found[:limit]],
        next_cursor=found[limit - 1].record.name if found[limit:] else None,
    )


@router.put(COLLECTION)
def put_collection(
    name: PathName, front: Front, settings: CollectionSettings | None = None
) -> CollectionInfo:
    """Create a collection, or change its settings."""
    changes = settings.model_dump(exclude_unset=True) if settings else {}
    return _info(administering.put_collection(front.store, name, changes))


@router.get(COLLECTION)
def get_collection(collection: Named) -> CollectionInfo:
    """Its settings and counts."""
    return _info(collection)


@router.delete(COLLECTION, status_code=204, response_class=Response)
def delete_collection(name: PathName, front: Front) -> None:
    """Erase a collection with all its documents, routes and deliveries."""
    administering.delete_collection(front.store, name)


@router.get(COLLECTION + "/labels")
def list_labels(collection: Named, front: Front) -> LabelList:
    """The labels that people have given, by name."""
    summaries = front.caches.of(collection).catalogue.refresh(collection).documents
    codes = summaries["label"]
    predicted = codes[(codes != 0) & (summaries["flags"][: len(codes)] & Flag.LABELLED.value == 0)]
    counts = dict(zip(*(array.tolist() for array in np.unique_counts(predicted)), strict=True))
    return LabelList(
        labels=[
            LabelCount(label=label, labelled=count, predicted=counts.get(label_code(label), 0))
            for label, count in Documents(collection).label_counts().items()
        ]
    )


@router.get(COLLECTION + "/evaluation")
def get_evaluation(collection: Named, front: Front) -> Evaluation:
    """The accuracy and review rate to expect, cross-validated on the collection's examples."""
    classifier = front.caches.of(collection).teacher.classifier(collection) or Classifier()
    result, documents = (
        evaluate(classifier, collection.record.min_confidence),
        Documents(collection),
    )
    records = documents.find(int(suspect.document) for suspect in result.suspects)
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
    figures = {name: getattr(result, name) for name in Evaluation.model_fields}
    return Evaluation(**figures | {"suspects": suspects})
