"""Many queries that stay the same, such as routes have, against the pages of one document.

A prefilter rules out nearly all of them on each page, and the ordinary search judges the rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.pages import PackedPage
from pagehound.words.packing.terms import PageTerms
from pagehound.words.page_text import Word
from pagehound.words.search.corpus import Corpus, Selection
from pagehound.words.search.matching import has_hit, warm
from pagehound.words.search.prefilter import Prefilter
from pagehound.words.search.query import Clause, parse_query
from pagehound.words.search.segment import Scope, Segment


def matching_queries(queries: tuple[str, ...], pages: Sequence[PackedPage]) -> frozenset[str]:
    """Those of the query texts that some page matches, as a search at the default cut-off would."""
    if not (queries and pages):
        return frozenset()
    compiled = _compile(queries)
    matched = np.zeros(len(compiled.texts), np.bool_)
    for page in pages:
        if matched.all():
            break
        matched[list(compiled.matches(page, ~matched))] = True
    return frozenset(compiled.texts[number] for number in np.flatnonzero(matched))


def warm_standing_queries() -> None:
    """Compile or load every kernel that `matching_queries` can need."""
    warm()
    Prefilter(parse_query("ward").clauses).possible([Word("word", (0, 0, 4, 1), (0, 4), 0.5)])


class _StandingQueries:
    """Never changed once built, so threads may share it."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(texts))
        self._queries = [parse_query(text) for text in self.texts]
        numbers: dict[Clause, int] = {}
        clauses = (clause for query in self._queries for clause in query.clauses)
        self._clauses = np.array([numbers.setdefault(clause, len(numbers)) for clause in clauses])
        self._firsts = np.cumsum([0, *(len(query.clauses) for query in self._queries[:-1])])
        # A query's variant is its words run together. Where that is read, so is each of them.
        self._prefilter = Prefilter(list(numbers))

    def matches(self, page: PackedPage, wanted: NDArray[np.bool_]) -> Iterator[int]:
        """The numbers of the `wanted` queries that the page matches."""
        text = page.unpack()
        possible = self._prefilter.possible([word for line in text.lines for word in line.words])
        complete = np.logical_and.reduceat(possible[self._clauses], self._firsts)
        if candidates := np.flatnonzero(wanted & complete).tolist():
            segment, only = Segment.of([(0, PageTerms.of(text))]), np.ones(1, np.bool_)
            selection = Selection.of(Corpus([Scope(segment, only)]), only)
            for number in candidates:
                if has_hit(self._queries[number], selection, lambda _: {0: page}):
                    yield number


_compile = lru_cache(maxsize=16)(_StandingQueries)
