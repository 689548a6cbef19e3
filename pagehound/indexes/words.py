"""Word search over one collection: its postings in Redis, inverted in this process's memory."""

from collections.abc import Iterable
from functools import cache
from heapq import merge
from threading import Lock
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from pagehound.memory import release_freed_memory
from pagehound.store.change_log import Position
from pagehound.store.word_store import WordStore
from pagehound.words.folding import fold
from pagehound.words.packing.pages import PackedPage
from pagehound.words.search.corpus import Corpus
from pagehound.words.search.matching import find
from pagehound.words.search.passage import WordMatch
from pagehound.words.search.query import Match, Query, check_script
from pagehound.words.search.segment import SEGMENT_ENTRIES, Scope, build_segments


@cache
def _folded(alphabet: frozenset[str]) -> frozenset[str]:
    """One copy serves all collections, since it has thousands of characters."""
    return frozenset("".join(map(fold, alphabet)))


class WordIndex:
    """Safe for threads: a search works on the segments that were current when it began."""

    def __init__(self, store: WordStore, readable: frozenset[str]) -> None:
        self._store = store
        self._readable = _folded(readable)
        self._lock = Lock()
        self._scopes: list[Scope] = []
        self._position: Position | None = None

    def refresh(self, newest: Position | None = None) -> None:
        """Catch up with the log, or load everything if it no longer reaches back far enough."""
        with self._lock:
            before = WeakSet(scope.segment for scope in self._scopes)
            # The log is read first, so a page written meanwhile is at worst loaded twice.
            position, changed = self._store.log.spans_after(self._position, newest)
            if changed is None:
                self._scopes, self._position = [], None
                self._scopes = build_segments(self._store.terms(sorted(self._store.rows())))
            elif rows := {row for span in changed["words"] for row in span}:
                self._scopes = self._updated(rows)
            self._position = position
            built = sum(len(s) for s, _ in self._scopes if s not in before)
            if built > SEGMENT_ENTRIES // 16:
                release_freed_memory()

    def search(
        self,
        query: Query,
        *,
        allowed: NDArray[np.bool_],
        match: Match = "auto",
        limit: int = 20,
        min_score: float | None = None,
        cursor: str | None = None,
        newest: Position | None = None,
    ) -> tuple[list[WordMatch], str | None]:
        """Hits on the rows that are `allowed`, and the cursor for more."""
        self.refresh(newest)
        with self._lock:
            corpus = Corpus(self._scopes)
        check_script(query, self._readable, corpus.alphabets)
        return find(
            query,
            corpus,
            self._pages,
            allowed=allowed,
            match=match,
            limit=limit,
            min_score=min_score,
            cursor=cursor,
        )

    def _pages(self, rows: Iterable[int]) -> dict[int, PackedPage]:
        listed = list(rows)
        pages = zip(listed, self._store.packed_pages(listed), strict=True)
        return {row: page for row, page in pages if page is not None}

    def _updated(self, changed: set[int]) -> list[Scope]:
        """The changed pages make a new segment, with what is left of half-empty and small ones.

        A segment is taken in unless it is over twice the rest together, so there are few of them,
        and a page is indexed again only when its segment grows by half.
        """
        gone = np.fromiter(changed, np.int64)
        scopes = [Scope(s, pages & ~np.isin(s.rows, gone)) for s, pages in self._scopes]
        fresh = list(self._store.terms(sorted(changed)))
        rows, size, kept = list[int](), sum(len(terms.marks) for _, terms in fresh), []
        for scope in sorted(scopes, key=lambda scope: len(scope.segment)):
            small = len(scope.segment) <= min(2 * size, SEGMENT_ENTRIES // 2)
            if small or scope.pages.mean() < 0.5:
                rows += scope.segment.rows[scope.pages].tolist()
                size += int(len(scope.segment) * scope.pages.mean())
            else:
                kept.append(scope)
        return [*kept, *build_segments(merge(fresh, self._store.terms(sorted(rows))))]
