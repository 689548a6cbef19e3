"""What every index returns, and in which order."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Distance = Literal["asymmetric", "hamming"]
Neighbours = tuple[NDArray[np.int64], NDArray[np.float32]]  # rows, and their distances


def nearest_first(
    rows: NDArray[np.integer], distances: NDArray[np.number], limit: int
) -> Neighbours:
    """The `limit` nearest of distinct rows. Ties go to the lower row."""
    if len(rows) > limit:
        near = distances <= np.partition(distances, limit)[limit]
        rows, distances = rows[near], distances[near]
    order = np.lexsort((rows, distances))[:limit]
    return rows[order].astype(np.int64), distances[order].astype(np.float32)


def merge(rankings: list[Neighbours], limit: int) -> Neighbours:
    """One ranking out of several, with each row at its least distance."""
    if len(rankings) == 1:
        return rankings[0]
    rows, distances = map(np.concatenate, zip(*rankings, strict=True))
    order = np.argsort(distances)
    rows, first = np.unique(rows[order], return_index=True)
    return nearest_first(rows, distances[order[first]], limit)
