"""The hits that the index alone settles: all of a query's, in order, from any point on."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.terms import POSITION_BITS
from pagehound.words.search.calibration import literal_scores
from pagehound.words.search.in_lexicons import lexicon_matches
from pagehound.words.search.in_readings import Quota, reading_matches
from pagehound.words.search.keys import DOUBT_BITS, NO_KEY, ORDER_SHIFT, PLACE, SPLIT, Keys, rows_of
from pagehound.words.search.query import Clause
from pagehound.words.search.segment import Scope, narrowed

_REPEAT = 1 << 8
"""With several clauses, this is added to the order of all but each one's best match on a page."""
_COMMON = 2000
"""Postings in one segment. Rarer words are quick to find on all pages."""
_EARLY_ROWS = 2000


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
        after: int = NO_KEY,
        enough: int = 1,
    ) -> None:
        """If there are more than `enough` past the key `after`, later ones may be left out."""
        self.clause, self.lexicon = clause, lexicon
        self.scores = literal_scores(
            "lexicon" if lexicon else "reading", clause.prefix or clause.open_ended
        )
        """By order."""
        hits = self.scores >= min_score
        if lexicon:
            self.found = lexicon_matches(clause, scopes)
        else:
            hits[SPLIT << DOUBT_BITS :] = False
            quota = Quota(enough, after, before=int(hits.argmin()) << ORDER_SHIFT)
            self.found = reading_matches(clause, scopes, quota)
        self.keys = self.found[hits[self.found >> ORDER_SHIFT]]
        """Those that are hits: they reach `min_score`, and need no lattice to judge them."""
        self._row_count = max((scope.segment.row_count for scope in scopes), default=0)

    @cached_property
    def best(self) -> Keys:
        """By row, the least key."""
        best = np.full(self._row_count, NO_KEY)
        np.minimum.at(best, rows_of(self.keys), self.keys)
        return best

    @cached_property
    def rows(self) -> NDArray[np.bool_]:
        return np.not_equal(self.best, NO_KEY)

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
    matches, complete = {}, np.zeros(0, np.bool_)
    for clause in rarest_first(clauses, scopes):
        matches[clause] = Matches(clause, scopes, min_score, lexicon=lexicon)
        scopes = narrowed(scopes, complete := matches[clause].rows)
    # A hit's key depends on this order, which must therefore not change as pages come and go.
    return [matches[c] for c in sorted(clauses, key=lambda clause: -len(clause.text))], complete


def early_hits(
    clauses: Sequence[Clause], scopes: Sequence[Scope], min_score: float, count: int, after: int
) -> list[Ranked]:
    """For common words: `count` hits of the best order on the next pages, or else none at all."""
    if after > PLACE or min(_frequency(clause, scopes) for clause in clauses) < _COMMON:
        return []
    first = max(after, 0) >> POSITION_BITS
    near = (
        Scope(s, pages & (s.rows >= first) & (s.rows < first + _EARLY_ROWS)) for s, pages in scopes
    )
    found = clause_matches(clauses, [s for s in near if s.pages.any()], min_score, lexicon=False)
    hits = page_hits(*found, count, after)
    return hits if len(hits) == count and hits[-1].key <= PLACE else []


def rarest_first(clauses: Sequence[Clause], scopes: Sequence[Scope]) -> list[Clause]:
    """Rare clauses leave few pages on which to look for the common ones."""
    return sorted(clauses, key=lambda clause: (_frequency(clause, scopes), -len(clause.text)))


def _frequency(clause: Clause, scopes: Sequence[Scope]) -> int:
    """Of its rarest token in the largest segment."""
    if not scopes:
        return 0
    sample = max((scope.segment for scope in scopes), key=len)
    *earlier, last = clause.tokens
    lists = [*map(sample.postings_of, earlier), sample.postings_of(last, prefix=clause.prefix)]
    return min(map(len, lists))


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
