"""The first pass over a large lexicon: every word within a group edit distance.

This is Myers' recurrence on the differences between neighbouring cells of the edit distance
table (J. ACM, 1999), turned so that the bits of a machine word are 64 lexicon words of one
length. One vector instruction then advances a cell for hundreds of words.
"""

from collections.abc import Sequence
from math import ceil

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import pack

_BLOCK = 128
"""Lanes (of 64 words) worked on together, so that their table stays in the first-level cache."""
_MOST_TIES = 1_000
"""Text in another script is equally far from half the lexicon, and each tie must be scored."""


class BitSlicedWords:
    """Words as bit planes: a plane says which words have some digit at some position.

    A letter's number in the lexicon's alphabet is written as three digits, so a letter is the
    AND of three planes, and Latin needs 12 planes a position and Chinese under 100.
    """

    def __init__(self, letters: NDArray[np.uint32], bounds: NDArray[np.intp]) -> None:
        """Takes the result of `pack` for words in order of length."""
        # The last entry stands for every letter beyond the table.
        used = np.zeros(int(letters.max()) + 2, np.bool_)
        used[letters] = True
        numbers = used.cumsum() * used
        base = ceil((numbers.max() + 1) ** (1 / 3) + 1e-9)
        digits = numbers // base ** np.arange(3)[:, None] % base
        self._planes_of_letter = (digits + base * np.arange(3)[:, None]).astype(np.uint8)
        self._depth = 3 * base

        counts = np.bincount(np.diff(bounds) - 1)
        blocks, planes, sizes = [], [], []
        firsts: list[int] = []
        first = offset = 0
        for length in counts.nonzero()[0].tolist():
            stop = first + counts[length]
            for start in range(first, stop, 64 * _BLOCK):
                count = min(64 * _BLOCK, stop - start)
                words = letters[bounds[start] : bounds[start + count]].reshape(count, -1)[:, 1:]
                planes.append(self._slice(words))
                lanes = ceil(count / 64)
                blocks.append((length, len(firsts), lanes, offset))
                firsts += range(start, start + count, 64)
                sizes += [64] * (lanes - 1) + [count - 64 * (lanes - 1)]
                offset += len(planes[-1])
            first = stop
        self._blocks = np.array(blocks, np.int64)
        self._planes = np.concatenate(planes)
        self._firsts = np.array(firsts)
        self._occupied = ~np.uint64(0) >> (64 - np.array(sizes, np.uint64))

    def _slice(self, words: NDArray[np.uint32]) -> NDArray[np.uint64]:
        """(words, length) letters to (length, depth, lanes) planes, flattened."""
        count, length = words.shape
        planes = np.zeros((length, self._depth, 8 * ceil(count / 64)), np.uint8)
        digits = self._planes_of_letter.take(words.T, axis=1)
        for plane in range(self._depth):
            bits = np.packbits(digits[3 * plane // self._depth] == plane, axis=1, bitorder="little")
            planes[:, plane, : bits.shape[1]] = bits
        return planes.view(np.uint64).ravel()

    def nearest(self, solutions: Sequence[str], count: int, radius: int | None) -> NDArray[np.intp]:
        """The indices behind `Lexicon.nearest`. There must be `count` words."""
        # A pass costs more the further it looks, and most words have near neighbours.
        trial = 1
        while True:
            near = self._within(solutions, trial if radius is None else min(trial, radius))
            cut = int(np.bitwise_count(near).sum(axis=1).searchsorted(count))
            if cut < len(near) or len(near) - 1 == radius:
                break
            trial += 1 + trial // 3
        cut = min(cut, len(near) - 1)
        indices = self._indices(near[cut])
        if len(indices) <= count + _MOST_TIES:
            return indices
        nearer = near[cut - 1] if cut else np.zeros_like(near[0])
        tied = self._indices(near[cut] & ~nearer)
        spread = np.linspace(0, len(tied) - 1, min(len(tied), count + _MOST_TIES), dtype=np.intp)
        return np.concatenate([self._indices(nearer), tied[spread]])

    def _within(self, solutions: Sequence[str], radius: int) -> NDArray[np.uint64]:
        """(radius + 1, lanes): row `d` has a bit for each word at a distance of `d` or less."""
        letters, bounds = pack(solutions)
        planes_of_letters = self._planes_of_letter.take(letters, axis=1, mode="clip")
        near = np.zeros((radius + 1, len(self._firsts)), np.uint64)
        vertical = np.empty((2, max(map(len, solutions)), _BLOCK), np.uint64)
        work = np.empty((radius + 4, _BLOCK), np.uint64)
        _scan(
            self._blocks, self._planes, self._depth, planes_of_letters, bounds, vertical, work, near
        )
        return near & self._occupied

    def _indices(self, bits: NDArray[np.uint64]) -> NDArray[np.intp]:
        """The words that a row of `_within` marks."""
        lanes = bits.nonzero()[0]
        marked = np.unpackbits(bits[lanes].view(np.uint8), bitorder="little").view(np.bool_)
        places = marked.nonzero()[0]
        indices: NDArray[np.intp] = self._firsts[lanes[places >> 6]] + (places & 63)
        return indices


@jit
def _scan(
    blocks: NDArray[np.int64],
    planes: NDArray[np.uint64],
    depth: int,
    planes_of_letters: NDArray[np.uint8],
    bounds: NDArray[np.intp],
    vertical: NDArray[np.uint64],
    work: NDArray[np.uint64],
    near: NDArray[np.uint64],
) -> None:
    """Rows of the table are a solution's letters, and columns are the words'."""
    radius = len(near) - 1
    nothing = np.uint64(0)
    rises_across, falls_across, level, within = work[0], work[1], work[2], work[3:]
    for block in range(len(blocks)):
        length, first_lane, lanes = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        for solution in range(len(bounds) - 1):
            first = bounds[solution] + 1
            rows = bounds[solution + 1] - first
            skew = rows - length
            spare = radius - abs(skew)
            if spare < 0:
                continue
            for row in range(rows):
                for lane in range(lanes):
                    vertical[0, row, lane], vertical[1, row, lane] = ~nothing, nothing
            for edits in range(spare + 1):
                for lane in range(lanes):
                    within[edits, lane] = ~nothing
            for column in range(length):
                for lane in range(lanes):
                    rises_across[lane], falls_across[lane] = ~nothing, nothing
                # Ukkonen's band: an alignment that strays further has too many edits.
                top = max(0, column + min(0, skew) - spare // 2)
                bottom = min(rows, column + max(0, skew) + spare // 2 + 1)
                at = blocks[block, 3] + column * depth * lanes
                for row in range(top, bottom):
                    low = planes[at + planes_of_letters[0, first + row] * lanes :]
                    middle = planes[at + planes_of_letters[1, first + row] * lanes :]
                    high = planes[at + planes_of_letters[2, first + row] * lanes :]
                    rises, falls = vertical[0, row], vertical[1, row]
                    for lane in range(lanes):
                        up, down = rises[lane], falls[lane]
                        up_across, down_across = rises_across[lane], falls_across[lane]
                        same = low[lane] & middle[lane] & high[lane] | down | down_across
                        rises_across[lane], falls_across[lane] = down | ~(same | up), up & same
                        rises[lane] = down_across | ~(same | up_across)
                        falls[lane] = up_across & same
                        level[lane] = same
                    # The distance is the skew plus the rises along the last cell's diagonal.
                    if row - column == skew:
                        for edits in range(spare, 0, -1):
                            these, fewer = within[edits], within[edits - 1]
                            for lane in range(lanes):
                                these[lane] = these[lane] & level[lane] | fewer[lane]
                        for lane in range(lanes):
                            within[0, lane] &= level[lane]
                alive = nothing
                for lane in range(lanes):
                    alive |= within[spare, lane]
                if not alive:
                    break
            for edits in range(spare + 1):
                marks = near[abs(skew) + edits, first_lane:]
                for lane in range(lanes):
                    marks[lane] |= within[edits, lane]
