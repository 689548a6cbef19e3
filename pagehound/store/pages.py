"""What is known of each page, by row, and which document it is found under."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from pagehound.store.collection import Collection
from pagehound.store.columns import CHUNK, Column, batches
from pagehound.store.transaction import Transaction
from pagehound.words.page_text import HARDLY_READ

OWNER = np.dtype([("document", "<u4"), ("findable", "?"), ("comparable", "?")])
"""A page is `findable` by its words, and `comparable` by its layout."""

_STATE = np.dtype(
    [
        ("width", "<u4"),
        ("height", "<u4"),
        ("rotation", "<u2"),
        ("described", "?"),
        ("blank", "?"),
        ("failed", "?"),
        ("erased", "?"),
        ("read", "?"),
        ("confidence", "u1"),
        ("words", "<u4"),
        ("lexicon_version", "<u4"),
    ]
)


@dataclass(frozen=True, slots=True)
class PageState:
    width: int = 0
    height: int = 0
    rotation: int = 0
    described: bool = False
    blank: bool = False
    failed: bool = False
    erased: bool = False
    read: bool = False
    confidence: int = 0
    """Of the reading, in percent."""
    words: int = 0
    lexicon_version: int = 0

    @property
    def undescribed(self) -> bool:
        return not (self.described or self.failed or self.erased)

    @property
    def has_content(self) -> bool:
        return self.described and not (self.blank or self.failed)

    @property
    def unread(self) -> bool:
        return self.has_content and not self.read

    @property
    def hardly_read(self) -> bool:
        return self.read and self.confidence < 100 * HARDLY_READ


_FRESH = PageState()


class Pages:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._errors = collection.prefix + "page-errors"
        self._states = Column(collection.redis, collection.prefix + "pages", _STATE)
        self.owners = Column(collection.redis, collection.prefix + "owners", OWNER)

    def get(self, rows: range, transaction: Transaction | None = None) -> list[PageState]:
        return self.get_many([rows], transaction)[0]

    def get_many(
        self, spans: Sequence[range], transaction: Transaction | None = None
    ) -> list[list[PageState]]:
        """A `transaction` is made to depend on what is returned."""
        arrays = self._states.read_many(spans)
        if transaction:
            for span, array in zip(spans, arrays, strict=True):
                self._states.expect(transaction, span.start, array)
        return [[PageState(*entry) for entry in array.tolist()] for array in arrays]

    def at(self, rows: Sequence[int], transaction: Transaction | None = None) -> list[PageState]:
        return [state for (state,) in self.get_many([range(r, r + 1) for r in rows], transaction)]

    def hardly_read(self) -> list[int]:
        """The rows of which little could be read. This reads every page's state."""
        rows = []
        for span in batches(range(*self._collection.counters("rows")), 16 * CHUNK):
            states = self._states.read(span)
            poor = states["read"] & (states["confidence"] < 100 * HARDLY_READ)
            rows += (span.start + np.flatnonzero(poor)).tolist()
        return rows

    def errors(self, rows: Sequence[int]) -> dict[int, str]:
        found = self._collection.redis.hmget(self._errors, rows) if rows else []
        return {row: error.decode() for row, error in zip(rows, found, strict=True) if error}

    def stage_new(self, transaction: Transaction, rows: range, state: PageState = _FRESH) -> None:
        self._states.stage(transaction, rows.start, np.array([astuple(state)] * len(rows), _STATE))

    def stage(
        self,
        transaction: Transaction,
        row: int,
        old: PageState,
        new: PageState,
        error: str | None = None,
    ) -> None:
        self._states.stage(transaction, row, np.array([astuple(new)], _STATE))
        self._collection.stage_count(transaction, "words", new.words - old.words)
        self._collection.stage_count(transaction, "hardly_read", new.hardly_read - old.hardly_read)
        if error is not None:
            transaction.do("HSET", self._errors, row, error)
        elif old.failed and not new.failed:
            transaction.do("HDEL", self._errors, row)

    def stage_owner(
        self,
        transaction: Transaction,
        rows: range,
        document: int,
        states: Sequence[PageState],
        *,
        comparable: bool,
    ) -> None:
        """Make the pages that have content hits, under `document`."""
        entries = [(document, s.has_content, s.has_content and comparable) for s in states]
        self.owners.stage(transaction, rows.start, np.array(entries, OWNER))
        self._collection.log.stage(transaction, "owners", rows)

    def stage_disown(self, transaction: Transaction, rows: range) -> None:
        self.owners.stage_zeros(transaction, rows)
        self._collection.log.stage(transaction, "owners", rows)
