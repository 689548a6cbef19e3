"""The hits that the index alone settles: all of a query's, in order, from any point on."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from pagehound.words.packing.terms import POSITION_BITS
from pagehound.words.search.calibration import literal_scores
from pagehound.words.search.corpus import Corpus, Selection
from pagehound.words.search.in_lexicons import lexicon_matches
from pagehound.words.search.in_readings import reading_matches
from pagehound.words.search.keys import (
    DOUBT_BITS,
    NO_KEY,
    ORDER_SHIFT,
    ORDERS,
    PLACE,
    SPLIT,
    Keys,
    among,
    rows_of,
)
from pagehound.words.search.query import Clause
from pagehound.words.search.quota import Quota
from pagehound.words.search.row_filter import Rows

_REPEAT = ORDERS
"""With several clauses, this is added to the order of all but each one's best match on a page."""
_FIRST_POSTINGS, _GROWTH = 2000, 6
"""Of the rarest clause, in the first range of rows that is searched; and how ranges grow."""
_MOST_CANDIDATES = 1000
"""Of the matches that are no hits, which are kept for rescoring."""


class Ranked(NamedTuple):
    key: int
    score: float
    clause: Clause


class Standard(NamedTuple):
    """What makes a match a hit."""

    min_score: float
    lexicon: bool = False
    orders: int = ORDERS
    """Its order must be less than this."""


class Matches:
    """One clause's literal matches."""

    def __init__(
        self,
        clause: Clause,
        selection: Selection,
        standard: Standard,
        *,
        after: int = NO_KEY,
        enough: int = 1,
        candidates: bool = False,
    ) -> None:
        """If there are more than `enough` hits past the key `after`, later ones may be left out.

        With `candidates`, some matches that are no hits are `found` too.
        """
        self.clause, self.lexicon = clause, standard.lexicon
        self.scores = literal_scores(
            "lexicon" if self.lexicon else "reading", clause.prefix or clause.open_ended
        )
        """By order."""
        hits = self.scores >= standard.min_score
        hits[min(standard.orders, ORDERS if self.lexicon else SPLIT << DOUBT_BITS) :] = False
        quota = Quota(enough, after, hits, _MOST_CANDIDATES * candidates)
        search = lexicon_matches if self.lexicon else reading_matches
        self.found = search(clause, selection, quota)
        self.keys = self.found[hits[self.found >> ORDER_SHIFT]]
        """Those that are hits: they reach `min_score`, and need no lattice to judge them."""

    @cached_property
    def _bests(self) -> tuple[Rows, Keys]:
        keys = self.keys[np.argsort(self.keys & PLACE, kind="stable")]
        rows = rows_of(keys)
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        return rows[firsts], np.minimum.reduceat(keys, firsts)

    @property
    def rows(self) -> Rows:
        """Those that have a hit."""
        return self._bests[0]

    def best(self, rows: Rows) -> Keys:
        """The least key on each of some rows that have a hit."""
        return self._bests[1][self.rows.searchsorted(rows)]

    def score(self, key: int) -> float:
        return float(self.scores[key >> ORDER_SHIFT & (_REPEAT - 1)])

    def first(self, count: int, after: int = -1) -> list[Ranked]:
        return [
            Ranked(key, self.score(key), self.clause) for key in _least(self.keys, count, after)
        ]


def joint_hits(
    clauses: Sequence[Clause], selection: Selection, standard: Standard, count: int, after: int
) -> tuple[list[Ranked], Rows]:
    """The first `count` hits past a key, on pages that have all the clauses; and if there are
    fewer hits than that, all such pages.

    Ranges of rows are searched in turn, from the key's own row on. Once there are enough hits, only
    pages of a better order are looked for, and none at all if there can be no better.
    """
    best_order = max(after >> ORDER_SHIFT, standard.lexicon << DOUBT_BITS)
    start = (after & PLACE) >> POSITION_BITS if 0 <= after < NO_KEY else 0
    ordered = rarest_first(clauses, selection.corpus)
    hits, complete = list[Ranked](), [np.empty(0, np.int64)]
    for first, stop in _ranges(ordered[0], selection, start):
        part = selection.between(first, stop)
        if len(hits) == count:
            worst = hits[-1].key >> ORDER_SHIFT
            if worst <= best_order:
                break
            if worst < _REPEAT:
                better = standard._replace(orders=worst + (first < start))
                part = part.only(_clause_matches(ordered, part, better)[1])
        matches, rows = _clause_matches(ordered, part, standard)
        if len(rows):
            # A hit's key depends on this order, which must not change as pages come and go.
            stable = [matches[c] for c in sorted(clauses, key=lambda clause: -len(clause.text))]
            hits += _page_hits(stable, rows, count, after)
            hits = sorted(hits, key=lambda hit: hit.key)[:count]
            complete.append(rows)
    return hits, np.sort(np.concatenate(complete))


def rarest_first(clauses: Sequence[Clause], corpus: Corpus) -> list[Clause]:
    """Rare clauses leave few pages on which to look for the common ones."""
    return sorted(clauses, key=lambda clause: (_frequency(clause, corpus), -len(clause.text)))


def _frequency(clause: Clause, corpus: Corpus) -> float:
    """Of its rarest token."""
    *earlier, last = clause.tokens
    return min([*map(corpus.frequency, earlier), corpus.frequency(last, prefix=clause.prefix)])


def _ranges(rarest: Clause, selection: Selection, start: int) -> Iterator[tuple[int, int]]:
    """Ever longer ranges of rows from `start` on, and then the rows before it."""
    end, first = len(selection.filter.allowed), max(start, selection.filter.first)
    frequency = _frequency(rarest, selection.corpus)
    size = int(_FIRST_POSTINGS / frequency) + 1 if frequency else end
    while first < end:
        stop = first + size if first + 2 * size < end else end
        yield first, stop
        first, size = stop, size * _GROWTH
    if start:
        yield 0, start


def _clause_matches(
    clauses: Sequence[Clause], selection: Selection, standard: Standard
) -> tuple[dict[Clause, Matches], Rows]:
    """The rows that have all the clauses, and if there are any, each clause's matches."""
    matches = {}
    for clause in clauses:
        matches[clause] = Matches(clause, selection, standard)
        if not len(rows := matches[clause].rows):
            break
        selection = selection.only(rows)
    return matches, rows


def _page_hits(matches: Sequence[Matches], complete: Rows, count: int, after: int) -> list[Ranked]:
    """A page is as good as its weakest clause, and gives each clause's best match side by side."""
    bests = [each.best(complete) for each in matches]
    page_orders = reduce(np.maximum, bests) >> ORDER_SHIFT
    scores = (each.scores[best >> ORDER_SHIFT] for each, best in zip(matches, bests, strict=True))
    page_scores = reduce(np.minimum, scores)
    hits = []
    for index, each in enumerate(matches):
        keys = each.keys[among(rows_of(each.keys), complete)]
        # `inv* invoice` finds one word twice. In best readings, such clauses must start alike.
        for earlier in matches[:index]:
            texts = sorted([each.clause.text, earlier.clause.text])
            if each.lexicon or texts[1].startswith(texts[0]):
                keys = keys[~among(keys & PLACE, np.sort(earlier.keys & PLACE))]
        pages = complete.searchsorted(rows_of(keys))
        orders = np.maximum(page_orders[pages], keys >> ORDER_SHIFT)
        orders += _REPEAT * (keys != bests[index][pages])
        least = _least(orders << ORDER_SHIFT | keys & PLACE, count, after)
        rows = rows_of(np.array(least, np.int64))
        for key, score in zip(
            least, page_scores[complete.searchsorted(rows)].tolist(), strict=True
        ):
            own = each.score(key) if key >> ORDER_SHIFT >= _REPEAT else score
            hits.append(Ranked(key, min(score, own), each.clause))
    return hits


def _least(keys: Keys, count: int, after: int) -> list[int]:
    if after >= 0:
        keys = keys[keys > after]
    if len(keys) > count:
        keys = np.partition(keys, count)[:count]
    return sorted(keys.tolist())
