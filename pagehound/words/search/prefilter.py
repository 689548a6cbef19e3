"""Which of many clauses a page might hold. It never rules out one that a search would find.

A search finds a clause in a page's reduced lexicons, or else in its best reading, with no more
edits than `inexact.assess` lets through. Both conditions are tested here for all clauses at once.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import code_points
from pagehound.words.packing.terms import MOST_CERTAIN, certainty
from pagehound.words.page_text import Word
from pagehound.words.ragged import Integers
from pagehound.words.search.alignment import CANDIDATE, CUT, EDIT
from pagehound.words.search.calibration import DEFAULT_MIN_SCORE
from pagehound.words.search.inexact import assess
from pagehound.words.search.query import Clause
from pagehound.words.tokens import is_unspaced, tokens_of

Positions = NDArray[np.uint64]
"""Sets of offsets in a page's letters, along the last axis. In a set of `width` integers, offset
`p` is bit `p // width` of integer `p % width`, so that advancing by a letter needs no carries."""

_ANYWHERE, _AT_TOKENS = range(2)
"""Where a stretch of the page may start and stop."""
_CERTAINTIES = MOST_CERTAIN + 1


class Prefilter:
    def __init__(self, clauses: Sequence[Clause]) -> None:
        self._count = len(clauses)
        points = code_points("".join(clause.text for clause in clauses))
        self._alphabet, letters = np.unique(points, return_inverse=True)
        self._letters = letters.astype(np.int32)
        self._bounds = np.cumsum([0, *(len(clause.text) for clause in clauses)], dtype=np.int32)
        self._prefixes = np.array([clause.prefix for clause in clauses], np.bool_)
        budgets = [_edit_budgets(_shape(clause.text)) for clause in clauses]
        self._budgets = np.array(budgets, np.int32).reshape(-1, 2, _CERTAINTIES)

        self._by_first_word = defaultdict[str, list[tuple[int, list[str]]]](list)
        self._prefix_lengths = set[int]()
        for number, clause in enumerate(clauses):
            words = ["".join(word) for word in clause.words]
            if clause.prefix:
                self._prefix_lengths.add(len(words[-1]))
                words[-1] += "*"
            self._by_first_word[words[0]].append((number, words))

    def possible(self, words: Sequence[Word]) -> NDArray[np.bool_]:
        """For each clause, whether a search could find it on the page that has these words."""
        found = self._in_reading(words)
        found[self._in_lexicons(words)] = True
        return found

    def _in_lexicons(self, words: Sequence[Word]) -> list[int]:
        """The clauses that have each of their words in some reduced lexicon of the page."""
        terms = {term for word in words for term in word.reduced_lexicon}
        terms |= {term[:n] + "*" for term in terms for n in self._prefix_lengths if n <= len(term)}
        return [
            number
            for first in terms & self._by_first_word.keys()
            for number, own in self._by_first_word[first]
            if terms.issuperset(own)
        ]

    def _in_reading(self, words: Sequence[Word]) -> NDArray[np.bool_]:
        tokens, certainties = [], []
        for word in words:
            own = tokens_of(word.text)
            tokens += own
            certainties += [certainty(word.confidence)] * len(own)
        points = code_points("".join(tokens))
        sizes = np.array([*map(len, tokens)], np.intp)
        width = len(points) // 64 + 1
        everywhere, edges = np.arange(len(points) + 1), np.append(0, sizes.cumsum())

        known = np.flatnonzero(np.isin(points, self._alphabet))
        letters = self._alphabet.searchsorted(points[known])
        holding = _positions(letters, known, len(self._alphabet), width)
        by_token = np.array(certainties, np.intp)
        starts = np.stack(
            [
                _positions(by_token.repeat(sizes), everywhere[:-1], _CERTAINTIES, width),
                _positions(by_token, edges[:-1], _CERTAINTIES, width),
            ]
        )
        stops = np.vstack([_positions(0 * each, each, 1, width) for each in (everywhere, edges)])
        work = np.empty((2, self._budgets.max(initial=0) + 2, width), np.uint64)
        found = np.zeros(self._count, np.bool_)
        clauses = self._letters, self._bounds, self._prefixes, self._budgets
        _scan(*clauses, holding, np.bitwise_or.accumulate(starts, axis=1), stops, work, found)
        return found


def _positions(
    sets: NDArray[np.intp], offsets: NDArray[np.intp], count: int, width: int
) -> Positions:
    """(count, width): each offset is put in its set."""
    table = np.zeros(count * width, np.uint64)
    bits, columns = np.divmod(offsets, width)
    np.bitwise_or.at(table, sets * width + columns, np.uint64(1) << bits.astype(np.uint64))
    return table.reshape(count, width)


def _shape(text: str) -> str:
    """A text with as many digits, spaced letters and unspaced ones, which is assessed alike."""
    digits = sum(map(str.isdigit, text))
    if text.isascii():
        return "0" * digits + "a" * (len(text) - digits)
    kinds = {(False, False): "a", (True, False): "0", (False, True): "一", (True, True): "๑"}
    return "".join(sorted(kinds[c.isdigit(), is_unspaced(c)] for c in text))


@lru_cache(maxsize=1024)
def _edit_budgets(text: str) -> Integers:
    """(2, certainties): the most edits of a plausible candidate, `_ANYWHERE` and `_AT_TOKENS`.

    The certainty is that of the candidate's first token. A budget never grows with it.
    """
    shape = len(text) // 2 + 1, EDIT, _CERTAINTIES
    edits, rests, certainties = np.indices(shape)
    candidates = np.zeros(edits.size, CANDIDATE)
    candidates["cost"] = (edits * EDIT + rests).ravel()
    candidates["certainty"] = certainties.ravel()
    _, plausible = assess(Clause(((text,),)), candidates, DEFAULT_MIN_SCORE)
    allowed = edits * plausible.reshape(shape)
    at_tokens = allowed.max(axis=(0, 1))
    # The costs of cuts and gaps can add up to that of an edit, and are then taken for one.
    anywhere = np.maximum(allowed[:, CUT:].max(axis=(0, 1)), at_tokens - 1)
    budgets = np.array([anywhere, at_tokens], np.int32)
    return np.maximum.accumulate(budgets[:, ::-1], axis=1)[:, ::-1]


@jit
def _scan(
    letters: Integers,
    bounds: Integers,
    prefixes: NDArray[np.bool_],
    budgets: Integers,
    holding: Positions,
    starts: Positions,
    stops: Positions,
    work: Positions,
    found: NDArray[np.bool_],
) -> None:
    """Bit-parallel approximate matching, with a bit for each offset of the page.

    `holding[letter]` is where the page has a letter, and `starts[ends, c]` is where a stretch may
    start in a word no more certain than `c`. The halves of `work` take turns. Row `spare` holds the
    offsets at which the clause so far can end with at least that many edits to spare.
    """
    last, one = work.shape[2] - 1, np.uint64(1)
    for clause in range(len(found)):
        for ends in range(2):
            top, surest = budgets[clause, ends, 0], 0
            if found[clause] or (ends == _AT_TOKENS and top == 0):
                break
            for w in range(last + 1):
                work[0, top + 1, w] = work[1, top + 1, w] = 0
            for spare in range(top, -1, -1):
                while surest < MOST_CERTAIN and budgets[clause, ends, surest + 1] >= spare:
                    surest += 1
                work[0, spare, 0] = starts[ends, surest, 0] | work[0, spare + 1, last] << one
                for w in range(last):
                    work[0, spare, w + 1] = starts[ends, surest, w + 1] | work[0, spare + 1, w]
            new = 0
            for at in range(bounds[clause], bounds[clause + 1]):
                old, new, letter = new, 1 - new, letters[at]
                for spare in range(top, -1, -1):
                    # The letter is there, or is replaced, or the page has one more, or one fewer.
                    moving = work[old, spare, last] & holding[letter, last]
                    moving |= work[old, spare + 1, last] | work[new, spare + 1, last]
                    alive = work[new, spare, 0] = moving << one | work[old, spare + 1, 0]
                    for w in range(last):
                        moving = work[old, spare, w] & holding[letter, w]
                        moving |= work[old, spare + 1, w] | work[new, spare + 1, w]
                        moving |= work[old, spare + 1, w + 1]
                        work[new, spare, w + 1] = moving
                        alive |= moving
                    if not alive:
                        top = spare - 1
                for w in range(last + 1):
                    work[old, top + 1, w] = 0
                if top < 0:
                    break
            else:
                for w in range(last + 1):
                    if work[new, 0, w] & stops[_ANYWHERE if prefixes[clause] else ends, w]:
                        found[clause] = True
