"""What the network saw along a line: its few likely characters at each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

RECOGNISER_VERSION = 1
"""Of the way in which lattices are made. Each collection records it."""

BLANK = 0
SPACE = ord(" ")


@dataclass(frozen=True, slots=True)
class Lattice:
    """Sparse CTC posteriors. Frame `t` owns entries `starts[t]:starts[t + 1]`, likeliest first.

    `symbols` are Unicode code points as printed (not folded), or `BLANK`.
    """

    starts: NDArray[np.int32]
    symbols: NDArray[np.uint32]
    probabilities: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def cut(self, start: int, stop: int) -> "Lattice":
        """Frames `start:stop` as a lattice of their own."""
        first, last = self.starts[start], self.starts[stop]
        return Lattice(
            self.starts[start : stop + 1] - first,
            self.symbols[first:last],
            self.probabilities[first:last],
        )

    def character_frames(self) -> NDArray[np.intp]:
        """The frame at which each character of the best path starts."""
        best = self.symbols[self.starts[:-1]]
        new = best != BLANK
        new[1:] &= best[1:] != best[:-1]
        return np.flatnonzero(new)

    def reading(self) -> str:
        """The best path, with repeats merged and blanks dropped."""
        return "".join(map(chr, self.symbols[self.starts[self.character_frames()]].tolist()))


def join(lattices: Sequence[Lattice]) -> Lattice:
    """One lattice of these, end to end."""
    counts = np.concatenate([[0], *(np.diff(lattice.starts) for lattice in lattices)])
    return Lattice(
        counts.cumsum(dtype=np.int32),
        np.concatenate([lattice.symbols for lattice in lattices]),
        np.concatenate([lattice.probabilities for lattice in lattices]),
    )
