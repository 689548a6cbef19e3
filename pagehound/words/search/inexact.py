"""The hits that follow the literal ones: a bounded number of candidates, judged by lattices."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.pages import PackedPage
from pagehound.words.packing.terms import MOST_CERTAIN, POSITION_BITS
from pagehound.words.search.alignment import CANDIDATE, EDIT, GAP
from pagehound.words.search.calibration import candidate_features, evidence_score, probability
from pagehound.words.search.corpus import Selection
from pagehound.words.search.in_lexicons import some_lexicon_matches
from pagehound.words.search.keys import DOUBT_BITS, ORDER_SHIFT, PLACE, SPLIT, among, rows_of
from pagehound.words.search.literal import Matches, Standard, rarest_first
from pagehound.words.search.near import near_candidates
from pagehound.words.search.passage import Passage
from pagehound.words.search.query import Clause
from pagehound.words.search.rescoring import weigh
from pagehound.words.search.row_filter import Rows

MAX_RESCORED = 100
"""At an `effort` of 1, which multiplies this and the other bounds on the work."""

Pages = Callable[[Iterable[int]], Mapping[int, PackedPage]]
"""Fetches those of some rows that still exist."""

_MARGIN = 10
"""A lattice seldom makes a misreading more than this many times as likely as the index thought."""
_LONG_SHOTS = 12
"""Misreadings under half of `min_score` are rescored only to make up this number, or with what
is left of a greater effort."""
_TRIALS = 3
"""Of the candidates with one spelling, those that are rescored before any of them is a hit."""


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


class _Clue(NamedTuple):
    """The rows that may hold a clause: with a literal hit, or else with a candidate."""

    matches: Matches
    rows: Rows
    chances: NDArray[np.float64]
    guessed: Rows
    candidates: NDArray[np.void]
    """One for each row that is `guessed`."""

    def on(self, rows: NDArray[np.int64]) -> list[tuple[Judged, bool]]:
        """For some of its rows: the best match, and whether it is literal."""
        clause, literal = self.matches.clause, among(rows, self.matches.rows)
        keys = self.matches.best(rows[literal]).tolist()
        exact = (
            Judged(self.matches.score(k), k & PLACE, clause, 0, len(clause.text)) for k in keys
        )
        candidates = self.candidates[self.guessed.searchsorted(rows[~literal])]
        near = iter(guesses(clause, candidates, np.zeros(len(candidates))))
        return [(next(exact if sure else near), sure) for sure in literal.tolist()]


def judge_places(
    matches: Matches, selection: Selection, pages: Pages, min_score: float, effort: int
) -> list[Judged]:
    """For a query of one clause.

    A reading that is near the clause and recurs is mostly another word, rightly read. So a few of
    each are tried first, and the rest only if one of those was a hit.
    """
    clause = matches.clause
    candidates, priors = shortlist(matches, selection, min_score, effort)
    spellings = np.where(candidates["listed"], 0, candidates["spelling"])
    trial = (spellings == 0) | (_occurrences(spellings) < effort * _TRIALS)
    promising = (2 * priors >= min_score) | (candidates["cost"] < EDIT)
    ranks = np.where(trial, trial.cumsum(), np.inf)
    promising |= ranks <= _LONG_SHOTS
    long_shot = ranks <= (effort - 1) * MAX_RESCORED // 2
    taken, hits, proven = set[int](), list[Judged](), np.zeros(len(candidates), np.bool_)
    room = effort * MAX_RESCORED
    for first_round in (True, False):
        chosen = apart(candidates, promising & (trial | proven), room // (1 + first_round), taken)
        if not first_round:
            chosen += apart(candidates, long_shot, room - len(chosen), taken)
        promising[chosen], room = False, room - len(chosen)
        judged = _rescore(guesses(clause, candidates[chosen], priors[chosen]), pages)
        hits += [hit for hit in judged if hit.score >= min_score]
        found = among(candidates["place"], np.sort([hit.place for hit in hits]))
        proven = among(spellings, np.sort(spellings[found]))
    return hits


def judge_pages(
    clauses: Sequence[Clause], selection: Selection, pages: Pages, min_score: float
) -> list[Judged]:
    """For several clauses: each one's best match on pages that have them all, one way or another.

    Each clause narrows the pages, so that the bounded search for the next is spent on few.
    """
    found = []
    for clause in rarest_first(clauses, selection.corpus):
        each = Matches(clause, selection, Standard(min_score), candidates=True)
        candidates, priors = shortlist(each, selection.without(each.rows), min_score)
        guessed, best = np.unique(rows_of(candidates["place"]), return_index=True)
        rows = np.union1d(each.rows, guessed)
        if not len(rows):
            return []
        chances = np.ones(len(rows))
        chances[rows.searchsorted(guessed)] = priors[best]
        found.append(_Clue(each, rows, chances, guessed, candidates[best]))
        selection = selection.only(rows)

    weakest = np.min([clue.chances[clue.rows.searchsorted(rows)] for clue in found], axis=0)
    rows = rows[np.lexsort((rows, -weakest))][:MAX_RESCORED]
    parts_by_row = list(zip(*(clue.on(rows) for clue in found), strict=True))
    wanted = [part for parts in parts_by_row for part, certain in parts if not certain]
    judged = {(hit.row, hit.clause): hit for hit in _rescore(wanted[:MAX_RESCORED], pages)}
    hits = []
    for pairs in parts_by_row:
        parts = [
            part if certain else judged.get((part.row, part.clause)) for part, certain in pairs
        ]
        score = min(part.score if part else -1 for part in parts)
        if score >= min_score:
            hits += [part._replace(score=score) for part in parts if part]
    return hits


def shortlist(
    matches: Matches, selection: Selection, min_score: float, effort: int = 1
) -> tuple[NDArray[np.void], NDArray[np.float64]]:
    """Candidates that are not literal matches, best first, and what the index thinks of each."""
    clause = matches.clause
    split = matches.found >> ORDER_SHIFT >> DOUBT_BITS == SPLIT
    listed = some_lexicon_matches(clause, selection)
    near = near_candidates(clause, selection, effort)
    near["listed"] = among(near["place"], np.sort(listed & PLACE))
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
    candidates: NDArray[np.void], wanted: NDArray[np.bool_], limit: int, taken: set[int]
) -> list[int]:
    """The first that are `wanted` and overlap no `taken` place, to which their own are added.

    Two alignments of one spot may start a token apart.
    """
    kept, numbers = list[int](), np.flatnonzero(wanted)[: 4 * limit]
    spans = (column[numbers].tolist() for column in (candidates["place"], candidates["tokens"]))
    for number, place, tokens in zip(numbers.tolist(), *spans, strict=True):
        if len(kept) < limit and taken.isdisjoint(range(place, place + tokens)):
            kept.append(number)
            taken.update(range(place, place + tokens))
    return kept


def guesses(
    clause: Clause, candidates: NDArray[np.void], priors: NDArray[np.float64]
) -> list[Judged]:
    pairs = zip(priors.tolist(), candidates.tolist(), strict=True)
    return [
        Judged(prior, place, clause, skip, length) for prior, (place, skip, length, *_) in pairs
    ]


def _occurrences(values: NDArray[np.int64]) -> NDArray[np.intp]:
    """For each value, how many equal ones come before it."""
    order, earlier = values.argsort(kind="stable"), np.empty(len(values), np.intp)
    earlier[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return earlier


def _rescore(chosen: Sequence[Judged], pages: Pages) -> list[Judged]:
    fetched = pages(guess.row for guess in chosen)
    judged = []
    for guess in chosen:
        if passage := guess.passage(fetched):
            score = evidence_score(guess.clause, weigh(guess.clause, passage))
            judged.append(guess._replace(score=score))
    return judged


def _from_keys(keys: NDArray[np.int64], length: int, cost: int) -> NDArray[np.void]:
    candidates = np.zeros(len(keys), CANDIDATE)
    candidates["place"], candidates["length"], candidates["cost"] = keys & PLACE, length, cost
    candidates["tokens"] = 2 if length else 1
    candidates["certainty"] = MOST_CERTAIN - (keys >> ORDER_SHIFT & MOST_CERTAIN)
    return candidates
