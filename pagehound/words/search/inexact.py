"""The hits that follow the literal ones: a bounded number of candidates, judged by lattices."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.pages import PackedPage
from pagehound.words.packing.terms import MOST_CERTAIN, POSITION_BITS
from pagehound.words.search.calibration import candidate_features, evidence_score, probability
from pagehound.words.search.in_lexicons import lexicon_matches
from pagehound.words.search.keys import DOUBT_BITS, ORDER_SHIFT, PLACE, SPLIT, rows_of
from pagehound.words.search.literal import Matches, rarest_first
from pagehound.words.search.near import CANDIDATE, EDIT, GAP, near_candidates
from pagehound.words.search.passage import Passage
from pagehound.words.search.query import Clause
from pagehound.words.search.rescoring import weigh
from pagehound.words.search.segment import Scope, narrowed

MAX_RESCORED = 100

Pages = Callable[[Iterable[int]], Mapping[int, PackedPage]]
"""Fetches those of some rows that still exist."""

_MARGIN = 10
"""A lattice seldom makes a misreading more than this many times as likely as the index thought."""
_LONG_SHOTS = 12
"""Misreadings under half of `min_score` are rescored only to make up this number."""


class Judged(NamedTuple):
    score: float
    place: int
    clause: Clause
    skip: int
    length: int
    """Of the match, in characters; 0 for as many whole words as the clause has."""

    @property
    def row(self) -> int:
        return self.place >> POSITION_BITS

    def passage(self, pages: Mapping[int, PackedPage]) -> Passage | None:
        if self.row not in pages:
            return None
        token = self.place & ((1 << POSITION_BITS) - 1)
        words = 0 if self.length else len(self.clause.words)
        return Passage.at(pages[self.row], token, skip=self.skip, length=self.length, words=words)


def judge_places(
    matches: Matches, scopes: Sequence[Scope], pages: Pages, min_score: float
) -> list[Judged]:
    """For a query of one clause."""
    candidates, priors = apart(*shortlist(matches, scopes, min_score))
    wanted = (2 * priors >= min_score) | (candidates["cost"] < EDIT)
    wanted[:_LONG_SHOTS] = True
    chosen = guesses(matches.clause, candidates[wanted], priors[wanted])
    return [hit for hit in _rescore(chosen, pages) if hit.score >= min_score]


def judge_pages(
    clauses: Sequence[Clause], scopes: Sequence[Scope], pages: Pages, min_score: float
) -> list[Judged]:
    """For several clauses: each one's best match on pages that have them all, one way or another.

    Each clause narrows the pages, so that the bounded search for the next is spent on few.
    """
    found = []
    for clause in rarest_first(clauses, scopes):
        each = Matches(clause, scopes, min_score)
        candidates, priors = shortlist(each, narrowed(scopes, ~each.rows), min_score)
        rows, best = np.unique(rows_of(candidates["place"]), return_index=True)
        chances = each.rows.astype(np.float64)
        chances[rows] = priors[best]
        near = guesses(each.clause, candidates[best], priors[best])
        found.append((each, chances, {guess.row: guess for guess in near}))
        if not (scopes := narrowed(scopes, chances > 0)):
            return []

    rows = np.concatenate([scope.segment.rows[scope.pages] for scope in scopes])
    weakest = np.min([chances[rows] for _, chances, _ in found], axis=0)
    rows = rows[np.lexsort((rows, -weakest))][:MAX_RESCORED].tolist()
    wanted = [near[row] for row in rows for _, _, near in found if row in near][:MAX_RESCORED]
    judged = {(hit.row, hit.clause): hit for hit in _rescore(wanted, pages)}
    hits = []
    for row in rows:
        parts = [judged.get((row, each.clause)) or _literal(each, row) for each, _, _ in found]
        score = min(part.score if part else -1 for part in parts)
        if score >= min_score:
            hits += [part._replace(score=score) for part in parts if part]
    return hits


def shortlist(
    matches: Matches, scopes: Sequence[Scope], min_score: float
) -> tuple[NDArray[np.void], NDArray[np.float64]]:
    """Candidates that are not literal matches, best first, and what the index thinks of each."""
    clause = matches.clause
    split = matches.found >> ORDER_SHIFT >> DOUBT_BITS == SPLIT
    listed = lexicon_matches(clause, scopes)
    near = near_candidates(clause, scopes)
    near["listed"] = np.isin(near["place"], listed & PLACE, kind="sort")
    in_lexicons = _from_keys(listed, 0, EDIT)
    in_lexicons["listed"] = True
    spaced = _from_keys(matches.found[split], len(clause.text), GAP)
    candidates = np.concatenate([near, in_lexicons, spaced])
    priors, plausible = assess(clause, candidates, min_score)
    kept = np.flatnonzero(plausible)
    literal = np.sort(matches.found[~split] & PLACE)
    starts = candidates["place"][kept]
    overlapping = starts - len(clause.breaks), starts + candidates["tokens"][kept]
    kept = kept[np.equal(*literal.searchsorted(overlapping))]
    kept = kept[np.lexsort((candidates["place"][kept], -priors[kept]))]
    kept = kept[np.sort(np.unique(candidates["place"][kept], return_index=True)[1])]
    return candidates[kept], priors[kept]


def assess(
    clause: Clause, candidates: NDArray[np.void], min_score: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """What the index thinks of each candidate, and whether its lattice could make it a hit."""
    priors = probability("candidate", candidate_features(clause, candidates))
    return priors, (priors * _MARGIN >= min_score) | (candidates["cost"] < EDIT)


def apart(
    candidates: NDArray[np.void], priors: NDArray[np.float64]
) -> tuple[NDArray[np.void], NDArray[np.float64]]:
    """The best that do not overlap: two alignments of one spot may start a token apart."""
    kept, taken = list[int](), set[int]()
    spans = candidates[: 4 * MAX_RESCORED][["place", "tokens"]].tolist()
    for index, (place, tokens) in enumerate(spans):
        if len(kept) < MAX_RESCORED and taken.isdisjoint(range(place, place + tokens)):
            kept.append(index)
            taken.update(range(place, place + tokens))
    return candidates[kept], priors[kept]


def guesses(
    clause: Clause, candidates: NDArray[np.void], priors: NDArray[np.float64]
) -> list[Judged]:
    pairs = zip(priors.tolist(), candidates.tolist(), strict=True)
    return [
        Judged(prior, place, clause, skip, length) for prior, (place, skip, length, *_) in pairs
    ]


def _rescore(chosen: Sequence[Judged], pages: Pages) -> list[Judged]:
    fetched = pages(guess.row for guess in chosen)
    judged = []
    for guess in chosen:
        if passage := guess.passage(fetched):
            score = evidence_score(guess.clause, weigh(guess.clause, passage))
            judged.append(guess._replace(score=score))
    return judged


def _literal(matches: Matches, row: int) -> Judged | None:
    if not matches.rows[row]:
        return None
    key = int(matches.best[row])
    return Judged(matches.score(key), key & PLACE, matches.clause, 0, len(matches.clause.text))


def _from_keys(keys: NDArray[np.int64], length: int, cost: int) -> NDArray[np.void]:
    candidates = np.zeros(len(keys), CANDIDATE)
    candidates["place"], candidates["length"], candidates["cost"] = keys & PLACE, length, cost
    candidates["tokens"] = 2 if length else 1
    candidates["certainty"] = MOST_CERTAIN - (keys >> ORDER_SHIFT & MOST_CERTAIN)
    return candidates
