"""Collections and their settings."""

from fastapi import APIRouter, Response
from pydantic import Field

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import (
    COLLECTION,
    Body,
    Conditional,
    CurrentFrontEnd,
    CurrentKey,
    Name,
    OpenCollection,
    PathName,
    left_out,
)
from app.problems import PRECONDITION_FAILED
from app.responses import CONDITIONAL_WRITE, WITH_ETAG
from pagehound.administration import collections
from pagehound.queries.collections import (
    CollectionInfo,
    collection_info,
    collection_infos,
    reachable_ids,
)
from pagehound.queries.views import View

router = APIRouter(tags=["Collections"], route_class=OneTurnRoute)


class CollectionSettings(Body):
    """Settings that are left out keep their value. A change applies to stored pages too."""

    read_text: bool = Field(default_factory=left_out)
    """False skips reading, and erases the text that was read. A new collection has true."""
    lexicon: Name | None = Field(default_factory=left_out, examples=[None])
    """The lexicon against which words are reduced."""
    min_confidence: float = Field(default_factory=left_out, ge=0, le=1, examples=[0.9])
    """Below this a document gets no label, and waits for review. A new collection has 0.9."""
    bits: int = Field(default_factory=left_out, ge=8, le=512, multiple_of=8, examples=[256])
    """The length of a page's binary code. A new collection has 256."""
    suggest_fields: list[str] | None = Field(
        default_factory=left_out, max_length=100, examples=[["cost_centre"]]
    )
    """Metadata keys that are carried over from the nearest examples."""


class CollectionList(View):
    collections: list[CollectionInfo]
    next_cursor: str | None = Field(examples=[None])


def _answer(collection: OpenCollection, response: Response) -> CollectionInfo:
    info = collection_info(collection)
    response.headers["etag"] = info.etag
    return info


@router.get("/v1/collections")
def list_collections(front_end: CurrentFrontEnd, key: CurrentKey, paging: Paging) -> CollectionList:
    """By name, as far as the key reaches."""
    found, next_cursor = paging.cut(reachable_ids(front_end.store, key))
    infos = collection_infos(front_end.store, found)
    return CollectionList(collections=infos, next_cursor=next_cursor)


@router.put(COLLECTION, responses=CONDITIONAL_WRITE)
def put_collection(
    name: PathName,
    front_end: CurrentFrontEnd,
    condition: Conditional,
    response: Response,
    settings: CollectionSettings | None = None,
) -> CollectionInfo:
    """Create a collection, or change its settings."""
    changes = settings.model_dump(exclude_unset=True) if settings else {}
    if "suggest_fields" in changes:
        changes["suggest_fields"] = tuple(changes["suggest_fields"] or ())
    return _answer(collections.put_collection(front_end.store, name, changes, condition), response)


@router.get(COLLECTION, responses=WITH_ETAG)
def get_collection(collection: OpenCollection, response: Response) -> CollectionInfo:
    """Its settings and counts."""
    return _answer(collection, response)


@router.delete(COLLECTION, status_code=204, response_class=Response, responses=PRECONDITION_FAILED)
def delete_collection(name: PathName, front_end: CurrentFrontEnd, condition: Conditional) -> None:
    """Erase a collection with all its documents, routes and deliveries."""
    collections.delete_collection(front_end.store, name, condition)
