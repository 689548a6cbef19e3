"""How likely a term is to be part of a misreading of a clause, judged by its spelling alone.

Penalties are rough log-odds against a hit. Their unit is what the `candidate` model takes off for
one step of a word's certainty, so that a certainty can be added to them as it is.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.search.alignment import characters_of
from pagehound.words.search.calibration import WEIGHTS
from pagehound.words.search.query import Clause
from pagehound.words.search.segment_view import Locations, view_of

FINE = 16
"""Whole numbers count penalties in so many parts of the unit."""


class Penalties(NamedTuple):
    """In `FINE` parts."""

    edit: int
    overhang: int
    """For each end of the term that reaches beyond the clause."""
    shortfall: int
    """For each end of the clause that reaches beyond the term, into its neighbour."""
    unseen: int
    """For each character of the clause there."""

    @classmethod
    def of(cls, clause: Clause) -> Self:
        weights = WEIGHTS["candidate"]
        scale = FINE / weights["certain and wrong"]
        edit = round((weights["edits"] + weights["edit share"] / clause.letters) * scale)
        overhang = FINE if clause.open_ended or clause.prefix else 7 * FINE
        return cls(edit, overhang, 0 if clause.breaks else 5 * FINE, edit * 2 // 3)


def spelling_penalties(
    clause: Clause, locations: Locations, spots: NDArray[np.void]
) -> NDArray[np.int64]:
    """For the term of each spot, in `FINE` parts. Only the clause itself has none."""
    text, found = characters_of(clause.text), np.empty(len(spots), np.int64)
    _overlap(text, Penalties.of(clause), locations, spots, np.empty(len(text) + 1, np.int64), found)
    return found


@jit
def _overlap(
    text: NDArray[np.int64],
    penalties: Penalties,
    locations: Locations,
    spots: NDArray[np.void],
    column: NDArray[np.int64],
    found: NDArray[np.int64],
) -> None:
    """An edit distance in which either text may reach beyond the other at either end."""
    edit, overhang, shortfall, unseen = penalties
    size = len(text)
    for spot in range(len(spots)):
        view, term = view_of(locations, spots[spot]["segment"]), spots[spot]["term"]
        column[0] = 0
        for i in range(1, size + 1):
            column[i] = min(i * edit, shortfall + i * unseen)
        best, character, read = size * edit, 0, 0
        for at in range(view.bounds[term], view.bounds[term + 1] - 1):
            character = character << 8 | view.letters[at]
            if view.letters[at + 1] & 0xC0 == 0x80:
                continue
            best, read = min(best, column[size] + overhang) if read else best, read + 1
            diagonal = column[0]
            above = column[0] = min(read * edit, overhang)
            for i in range(1, size + 1):
                cell = diagonal + (0 if text[i - 1] == character else edit)
                diagonal = column[i]
                above = column[i] = min(cell, min(diagonal, above) + edit)
            character = 0
        if read:
            best = min(best, column[size])
            for i in range(1, size):
                best = min(best, column[i] + shortfall + (size - i) * unseen)
        found[spot] = best
