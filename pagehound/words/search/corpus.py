"""The segments that a search runs on, and the part of them that it is confined to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pagehound.words.search.row_filter import RowFilter, Rows
from pagehound.words.search.segment import Scope
from pagehound.words.search.segment_view import tabulate
from pagehound.words.search.term_table import look_up

_NARROW = 8
"""A filter that allows less than one page in so many is followed as a list of rows."""
_NO_ROWS = np.empty(0, np.int64)


class Corpus:
    """Never changed once built. No row may count in two scopes."""

    def __init__(self, scopes: Iterable[Scope]) -> None:
        self.scopes = sorted(
            (Scope(segment, np.ascontiguousarray(pages, np.bool_)) for segment, pages in scopes),
            key=lambda scope: scope.segment.rows[0],
        )
        if any(pages.shape != segment.rows.shape for segment, pages in self.scopes):
            raise ValueError("A scope must say of each page of its segment whether it counts.")
        lines = [(*segment.location, pages.ctypes.data) for segment, pages in self.scopes]
        self.locations = tabulate(lines, self.scopes)
        sizes = [len(scope.segment) for scope in self.scopes]
        self.entries = sum(sizes)
        self.page_count = sum(len(scope.pages) for scope in self.scopes)
        self.sample = sizes.index(max(sizes)) if sizes else 0
        """The largest segment, which stands for all when a search is planned."""

    @property
    def alphabets(self) -> Iterator[frozenset[str]]:
        return (scope.segment.alphabet for scope in self.scopes)

    def frequency(self, text: str, *, prefix: bool = False) -> float:
        """A term's postings for each page, going by the sample."""
        if not self.scopes:
            return 0.0
        [found] = look_up(self.locations[self.sample : self.sample + 1], text, prefix=prefix)
        return float(found["postings"]) / len(self.scopes[self.sample].pages)


@dataclass(frozen=True, slots=True)
class Selection:
    """Some pages of a corpus. Narrowing it costs nothing for the pages that are not named."""

    corpus: Corpus
    filter: RowFilter

    @classmethod
    def of(cls, corpus: Corpus, allowed: NDArray[np.bool_]) -> Self:
        """`allowed` goes by row. Rows past its end are not allowed."""
        first = int(allowed.argmax()) if len(allowed) else 0
        allowed = np.ascontiguousarray(allowed, np.bool_).view()
        # Always read-only, so that the kernels are compiled for one kind of array.
        allowed.flags.writeable = False
        whole = cls(corpus, RowFilter(allowed, first, False, _NO_ROWS, _NO_ROWS))
        if np.count_nonzero(allowed) * _NARROW < corpus.page_count:
            return whole.only(np.flatnonzero(allowed))
        return whole

    def only(self, rows: Rows) -> Self:
        """`rows` must be among those that are selected."""
        return replace(self, filter=self.filter._replace(narrow=True, only=rows))

    def without(self, rows: Rows) -> Self:
        left_out = np.union1d(self.filter.without, rows)
        return replace(self, filter=self.filter._replace(without=left_out))

    def between(self, first: int, stop: int) -> Self:
        allowed, first = self.filter.allowed[:stop], max(first, self.filter.first)
        return replace(self, filter=self.filter._replace(allowed=allowed, first=first))
