"""Run-length histograms of a spatial pyramid, 64 pixels at a time (the paper's steps 3 and 4).

One colour of one region is laid out as a flat stream of bits, with at least one zero after each
row. A step in any direction is then a constant shift, and no run crosses the region's edge. If
R(n) marks the pixels that begin n set pixels, R(n + k) = R(n) & shift(R(n), k) for k <= n, and
the first pixels of runs that are still marked in R(n) count the runs of at least n.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.layout.popcount import popcount

GRIDS = (1, 2, 4)
REGIONS = sum(grid * grid for grid in GRIDS)
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # (down, right): horizontal, vertical, diagonals
COLOURS = ("paper", "ink")
SHORTEST_RUNS = (1, 2, 3, 5, 9, 17, 33, 65, 129)  # of each bin
SHAPE = (REGIONS, len(DIRECTIONS), len(COLOURS), len(SHORTEST_RUNS))

Words = NDArray[np.uint64]
_ALL = np.uint64(2**64 - 1)
_ONE = np.uint64(1)


def run_length_histograms(ink: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Count the runs of an (h, w) image, by region, direction, colour and bin of length.

    Regions go from the coarsest grid to the finest, each in reading order.
    """
    height, width = ink.shape
    # Two spare words a row let every region read one word past its own last.
    packed = np.zeros((height, (width // 64 + 2) * 8), np.uint8)
    packed[:, : (width + 7) // 8] = np.packbits(ink, axis=1, bitorder="little")
    regions = [
        (height * y // grid, height * (y + 1) // grid, width * x // grid, width * (x + 1) // grid)
        for grid in GRIDS
        for y in range(grid)
        for x in range(grid)
    ]
    at_least = np.zeros(SHAPE, np.int64)
    streams = np.empty((4, packed.size // 8 + 1), np.uint64)
    _count_runs(packed.view(np.uint64), np.array(regions), streams, at_least)
    at_least[..., :-1] -= at_least[..., 1:]
    return at_least


@jit
def _count_runs(
    packed: Words, regions: NDArray[np.int64], streams: Words, at_least: NDArray[np.int64]
) -> None:
    for region in range(REGIONS):
        top, bottom = regions[region, 0], regions[region, 1]
        left, width = regions[region, 2], regions[region, 3] - regions[region, 2]
        stride = width // 64 + 1
        words = (bottom - top) * stride
        pixels, starts = streams[0], streams[1]
        for colour in range(2):
            _lay_out(packed[top:bottom], left, width, colour, pixels)
            for direction in range(4):
                down, right = DIRECTIONS[direction]
                step = down * stride * 64 + right
                counts = at_least[region, direction, colour]
                counts[0] = _mark_starts(pixels, words, step, starts)
                marks = pixels
                for bin_ in range(1, len(SHORTEST_RUNS)):
                    shift = (SHORTEST_RUNS[bin_] - SHORTEST_RUNS[bin_ - 1]) * step
                    if counts[bin_ - 1] == 0 or shift >= words * 64:
                        break
                    longer = streams[2 + bin_ % 2]
                    counts[bin_] = _lengthen(marks, words, shift, starts, longer)
                    marks = longer


@jit
def _lay_out(rows: Words, left: int, width: int, colour: int, stream: Words) -> None:
    """Write one colour of `width` columns as a stream, followed by a word of zeros."""
    stride, first, offset = width // 64 + 1, left // 64, np.uint64(left % 64)
    flip = np.uint64(0) if colour else _ALL
    for x in range(stride):
        keep = _ALL if x < stride - 1 else (_ONE << np.uint64(width % 64)) - _ONE
        for y in range(len(rows)):
            low, high = rows[y, np.uint64(first + x)], rows[y, np.uint64(first + x + 1)]
            stream[np.uint64(y * stride + x)] = (_join(low, high, offset) ^ flip) & keep
    stream[len(rows) * stride] = 0


@jit
def _mark_starts(pixels: Words, words: int, step: int, starts: Words) -> int:
    """Mark and count the set pixels that have none `step` bits before them."""
    skip, offset = (step + 63) // 64, np.uint64(-step % 64)
    count = 0
    for word in range(min(skip, words)):
        before = _join(np.uint64(0), pixels[0], offset) if word == skip - 1 else np.uint64(0)
        starts[word] = pixels[word] & ~before
        count += popcount(starts[word])
    here, marked = pixels[skip:], starts[skip:]
    for word in range(words - skip):
        marked[word] = here[word] & ~_join(pixels[word], pixels[word + 1], offset)
        count += popcount(marked[word])
    return count


@jit
def _lengthen(marks: Words, words: int, shift: int, starts: Words, longer: Words) -> int:
    """Keep the marks that have another `shift` bits on, and count those that start a run."""
    skip, offset = shift // 64, np.uint64(shift % 64)
    ahead = marks[skip:]
    count = 0
    for word in range(words - skip):
        longer[word] = marks[word] & _join(ahead[word], ahead[word + 1], offset)
        count += popcount(longer[word] & starts[word])
    beyond = longer[words - skip :]
    for word in range(skip + 1):
        beyond[word] = 0
    return count


@jit
def _join(low: np.uint64, high: np.uint64, offset: np.uint64) -> np.uint64:
    """The 64 bits that begin `offset` bits into `low`; two shifts, as one of 64 is undefined."""
    return (low >> offset) | (high << _ONE << (np.uint64(63) - offset))
