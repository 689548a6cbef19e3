"""Collections and their settings."""

from datetime import UTC, datetime

from fastapi import APIRouter, Response
from pydantic import Field

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import COLLECTION, Body, Front, Key, Name, Named, PathName
from pagehound.service import collections
from pagehound.service.presenting import counts_of
from pagehound.service.views import Counts, View
from pagehound.store.collection import Collection

router = APIRouter(tags=["Collections"], route_class=OneTurnRoute)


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
    suggest_fields: list[str] | None = Field([], max_length=100, examples=[["cost_centre"]])
    """Metadata keys that are carried over from the nearest examples."""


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
def list_collections(front: Front, key: Key, paging: Paging) -> CollectionList:
    """By name, as far as the key reaches."""
    stored = collections.all_collections(front.store)
    found, next_cursor = paging.cut([one for one in stored if key.reaches(one.record.name)])
    return CollectionList(collections=list(map(_info, found)), next_cursor=next_cursor)


@router.put(COLLECTION)
def put_collection(
    name: PathName, front: Front, settings: CollectionSettings | None = None
) -> CollectionInfo:
    """Create a collection, or change its settings."""
    changes = settings.model_dump(exclude_unset=True) if settings else {}
    if "suggest_fields" in changes:
        changes["suggest_fields"] = tuple(changes["suggest_fields"] or ())
    return _info(collections.put_collection(front.store, name, changes))


@router.get(COLLECTION)
def get_collection(collection: Named) -> CollectionInfo:
    """Its settings and counts."""
    return _info(collection)


@router.delete(COLLECTION, status_code=204, response_class=Response)
def delete_collection(name: PathName, front: Front) -> None:
    """Erase a collection with all its documents, routes and deliveries."""
    collections.delete_collection(front.store, name)
