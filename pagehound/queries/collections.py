"""Collections as users see them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import Field

from pagehound.conditions import etag_of
from pagehound.queries.presenter import counts_of
from pagehound.queries.views import Counts, View
from pagehound.records import AccessKey, CollectionRecord
from pagehound.store.collection import Collection, open_collections
from pagehound.store.store import Store

_SETTINGS = "read_text", "lexicon", "min_confidence", "bits", "suggest_fields"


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
    etag: str = Field(examples=['"3f1d0c5b7a9e2d4c6b8a"'])
    """Changes with its settings. Send it in `If-Match` to change only what you have seen."""


def collection_etag(record: CollectionRecord) -> str:
    return etag_of(record.id, *(getattr(record, name) for name in _SETTINGS))


def reachable_ids(store: Store, key: AccessKey) -> list[str]:
    """In the order of their names."""
    return [found for name, found in store.collection_ids().items() if key.reaches(name)]


def collection_infos(store: Store, collection_ids: Iterable[str]) -> list[CollectionInfo]:
    return list(map(collection_info, open_collections(store, collection_ids)))


def collection_info(collection: Collection) -> CollectionInfo:
    record = collection.record
    return CollectionInfo(
        name=record.name,
        created_at=datetime.fromtimestamp(record.created_at, UTC),
        code_bits=record.embedding_bits if record.embedding else None,
        etag=collection_etag(record),
        counts=counts_of(collection),
        **{name: getattr(record, name) for name in _SETTINGS},
    )
