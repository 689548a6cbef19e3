"""Finding and listing documents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pagehound.errors import BadInput
from pagehound.indexes.caches import CollectionCache
from pagehound.queries.filters import Selection, parse_filter
from pagehound.queries.presenter import Presenter
from pagehound.queries.views import Document, View
from pagehound.records import DocumentRecord, Status
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents, Flag, identity


class DocumentList(View):
    documents: list[Document]
    total: int = Field(examples=[1])
    """How many match, on all pages of the list."""
    next_cursor: str | None = Field(examples=[None])


@dataclass(frozen=True, slots=True)
class Criteria:
    """None asks nothing."""

    filter: str | None = None
    ids: Sequence[str] | None = None
    status: Status | None = None
    label: str | None = None
    sorted_as: str | None = None
    review: bool | None = None
    stack: bool | None = None
    hardly_read: bool = False


def get_document(collection: Collection, document_id: str) -> DocumentRecord:
    documents = Documents(collection)
    return documents.get(documents.number(document_id))


def present_again(collection: Collection, records: Sequence[DocumentRecord]) -> list[Document]:
    """As they are now or, if they have been deleted, as they were."""
    current = Documents(collection).find(record.number for record in records)
    return Presenter(collection).documents([current.get(one.number, one) for one in records])


def still_pending(collection: Collection, numbers: Iterable[int]) -> list[int]:
    """Those of the documents, and of their parts, that are neither ready nor failed."""
    return [one.number for one in Documents(collection).with_parts(numbers).values() if one.pending]


def look_up(
    collection: Collection, digests: Iterable[str], external_ids: Iterable[str]
) -> list[Document]:
    identities = [identity(None, bytes.fromhex(digest)) for digest in digests]
    identities += (identity(external_id, b"") for external_id in external_ids)
    found = Documents(collection).identify(list(dict.fromkeys(identities)))
    return Presenter(collection).documents([record for record in found if record])


def list_documents(
    collection: Collection,
    cache: CollectionCache,
    criteria: Criteria,
    *,
    order: Literal["newest", "oldest"],
    limit: int,
    cursor: str | None,
) -> DocumentList:
    numbers = _select(collection, cache, criteria)
    total = len(numbers)
    if order == "newest":
        numbers = numbers[: np.searchsorted(numbers, int(cursor)) if cursor else None][::-1]
    else:
        numbers = numbers[np.searchsorted(numbers, int(cursor or 0), "right") :]
    records = Documents(collection).find(numbers[:limit].tolist())
    return DocumentList(
        documents=Presenter(collection).documents([*records.values()]),
        total=total,
        next_cursor=str(numbers[limit - 1]) if len(numbers) > limit else None,
    )


def to_delete(
    collection: Collection, cache: CollectionCache, ids: Sequence[str] | None, filter: str | None
) -> list[int]:
    """Those that meet both. A stack that is named by its id stands for its parts."""
    if ids is None and not parse_filter(filter):
        raise BadInput(
            "Say which documents to delete, by `ids` or by a `filter` with a condition. "
            "To delete all, delete the collection."
        )
    documents = Documents(collection)
    named = ids and list(map(documents.id, documents.with_parts(map(documents.number, ids))))
    numbers: list[int] = _select(collection, cache, Criteria(filter, named, stack=False)).tolist()
    return numbers


def _select(collection: Collection, cache: CollectionCache, criteria: Criteria) -> NDArray[np.intp]:
    catalogue = cache.catalogue.refresh(collection)
    selection = Selection(collection, catalogue, parse_filter(criteria.filter))
    if criteria.label is not None:
        selection.keep_labelled("label", criteria.label)
    if criteria.sorted_as is not None:
        selection.keep_labelled("sorted_as", criteria.sorted_as)
    if criteria.status:
        selection.keep_flagged(Flag.of_status(criteria.status))
    if criteria.review is not None:
        selection.keep_flagged(Flag.REVIEW, wanted=criteria.review)
    if criteria.stack is not None or criteria.ids is None:
        selection.keep_flagged(Flag.STACK, wanted=bool(criteria.stack))
    if criteria.hardly_read:
        selection.keep_hardly_read()
    if criteria.ids is not None:
        selection.keep_numbers(list(map(Documents(collection).number, criteria.ids)))
    return np.flatnonzero(selection.mask)
