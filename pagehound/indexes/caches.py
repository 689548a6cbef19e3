"""What one process keeps in memory about each collection. All of it follows from the store."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import Misconfigured, NotFound
from pagehound.indexes.catalogue import Catalogue
from pagehound.indexes.examples import ExampleIndex
from pagehound.layout.descriptor import DESCRIPTOR_VERSION
from pagehound.store.change_log import START, ChangeLog, Position, newest_positions
from pagehound.store.collection import Collection, open_collections
from pagehound.store.store import GENERATION, Store, key_prefix
from pagehound.store.text.local_copies import LocalCopies
from pagehound.words.lattice import RECOGNISER_VERSION

if TYPE_CHECKING:
    from pagehound.indexes.layouts import LayoutIndex
    from pagehound.indexes.words import WordIndex

VERSIONS = DESCRIPTOR_VERSION, RECOGNISER_VERSION

POLLED_AT_ONCE = 500  # collections

Alphabet = Callable[[], frozenset[str]]
"""Gives the characters that the recogniser can read, for a process that searches."""


class CollectionCache:
    """Each index is imported and built on first use: workers never search."""

    def __init__(self, collection: Collection, copies: LocalCopies, alphabet: Alphabet) -> None:
        record = collection.record
        if (record.descriptor_version, record.recogniser_version) != VERSIONS:
            raise Misconfigured(f"`{record.name}` was made by a later Pagehound. Upgrade this one.")
        self._copies = copies
        self._alphabet = alphabet
        self.catalogue = Catalogue()
        self.filtered_rows: dict[tuple[str, Position | None], NDArray[np.bool_]] = {}
        """The rows that the last few filters admitted, at a position of the change log."""

    @cached_property
    def examples(self) -> ExampleIndex:
        return ExampleIndex(self.catalogue)

    @cached_property
    def layouts(self) -> "LayoutIndex":
        from pagehound.indexes.layouts import LayoutIndex

        return LayoutIndex()

    @cached_property
    def words(self) -> "WordIndex":
        from pagehound.indexes.words import WordIndex

        return WordIndex(self._copies, self._alphabet())


class Caches:
    def __init__(self, store: Store, alphabet: Alphabet = frozenset) -> None:
        self._store, self._alphabet = store, alphabet
        self._caches: dict[tuple[str, bytes | None], CollectionCache] = {}
        self._followed: dict[str, Position] = {}
        self._changed: list[str] = []
        self._next_polled = 0
        self._copies = LocalCopies(store)
        self._mapping: dict[str, WordIndex] = {}
        """The word indexes that have files mapped, by collection."""
        self._lock = threading.Lock()

    def of(self, collection: Collection) -> CollectionCache:
        key = collection.id, collection.generation
        if cache := self._caches.get(key):
            return cache
        with self._lock:
            return self._caches.setdefault(
                key, CollectionCache(collection, self._copies, self._alphabet)
            )

    def prune(self) -> None:
        """Let go of collections that were deleted, or replaced by a restore."""
        held = set(self._caches)
        generation = self._store.redis.get(GENERATION)
        alive = set(self._store.collection_ids().values())
        with self._lock:
            for collection_id, its_generation in held:
                if collection_id not in alive or its_generation != generation:
                    self._caches.pop((collection_id, its_generation), None)
        self._mapping = {found: one for found, one in self._mapping.items() if found in alive}
        self._followed = {found: at for found, at in self._followed.items() if found in alive}

    def catch_up(self, *, everything: bool = False) -> None:
        """Bring search indexes up to date. An empty collection gets none.

        Unless it is for `everything`, a call looks at the collections that the last call found
        changed, at those with mapped files, and at the next few hundred others.
        """
        self.prune()
        ids = list(self._store.collection_ids().values())
        self._copies.keep_collections(set(ids))
        self._repair_copies()
        if not everything:
            start = self._next_polled if self._next_polled < len(ids) else 0
            self._next_polled = start + POLLED_AT_ONCE
            ids = list({*ids[start : self._next_polled], *self._changed, *self._mapping})
        logs = [ChangeLog(self._store.redis, key_prefix(found)) for found in ids]
        newest = dict(zip(ids, newest_positions(self._store.redis, logs), strict=True))
        self._changed = [
            found for found in ids if newest[found] != self._followed.get(found, START)
        ]
        for collection in open_collections(self._store, self._changed):
            with suppress(NotFound):
                cache = self.of(collection)
                cache.catalogue.refresh(collection)
                cache.layouts.refresh(collection)
                cache.words.tend(collection)
                self._mapping.pop(collection.id, None)
                if cache.words.maps_files:
                    self._mapping[collection.id] = cache.words
        self._followed |= {found: newest[found] for found in self._changed}

    def _repair_copies(self) -> None:
        for collection_id, words in self._mapping.items():
            if damaged := words.damaged_copies():
                with suppress(NotFound):
                    words.repair(Collection(self._store, collection_id), damaged)
