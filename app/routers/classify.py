"""Classifying a file, and finding pages that look like one."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.forms import source_of
from app.handlers import OneTurnRoute
from app.parameters import (
    COLLECTION,
    DOCUMENT,
    CurrentFrontEnd,
    Filter,
    Limit,
    OneFile,
    OpenCollection,
    StoredDocument,
    audit,
)
from pagehound.layout.ranking import Distance
from pagehound.queries.classify import classify_document as classify_stored
from pagehound.queries.sent_file import Read, SentFile, describe_one
from pagehound.queries.similar import SimilarPages
from pagehound.queries.views import Classification, PageHit, View
from pagehound.records import Split

router = APIRouter(tags=["Asking"], route_class=OneTurnRoute)

PageNumber = Annotated[int, Query(ge=1, le=10**6, description="The page to compare, from 1.")]


class PageHits(View):
    hits: list[PageHit]
    """Nearest first. A blank page has none."""


@router.post(COLLECTION + "/classify")
def classify(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    request: Request,
    file: OneFile,
    read: Annotated[Read, Query(description="`auto` reads only if layout is unsure.")] = "auto",
    split: Annotated[Split, Query(description="How to cut it into `segments`.")] = "none",
) -> Classification:
    """Say what a file is, by the collection's examples. Nothing is stored.

    With a `split`, the answer is for the first segment, and `segments` lists them all.
    """
    sent = SentFile(collection, front_end.caches.of(collection), front_end.asking, source_of(file))
    answer = sent.classify(read, split)
    audit(request, (hit.document_id for hit in answer.neighbours))
    return answer


@router.get(DOCUMENT + "/classification")
def classify_document(
    collection: OpenCollection,
    document: StoredDocument,
    front_end: CurrentFrontEnd,
    request: Request,
) -> Classification:
    """What the examples that there are now say of it. Its stored `prediction` stays as it is."""
    answer = classify_stored(collection, front_end.caches.of(collection), document)
    audit(request, (hit.document_id for hit in answer.neighbours))
    return answer


@router.post(COLLECTION + "/similar")
def similar_to_file(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    request: Request,
    file: OneFile,
    page: PageNumber = 1,
    limit: Limit = 10,
    filter: Filter = None,
    distance: Distance = "asymmetric",
) -> PageHits:
    """The stored pages that look most like a page of the file, whichever way it is turned."""
    descriptor = describe_one(front_end.asking, source_of(file), page)
    cache = front_end.caches.of(collection)
    hits = SimilarPages(collection, cache, limit, filter, distance).to(descriptor)
    audit(request, (hit.document_id for hit in hits))
    return PageHits(hits=hits)


@router.get(DOCUMENT + "/similar")
def similar_to_document(
    collection: OpenCollection,
    document: StoredDocument,
    front_end: CurrentFrontEnd,
    request: Request,
    page: PageNumber = 1,
    limit: Limit = 10,
    filter: Filter = None,
    distance: Distance = "asymmetric",
) -> PageHits:
    """The other pages that look most like a page of this document."""
    cache = front_end.caches.of(collection)
    hits = SimilarPages(collection, cache, limit, filter, distance).to_stored(document, page)
    audit(request, (hit.document_id for hit in hits))
    return PageHits(hits=hits)
