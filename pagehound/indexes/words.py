"""Word search over one collection: its sealed segments, mapped, and the tail that is not sealed."""

import logging
from collections.abc import Iterable, Mapping
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import NotFound
from pagehound.store.change_log import Position
from pagehound.store.collection import Collection
from pagehound.store.text.local_copies import LocalCopies
from pagehound.store.text.page_packs import forget_fetched_pages
from pagehound.store.text.segments import Content, SegmentFile, Segments
from pagehound.store.text.word_store import WordStore
from pagehound.words.folding import fold
from pagehound.words.packing.pages import PackedPage
from pagehound.words.packing.terms import PageTerms
from pagehound.words.search.corpus import Corpus
from pagehound.words.search.matching import find
from pagehound.words.search.merging import merge_segments
from pagehound.words.search.passage import WordMatch
from pagehound.words.search.query import Match, Query, check_script
from pagehound.words.search.segment import SEGMENT_ENTRIES, Scope, Segment, build_segments
from pagehound.words.search.tiers import to_merge

log = logging.getLogger(__name__)


@cache
def _folded(alphabet: frozenset[str]) -> frozenset[str]:
    """One copy serves all collections, since it has thousands of characters."""
    return frozenset("".join(map(fold, alphabet)))


class _Mapped(NamedTuple):
    content: Content
    segment: Segment


class _View(NamedTuple):
    """The collection's text as of a position in its change log."""

    position: Position
    revision: bytes | None
    """Of the manifest that `files` come from. The tail overrides them, and may be much newer."""
    files: Mapping[SegmentFile, _Mapped]
    sealed: list[Scope]
    tail: list[Scope]
    corpus: Corpus


class WordIndex:
    """Safe for threads: a search works on the view that was current when it began.

    A search only adds the latest pages to the tail. New segments are taken over by `tend`, beside
    the searches.
    """

    def __init__(self, copies: LocalCopies, readable: frozenset[str]) -> None:
        self._copies, self._readable = copies, _folded(readable)
        self._view: _View | None = None
        self._verified: set[SegmentFile] = set()
        self._lock = Lock()

    @property
    def maps_files(self) -> bool:
        return bool(self._view and self._view.files)

    def search(
        self,
        collection: Collection,
        query: Query,
        *,
        allowed: NDArray[np.bool_],
        match: Match = "auto",
        limit: int = 20,
        min_score: float | None = None,
        cursor: str | None = None,
    ) -> tuple[list[WordMatch], str | None]:
        """Hits on the rows that are `allowed`, and the cursor for more."""
        if damaged := self._written_to():
            self.repair(collection, damaged)
        corpus, words = self._refresh(collection).corpus, WordStore(collection)
        check_script(query, self._readable, corpus.alphabets)

        def pages(rows: Iterable[int]) -> dict[int, PackedPage]:
            found = zip(listed := list(rows), words.packed_pages(listed), strict=True)
            return {row: page for row, page in found if page is not None}

        return find(
            query,
            corpus,
            pages,
            allowed=allowed,
            match=match,
            limit=limit,
            min_score=min_score,
            cursor=cursor,
        )

    def tend(self, collection: Collection) -> None:
        """Take over what workers have sealed, and let go of the files that it replaces."""
        if self._view is None or self._view.revision != Segments(collection).revision:
            self._reload(collection)
        self._refresh(collection)

    def damaged_copies(self) -> list[SegmentFile]:
        """Those that were written to. Each call also reads one file whole, to find decay."""
        files = self._view.files if self._view else {}
        self._verified &= files.keys()
        damaged = self._written_to()
        if not damaged and (file := next(iter(files.keys() - self._verified), None)):
            self._verified.add(file)
            if not file.is_intact(files[file].content):
                damaged.append(file)
        return damaged

    def repair(self, collection: Collection, damaged: list[SegmentFile]) -> None:
        for file in damaged:
            if self._copies.discard(file):
                log.warning("The local copy of %s was damaged, and is fetched again", file.name)
            else:
                log.error("%s", file.damaged())
        self._reload(collection, besides=damaged)

    def _written_to(self) -> list[SegmentFile]:
        return list(filter(self._copies.is_damaged, self._view.files if self._view else ()))

    def _reload(self, collection: Collection, besides: Iterable[SegmentFile] = ()) -> None:
        view = self._load(collection, besides)
        with self._lock:
            self._view = view

    def _refresh(self, collection: Collection) -> _View:
        with self._lock:
            view = self._view and _followed(self._view, collection)
            self._view = view = view or self._load(collection)
            return view

    def _load(self, collection: Collection, besides: Iterable[SegmentFile] = ()) -> _View:
        """The log comes first and the manifest last, so a page is at worst taken in twice."""
        words, unfit = WordStore(collection), set(besides)
        held = {f: m for f, m in (self._view.files if self._view else {}).items() if f not in unfit}
        while True:
            position = collection.log.newest()
            changed = dict(words.terms(words.unsealed()))
            manifest = Segments(collection)
            try:
                files = {file: held.get(file) or self._map(file) for file in manifest.files}
                break
            except NotFound:
                if Segments(collection).revision == manifest.revision:
                    raise
        self._copies.keep_only(collection.id, files)
        forget_fetched_pages()
        whole = [Scope(one, np.ones(len(one.rows), np.bool_)) for _, one in files.values()]
        return _with_changes(position, manifest.revision, files, whole, [], changed)

    def _map(self, file: SegmentFile) -> _Mapped:
        content = self._copies.open(file)
        try:
            return _Mapped(content, Segment.from_buffer(content))
        except ValueError:
            if not self._copies.discard(file):
                raise file.damaged() from None
        content = self._copies.open(file)
        return _Mapped(content, Segment.from_buffer(content))


def _followed(view: _View, collection: Collection) -> _View | None:
    """None if the log, or Redis's postings, no longer reach back to the view."""
    position, spans = collection.log.spans_after(view.position, collection.position)
    if spans is None:
        return None
    if not (rows := sorted({row for span in spans["words"] for row in span})):
        return view._replace(position=position)
    if len(changed := dict(WordStore(collection).terms(rows))) < len(rows):
        return None
    return _with_changes(position, view.revision, view.files, view.sealed, view.tail, changed)


def _with_changes(
    position: Position,
    revision: bytes | None,
    files: Mapping[SegmentFile, _Mapped],
    sealed: list[Scope],
    tail: list[Scope],
    changed: Mapping[int, PageTerms | None],
) -> _View:
    """`changed` has ascending rows, each with its new postings, or None if it was removed."""
    rows = np.fromiter(changed, np.int64)
    sealed, tail = ([_without(scope, rows) for scope in scopes] for scopes in (sealed, tail))
    tail = [scope for scope in tail if scope.pages.any()]
    tail += build_segments((row, terms) for row, terms in changed.items() if terms)
    if chosen := to_merge([len(scope.segment) for scope in tail], SEGMENT_ENTRIES // 8):
        merged = merge_segments([tail[at] for at in chosen])
        tail = [scope for at, scope in enumerate(tail) if at not in chosen]
        tail += (Scope(one, np.ones(len(one.rows), np.bool_)) for one in merged)
    return _View(position, revision, files, sealed, tail, Corpus([*sealed, *tail]))


def _without(scope: Scope, rows: NDArray[np.int64]) -> Scope:
    own = scope.segment.rows
    if not len(rows) or rows[0] > own[-1] or rows[-1] < own[0]:
        return scope
    return Scope(scope.segment, scope.pages & ~np.isin(own, rows))
