"""The paper's two distances from a query to binary codes."""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit

# (256, 8): the bits of each value of a byte, lowest first, as codes hold them.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SIDES = np.concatenate([1 - _BITS, _BITS], axis=1).T.astype(np.float32)


def hamming_distances(
    projection: NDArray[np.float32], codes: NDArray[np.uint8]
) -> NDArray[np.float32]:
    """How many bits of each of (n, bits / 8) codes differ from the projection's signs."""
    return _weighted_disagreement(projection, np.ones_like(projection), codes)


def lower_bound_distances(
    projection: NDArray[np.float32], codes: NDArray[np.uint8]
) -> NDArray[np.float32]:
    """The asymmetric distance: the sum of the projection's squares over the bits that differ.

    No page with that code can be nearer to the query, in squared Euclidean distance.
    """
    return _weighted_disagreement(projection, np.square(projection), codes)


def _weighted_disagreement(
    projection: NDArray[np.float32], weights: NDArray[np.float32], codes: NDArray[np.uint8]
) -> NDArray[np.float32]:
    if_clear = (weights * (projection >= 0)).reshape(-1, 8)
    if_set = weights.reshape(-1, 8) - if_clear
    tables = np.concatenate([if_clear, if_set], axis=1) @ _SIDES  # (bits / 8, 256)
    distances = np.empty(len(codes), np.float32)
    _sum_tables(tables, np.ascontiguousarray(codes), distances)
    return distances


@jit
def _sum_tables(
    tables: NDArray[np.float32], codes: NDArray[np.uint8], sums: NDArray[np.float32]
) -> None:
    for code in range(len(codes)):
        total = np.float32(0)
        for byte in range(len(tables)):
            total += tables[byte, codes[code, byte]]
        sums[code] = total
