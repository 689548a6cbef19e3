"""How well a line was read, judged from its lattice alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.lattice import BLANK, Lattice

_RIVAL = 0.05
_UNSURE = 0.8

# By code point: a letter or digit in lower case, and 0 for anything else. The last stands for all
# beyond the table.
_LETTERS = np.array([ord(c.lower()[0]) * c.isalnum() for c in map(chr, range(0x10000))], np.uint32)


class Characters(NamedTuple):
    """The best path's characters, spaces included. Each spans frames `starts[i]:stops[i]`."""

    text: str
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]
    probabilities: NDArray[np.float32]
    """At its likeliest frame."""
    is_letter: NDArray[np.bool_]
    """Digits count as letters throughout."""
    sureness: float
    """The mean probability of the letters."""
    evidence: float
    """About the number of letters read; guesses, as on a line upside down, add nothing."""

    def confidence(self, start: int = 0, stop: int | None = None) -> float:
        """A word is as sure as its least sure letter."""
        probabilities, is_letter = self.probabilities[start:stop], self.is_letter[start:stop]
        deciding = probabilities[is_letter] if is_letter.any() else probabilities
        return float(min(deciding.tolist(), default=0))


def characters(lattice: Lattice) -> Characters:
    firsts = lattice.starts[:-1]
    best = lattice.symbols[firsts]
    edges = np.flatnonzero(np.concatenate([[True], best[1:] != best[:-1], [True]]))
    starts, stops = edges[:-1], edges[1:]
    kept = best[starts] != BLANK
    peaks = np.maximum.reduceat(lattice.probabilities[firsts], starts)[kept]
    symbols = best[starts[kept]]
    is_letter = _LETTERS.take(symbols, mode="clip") != 0
    count, total = int(is_letter.sum()), float(peaks @ is_letter)
    sureness, evidence = total / max(count, 1), max((total - 0.7 * count) / 0.3, 0)
    text = "".join(map(chr, symbols.tolist()))
    return Characters(text, starts[kept], stops[kept], peaks, is_letter, sureness, evidence)


def doubtful_frames(lattice: Lattice, read: Characters) -> NDArray[np.intp]:
    """Frames, in order, that hold an unsure letter or a likely one that the best path leaves out.

    The same letter in the other case, or begun a frame earlier or ended a frame later, is no rival.
    """
    letters = _LETTERS.take(lattice.symbols, mode="clip")
    entries = np.flatnonzero((lattice.probabilities > _RIVAL) & (letters != 0))
    frames = np.searchsorted(lattice.starts, entries, side="right") - 1
    best = letters[lattice.starts[:-1]]
    around = best.take(frames[:, None] + (-1, 0, 1), mode="clip")
    rivalled = frames[(around != letters[entries, None]).all(axis=1)]
    return np.union1d(rivalled, read.starts[read.is_letter & (read.probabilities < _UNSURE)])
