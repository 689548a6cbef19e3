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
