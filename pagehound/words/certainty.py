"""How well a line was read, judged from its lattice alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.lattice import BLANK, SPACE, Lattice


class Characters(NamedTuple):
    """The best path's characters, spaces included. Each spans frames `starts[i]:stops[i]`."""

    text: str
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]
    probabilities: NDArray[np.float32]
    """At its likeliest frame."""

    def of_letters(self) -> NDArray[np.float32]:
        """The probabilities of letters and digits alone."""
        return self.probabilities[np.array([character.isalnum() for character in self.text], bool)]

    def sureness(self) -> float:
        letters = self.of_letters()
        return float(letters.mean()) if len(letters) else 0.0

    def evidence(self) -> float:
        """About the number of letters read; guesses, as on a line upside down, add nothing."""
        return float(np.sum(self.of_letters() - 0.7) / 0.3)


def characters(lattice: Lattice) -> Characters:
    firsts = lattice.starts[:-1]
    best = lattice.symbols[firsts]
    starts = np.flatnonzero(np.append(True, best[1:] != best[:-1]))
    peaks = np.maximum.reduceat(lattice.probabilities[firsts], starts)
    stops = np.append(starts[1:], len(best))
    kept = best[starts] != BLANK
    text = "".join(map(chr, best[starts[kept]].tolist()))
    return Characters(text, starts[kept], stops[kept], peaks[kept])


def strongest_rival(lattice: Lattice) -> float:
    """The probability of the likeliest letter or digit that the best path leaves out.

    A letter that merely begins a frame earlier or ends a frame later is no rival.
    """
    best = np.pad(lattice.symbols[lattice.starts[:-1]], 1)
    frames = np.repeat(np.arange(len(lattice)), np.diff(lattice.starts))
    rival = lattice.symbols > SPACE
    for offset in range(3):
        rival &= lattice.symbols != best[frames + offset]
    pairs = zip(lattice.symbols[rival].tolist(), lattice.probabilities[rival].tolist(), strict=True)
    return max((share for symbol, share in pairs if chr(symbol).isalnum()), default=0.0)
