"""The page descriptor (the paper's steps 5 and 6), and what turning a page does to it."""

import math

import numpy as np
from numpy.typing import NDArray

from pagehound.layout.run_lengths import GRIDS, SHAPE, run_length_histograms

DESCRIPTOR_VERSION = 1
SIZE = math.prod(SHAPE)


def run_length_descriptor(ink: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Square roots of the L1-normalised histograms: a unit vector of `SIZE` values."""
    counts = run_length_histograms(ink).ravel()
    return np.asarray(np.sqrt(counts / counts.sum()), np.float32)


def turns(descriptor: NDArray[np.floating]) -> NDArray[np.float32]:
    """Descriptors of the page turned clockwise by 0, 90, 180 and 270 degrees.

    (..., SIZE) gives (..., 4, SIZE). It is exact if the page's sides are multiples of four.
    """
    return np.asarray(descriptor, np.float32).take(_TURNS, axis=-1)


def _turning_permutations() -> NDArray[np.intp]:
    regions: list[int] = []
    for grid in GRIDS:
        cells = len(regions) + np.arange(grid * grid).reshape(grid, grid)
        regions.extend(np.rot90(cells, -1).ravel().tolist())
    # A quarter turn swaps horizontal with vertical, and one diagonal with the other.
    quarter = np.arange(SIZE).reshape(SHAPE)[regions][:, [1, 0, 3, 2]].ravel()
    half = quarter[quarter]
    return np.stack([np.arange(SIZE), quarter, half, half[quarter]])


_TURNS = _turning_permutations()
