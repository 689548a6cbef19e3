"""The network's probability of a folded word: CTC's sum over all paths that fold to it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import pack
from pagehound.words.folding import fold
from pagehound.words.lattice import Lattice

FLOOR = 1e-5
"""The probability, at any frame, of a symbol that the lattice left out."""

_NEVER = 1e-300
"""Stands for zero, so that a word with more letters than there are frames has a finite score."""


@cache
def fold_symbol(symbol: int) -> str:
    """The letters that a symbol stands for: none for a blank or a comma, two for `ß`."""
    return fold(chr(symbol))


class Likelihood:
    """Scores words against one lattice, whose symbols are folded once."""

    def __init__(self, lattice: Lattice, floor: float = FLOOR) -> None:
        self._frames = len(lattice)
        # Copies, so that read-only arrays from storage do not compile the loop a second time.
        self._arrays = (lattice.starts.copy(), lattice.symbols.copy(), lattice.probabilities.copy())
        self._folded = pack(map(fold_symbol, lattice.symbols.tolist()))
        self._widest = int((lattice.starts[1:] - lattice.starts[:-1]).max(initial=0))
        self._floor = floor

    def log(
        self, words: Sequence[str], frames: Sequence[tuple[int, int]] | None = None
    ) -> NDArray[np.float64]:
        """The natural logarithm of each folded word's probability.

        Each word must account for the whole lattice, or else for its own `start:stop` in `frames`.
        """
        spans = np.empty((len(words), 2), np.int64)
        spans[:] = frames or (0, self._frames)
        letters, bounds = pack(words)
        scores = np.empty(len(words))
        work = np.empty((2, max(map(len, words), default=0) + 1))
        ends = np.empty((2 * self._widest, work.shape[1]))
        _forward(
            *self._arrays, *self._folded, letters, bounds, spans, self._floor, work, ends, scores
        )
        return scores


@jit
def _forward(
    starts: NDArray[np.int32],
    symbols: NDArray[np.uint32],
    probabilities: NDArray[np.float32],
    folded: NDArray[np.uint32],
    folded_bounds: NDArray[np.intp],
    letters: NDArray[np.uint32],
    bounds: NDArray[np.intp],
    spans: NDArray[np.int64],
    floor: float,
    work: NDArray[np.float64],
    ends: NDArray[np.float64],
    scores: NDArray[np.float64],
) -> None:
    """The forward algorithm. A state is the number of the word's letters read so far.

    Rows of `work` alternate between frames and hold each state's probability. `ends` holds its
    share that ends in each of the frame's entries, since a repeated symbol reads nothing new.
    """
    half = len(ends) // 2
    for word in range(len(scores)):
        first = bounds[word] + 1
        states = bounds[word + 1] - bounds[word]
        for j in range(states):
            work[0, j] = 0.0
        work[0, 0] = 1.0
        log_scale, scale = 0.0, 1.0
        for frame in range(spans[word, 0], spans[word, 1]):
            step = frame - spans[word, 0]
            old, new = step & 1, 1 - (step & 1)
            work[new, 0] = work[old, 0] * floor * scale
            for j in range(1, states):
                work[new, j] = (work[old, j] + work[old, j - 1]) * floor * scale
            for entry in range(starts[frame], starts[frame + 1]):
                p = probabilities[entry] * scale
                piece = folded_bounds[entry] + 1
                size = folded_bounds[entry + 1] - piece
                if size == 0:
                    for j in range(states):
                        work[new, j] += p * work[old, j]
                    continue
                same = -1
                if step:
                    for earlier in range(starts[frame - 1], starts[frame]):
                        if symbols[earlier] == symbols[entry]:
                            same = old * half + earlier - starts[frame - 1]
                row = new * half + entry - starts[frame]
                for j in range(states):
                    matched = 0
                    while (
                        matched < size <= j
                        and folded[piece + matched] == letters[first + j - size + matched]
                    ):
                        matched += 1
                    arriving = 0.0
                    if matched == size:
                        arriving = work[old, j - size]
                        if same >= 0:
                            arriving += ends[same, j] - ends[same, j - size]
                    ends[row, j] = p * arriving
                    work[new, j] += p * arriving
            total = _NEVER
            for j in range(states):
                total += work[new, j]
            scale = 1.0
            if total < 1e-100:
                scale = 1.0 / total
                log_scale += np.log(total)
        last = (spans[word, 1] - spans[word, 0]) & 1
        scores[word] = np.log(work[last, states - 1] * scale + _NEVER) + log_scale
