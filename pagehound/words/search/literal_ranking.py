"""The literal hits of a whole query, in order, from any point on."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.terms import POSITION_BITS
from pagehound.words.search.calibration import literal_scores
from pagehound.words.search.literal import (
    DOUBT_BITS,
    ORDER_SHIFT,
    PLACE,
    SPLIT,
    lexicon_matches,
    reading_matches,
    rows_of,
)
from pagehound.words.search.query import Clause
from pagehound.words.search.segment import Scope, narrowed

Keys = NDArray[np.int64]

_REPEAT = 1 << 8
"""With several clauses, this is added to the order of all but each one's best match on a page."""
_NONE = np.iinfo(np.int64).max


class Ranked(NamedTuple):
    key: int
    score: float
    clause: Clause


class Matches:
    """One clause's literal matches."""

    def __init__(
        self,
        clause: Clause,
        scopes: Sequence[Scope],
        min_score: float,
        *,
        lexicon: bool = False,
        after: int = -1,
        enough: int = PLACE,
    ) -> None:
        """If there are more than `enough` past the key `after`, later ones may be left out."""
        self.clause, self.lexicon = clause, lexicon
        self.scores = literal_scores(
            "lexicon" if lexicon else "reading", clause.prefix or clause.open_ended
        )
        """By order."""
        found = (
            lexicon_matches(clause, s) if lexicon else reading_matches(clause, s, after, enough)
            for s in scopes
        )
        self.found = np.concatenate([np.empty(0, np.int64), *found])
        self.keys = self.found
        """Those that are hits: they reach `min_score`, and need no lattice to judge them."""
        orders = len(self.scores) if lexicon else SPLIT << DOUBT_BITS
        if self.found.max(initial=0) >> ORDER_SHIFT >= orders:
            self.keys = self.keys[self.keys < orders << ORDER_SHIFT]
        if self.scores[:orders].min() < min_score:
            self.keys = self.keys[self.scores[self.keys >> ORDER_SHIFT] >= min_score]
        self._row_count = max((scope.segment.row_count for scope in scopes), default=0)

    @cached_property
    def best(self) -> Keys:
        """By row, the least key."""
        best = np.full(self._row_count, _NONE)
        np.minimum.at(best, rows_of(self.keys), self.keys)
        return best

    @cached_property
    def rows(self) -> NDArray[np.bool_]:
        return np.not_equal(self.best, _NONE)

    def score(self, key: int) -> float:
        return float(self.scores[key >> ORDER_SHIFT & (_REPEAT - 1)])

    def first(self, count: int, after: int = -1) -> list[Ranked]:
        return [
            Ranked(key, self.score(key), self.clause) for key in _least(self.keys, count, after)
        ]


def clause_matches(
    clauses: Sequence[Clause], scopes: Sequence[Scope], min_score: float, *, lexicon: bool
) -> tuple[list[Matches], NDArray[np.bool_]]:
    """Each clause's matches, and by row whether a page has them all."""
    matches, complete = [], np.zeros(0, np.bool_)
    for clause in longest_first(clauses):
        matches.append(Matches(clause, scopes, min_score, lexicon=lexicon))
        scopes = narrowed(scopes, complete := matches[-1].rows)
    return matches, complete


def longest_first(clauses: Sequence[Clause]) -> list[Clause]:
    """Long clauses are rare, and leave few pages on which to look for the common ones."""
    return sorted(clauses, key=lambda clause: -len(clause.text))


def page_hits(
    matches: Sequence[Matches], complete: NDArray[np.bool_], count: int, after: int
) -> list[Ranked]:
    """A page is as good as its weakest clause, and gives each clause's best match side by side."""
    if not complete.any():
        return []
    bests = (each.best[: len(complete)] for each in matches)
    page_orders = reduce(np.maximum, bests) >> ORDER_SHIFT
    hits = []
    for index, each in enumerate(matches):
        keys = each.keys[np.append(complete, False).take(rows_of(each.keys), mode="clip")]
        # `inv* invoice` finds one word twice. In best readings, such clauses must start alike.
        for earlier in matches[:index]:
            texts = sorted([each.clause.text, earlier.clause.text])
            if each.lexicon or texts[1].startswith(texts[0]):
                keys = keys[~np.isin(keys & PLACE, earlier.keys & PLACE, kind="sort")]
        rows = rows_of(keys)
        orders = np.maximum(page_orders[rows], keys >> ORDER_SHIFT)
        orders += _REPEAT * (keys != each.best[rows])
        for key in _least(orders << ORDER_SHIFT | keys & PLACE, count, after):
            row = (key & PLACE) >> POSITION_BITS
            score = min(other.score(int(other.best[row])) for other in matches)
            if key >> ORDER_SHIFT >= _REPEAT:
                score = min(score, each.score(key))
            hits.append(Ranked(key, score, each.clause))
    return sorted(hits, key=lambda hit: hit.key)[:count]


def _least(keys: Keys, count: int, after: int) -> list[int]:
    if after >= 0:
        keys = keys[keys > after]
    if len(keys) > count:
        keys = np.partition(keys, count)[:count]
    return sorted(keys.tolist())
