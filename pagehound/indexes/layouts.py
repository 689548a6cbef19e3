"""A collection's layout index: a cache of the codes in Redis, or of floats while it is small."""

import threading

import numpy as np
from numpy.typing import NDArray

from pagehound.indexes.catalogue import Mirror, stale_spans
from pagehound.layout.exact import FloatIndex
from pagehound.layout.index import CodeIndex
from pagehound.layout.ranking import Distance, Neighbours
from pagehound.memory import release_freed_memory
from pagehound.store.change_log import Position
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection
from pagehound.store.columns import runs
from pagehound.store.descriptors import Descriptors
from pagehound.store.pages import OWNER, Pages
from pagehound.store.transaction import Stale

_LARGE_LOAD_ROWS = 100_000


class _Edition:
    """The index under one embedding. A refit replaces it whole."""

    def __init__(self, collection: Collection) -> None:
        self.embedding = collection.record.embedding
        self._codes = Codes(collection, self.embedding) if self.embedding else None
        self.index = CodeIndex(self._codes.embedding) if self._codes else FloatIndex()
        self.rows = Mirror(OWNER, ("comparable",))
        self._position: Position | None = None

    def catch_up(self, collection: Collection) -> None:
        position, stale = stale_spans(collection, self._position)
        if self._position is None and isinstance(self.index, CodeIndex):
            (length,) = collection.counters("rows")
            self.index.reserve(length)
            self.rows.reserve(length)
        for span in stale["owners"]:
            owners = Pages(collection).owners.read(span)
            if isinstance(self.index, FloatIndex):
                for rows in runs(span.start + np.flatnonzero(owners["comparable"])):
                    self.index.put(rows.start, Descriptors(collection).read(rows))
            elif self._codes:
                codes = self._codes.column.read(span)
                collection.reload()
                if collection.record.embedding != self.embedding:
                    raise Stale
                self.index.put(span.start, codes)
            # Only now may a search that is under way see these rows.
            self.rows.put(span.start, owners)
        self._position = position
        if sum(map(len, stale["owners"])) >= _LARGE_LOAD_ROWS:
            release_freed_memory()


class LayoutIndex:
    def __init__(self) -> None:
        self._edition: _Edition | None = None
        self._lock = threading.Lock()

    def refresh(self, collection: Collection) -> _Edition:
        with self._lock:
            while True:
                try:
                    if not self._is_of(collection):
                        collection.reload()  # which of the two is out of date?
                    if not (self._edition and self._is_of(collection)):
                        self._edition = _Edition(collection)
                    self._edition.catch_up(collection)
                except Stale:
                    collection.reload()
                else:
                    return self._edition

    def _is_of(self, collection: Collection) -> bool:
        return self._edition is not None and self._edition.embedding == collection.record.embedding

    def nearest(
        self,
        collection: Collection,
        descriptor: NDArray[np.float32],
        *,
        among: NDArray[np.bool_] | None,
        limit: int,
        distance: Distance,
    ) -> Neighbours:
        edition = self.refresh(collection)
        allowed = edition.rows["comparable"]
        if among is not None:
            allowed = allowed[: len(among)] & among[: len(allowed)]
        found = edition.index.search(descriptor, allowed=allowed, limit=limit, distance=distance)
        # Another thread may have added rows meanwhile, which the handle's next look-up must know.
        self.refresh(collection)
        return found
