"""Classifying a file, and finding pages that look like one."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request
from numpy.typing import NDArray

from app.forms import source_of
from app.front_end import FrontEnd
from app.handlers import OneTurnRoute
from app.parameters import (
    COLLECTION,
    DOCUMENT,
    Filter,
    Front,
    Limit,
    Named,
    OneFile,
    Stored,
    audit,
)
from pagehound.classification.classifier import Classifier
from pagehound.errors import Conflict, NotFound
from pagehound.layout.ranking import Distance
from pagehound.service.asking import Question, Read, describe_one
from pagehound.service.presenting import Presenter
from pagehound.service.teaching import judge_stored, predict
from pagehound.service.views import Classification, PageHit, View
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages
from pagehound.store.records import Split

router = APIRouter(tags=["Asking"], route_class=OneTurnRoute)

PageNumber = Annotated[int, Query(ge=1, le=10**6, description="The page to compare, from 1.")]


class PageHits(View):
    hits: list[PageHit]
    """Nearest first. A blank page has none."""


@router.post(COLLECTION + "/classify")
def classify(
    collection: Named,
    front: Front,
    request: Request,
    file: OneFile,
    read: Annotated[Read, Query(description="`auto` reads only if layout is unsure.")] = "auto",
    split: Annotated[Split, Query(description="How to cut it into `segments`.")] = "none",
) -> Classification:
    """Say what a file is, by the collection's examples. Nothing is stored.

    With a `split`, the answer is for the first segment, and `segments` lists them all.
    """
    question = Question(collection, front.caches.of(collection), front.asking, source_of(file))
    answer = question.classify(read, split)
    audit(request, (hit.document_id for hit in answer.neighbours))
    return answer


@router.get(DOCUMENT + "/classification")
def classify_document(
    collection: Named, document: Stored, front: Front, request: Request
) -> Classification:
    """What the examples that there are now say of it. Its stored `prediction` stays as it is."""
    if not document.indexed or document.kind != "page":
        raise Conflict("It cannot be classified: it is a word image, unreadable, or not ready yet.")
    cache, states = front.caches.of(collection), Pages(collection).get(document.rows)
    classifier = cache.teacher.classifier(collection) or Classifier()
    verdict = judge_stored(collection, classifier, document.rows, states)
    prediction, presenter = predict(collection, cache.catalogue, verdict), Presenter(collection)
    rotation = next((state.rotation for state in states if state.has_content), 0)
    examples = presenter.examples([prediction])
    answer = presenter.classification(prediction, examples, document.page_count, rotation)
    audit(request, (hit.document_id for hit in answer.neighbours))
    return answer


@router.post(COLLECTION + "/similar")
def similar_to_file(
    collection: Named,
    front: Front,
    request: Request,
    file: OneFile,
    page: PageNumber = 1,
    limit: Limit = 10,
    filter: Filter = None,
    distance: Distance = "asymmetric",
) -> PageHits:
    """The stored pages that look most like a page of the file, whichever way it is turned."""
    descriptor = describe_one(front.asking, source_of(file), page)
    hits = _nearest(collection, front, descriptor, limit, filter, distance)
    audit(request, (hit.document_id for hit in hits))
    return PageHits(hits=hits)


@router.get(DOCUMENT + "/similar")
def similar_to_document(
    collection: Named,
    document: Stored,
    front: Front,
    request: Request,
    page: PageNumber = 1,
    limit: Limit = 10,
    filter: Filter = None,
    distance: Distance = "asymmetric",
) -> PageHits:
    """The other pages that look most like a page of this document."""
    if page > document.page_count:
        raise NotFound(f"There is no page {page}: the document has {document.page_count}.")
    rows = document.rows[page - 1 : page]
    (descriptor,), (state,) = Descriptors(collection).read(rows), Pages(collection).get(rows)
    if not (descriptor.any() or state.blank):
        raise Conflict("This page has no layout: it is a word image, unreadable, or not ready yet.")
    query = None if state.blank else descriptor
    hits = _nearest(collection, front, query, limit, filter, distance, without=rows.start)
    audit(request, (hit.document_id for hit in hits))
    return PageHits(hits=hits)


def _nearest(
    collection: Collection,
    front: FrontEnd,
    descriptor: NDArray[np.float32] | None,
    limit: int,
    filter: str | None,
    distance: Distance,
    without: int | None = None,
) -> list[PageHit]:
    cache = front.caches.of(collection)
    among = cache.filters.rows(collection, filter)
    if descriptor is None:
        return []
    rows, distances = cache.similarity.nearest(
        collection, descriptor, among=among, limit=limit + (without is not None), distance=distance
    )
    rows, distances = rows[rows != without], distances[rows != without]
    numbers = cache.catalogue.refresh(collection).rows["document"][rows].tolist()
    found = zip(numbers, rows.tolist(), distances.tolist(), strict=True)
    return Presenter(collection).page_hits(found, Documents(collection).find(numbers))[:limit]
