"""The change feed, by which another system keeps a copy of a collection's documents current.

It first lists what exists, and then follows the change log from where that list began.
"""

import hashlib
from datetime import UTC, datetime

import numpy as np
from pydantic import Field

from pagehound.errors import CursorExpired
from pagehound.indexes.caches import CollectionCache
from pagehound.queries.views import View
from pagehound.records import ChangeType
from pagehound.store.change_log import START, Gap, Position
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents

CURSOR_PATTERN = r"^[0-9a-f]{8}\.[0-9]{1,15}-[0-9]{1,15}(\.[0-9]{1,10})?$"
"""The collection's epoch, a position in its log and, during the list, the last number listed."""


class Change(View):
    type: ChangeType
    document_id: str = Field(examples=["5f2c9a1be7d0-42"])
    at: datetime


class ChangeList(View):
    changes: list[Change]
    """Oldest first. Empty only if there is nothing new."""
    next_cursor: str = Field(examples=["9c01e7b3.1735689600000-0"])
    """Where to go on from, also when nothing has changed."""


def read_changes(
    collection: Collection, cache: CollectionCache, cursor: str | None, limit: int
) -> ChangeList:
    collection.reload()
    epoch, place, *listed = (cursor or f"{_epoch(collection)}.{START}").split(".")
    position = Position.parse(place.encode())
    try:
        if epoch != _epoch(collection):
            raise Gap
        if position == START:
            position, listed = collection.position, ["0"]
        if listed and (found := _existing(collection, cache, position, int(listed[0]), limit)):
            return found
        return _logged(collection, position, limit)
    except Gap:
        raise CursorExpired(
            "The cursor is older than the changes that are kept, or from before a restore. "
            "Start again without one."
        ) from None


def _epoch(collection: Collection) -> str:
    """Differs for a collection that was created anew under the same name, or restored."""
    name = collection.id.encode() + (collection.generation or b"")
    return hashlib.blake2b(name, digest_size=4).hexdigest()


def _existing(
    collection: Collection, cache: CollectionCache, position: Position, after: int, limit: int
) -> ChangeList | None:
    summaries, documents = cache.catalogue.refresh(collection).documents, Documents(collection)
    numbers = after + 1 + np.flatnonzero(summaries["flags"][after + 1 :])[:limit]
    if not len(numbers):
        return None
    changes = [
        Change(type="created", document_id=documents.id(number), at=datetime.fromtimestamp(at, UTC))
        for number, at in zip(
            numbers.tolist(), summaries["created_at"][numbers].tolist(), strict=True
        )
    ]
    return ChangeList(changes=changes, next_cursor=f"{_epoch(collection)}.{position}.{numbers[-1]}")


def _logged(collection: Collection, position: Position, limit: int) -> ChangeList:
    documents, changes = Documents(collection), list[Change]()
    for entry in collection.log.after(position, collection.position):
        position = entry.position
        if entry.table == "documents":
            at = datetime.fromtimestamp(position.milliseconds / 1000, UTC)
            changes += (
                Change(type=entry.type, document_id=documents.id(n), at=at) for n in entry.span
            )
        if len(changes) >= limit:
            break
    return ChangeList(changes=changes, next_cursor=f"{_epoch(collection)}.{position}")
