"""What one process keeps in memory about each collection. All of it follows from the store."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from pagehound.errors import Misconfigured
from pagehound.service.collections import VERSIONS
from pagehound.service.filters import FilterCache
from pagehound.service.mirrors import Catalogue
from pagehound.service.teaching import Teacher
from pagehound.store.collection import Collection
from pagehound.store.store import GENERATION, Store
from pagehound.store.word_store import WordStore

if TYPE_CHECKING:
    from pagehound.service.similarity import Similarity
    from pagehound.store.word_search import WordSearch

Alphabet = Callable[[], frozenset[str]]
"""Gives the characters that the recogniser can read, for a process that searches."""


class CollectionCache:
    """The two indexes are imported and built on first use, since workers never search."""

    def __init__(self, collection: Collection, alphabet: Alphabet) -> None:
        record = collection.record
        if (record.descriptor_version, record.recogniser_version) != VERSIONS:
            raise Misconfigured(f"`{record.name}` was made by a later Pagehound. Upgrade this one.")
        self._words = WordStore(collection.redis, collection.prefix)
        self._alphabet = alphabet
        self.catalogue = Catalogue()
        self.teacher = Teacher(self.catalogue)
        self.filters = FilterCache(self.catalogue)

    @cached_property
    def similarity(self) -> "Similarity":
        from pagehound.service.similarity import Similarity

        return Similarity()

    @cached_property
    def words(self) -> "WordSearch":
        from pagehound.store.word_search import WordSearch

        return WordSearch(self._words, self._alphabet())


class Caches:
    def __init__(self, store: Store, alphabet: Alphabet = frozenset) -> None:
        self._store, self._alphabet = store, alphabet
        self._caches: dict[tuple[str, bytes | None], CollectionCache] = {}
        self._lock = threading.Lock()

    def of(self, collection: Collection) -> CollectionCache:
        key = collection.id, collection.generation
        if cache := self._caches.get(key):
            return cache
        self.prune()
        with self._lock:
            return self._caches.setdefault(key, CollectionCache(collection, self._alphabet))

    def prune(self) -> None:
        """Let go of collections that were deleted, or replaced by a restore."""
        with self._lock:
            generation = self._store.redis.get(GENERATION)
            alive = {(found, generation) for found in self._store.collection_ids().values()}
            self._caches = {key: cache for key, cache in self._caches.items() if key in alive}
