"""Exact search among whole descriptors, for a collection too small to fit an embedding on."""

import threading

import numpy as np
from numpy.typing import NDArray

from pagehound.layout.descriptor import SIZE, turns
from pagehound.layout.ranking import Distance, Neighbours, nearest_first


class FloatIndex:
    """Descriptors by row. Safe for threads; rows that were never put take no memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: dict[int, int] = {}
        self._descriptors = np.empty((0, SIZE), np.float32)

    def put(self, first_row: int, descriptors: NDArray[np.floating]) -> None:
        """Write or overwrite consecutive rows with (n, SIZE) descriptors."""
        rows = range(first_row, first_row + len(descriptors))
        with self._lock:
            slots = [self._slots.setdefault(row, len(self._slots)) for row in rows]
            if len(self._slots) > len(self._descriptors):
                spare = len(self._slots) * 5 // 4 - len(self._descriptors)
                self._descriptors = np.pad(self._descriptors, ((0, spare), (0, 0)))
            self._descriptors[slots] = descriptors

    def search(
        self,
        descriptor: NDArray[np.floating],
        *,
        allowed: NDArray[np.bool_],
        limit: int,
        distance: Distance = "asymmetric",
    ) -> Neighbours:
        """The nearest allowed rows to the page turned any way.

        There are no codes here, so either `distance` gives what both stand for: the squared
        Euclidean distance.
        """
        with self._lock:
            rows = np.fromiter(self._slots, np.int64)
            stored = self._descriptors[: len(rows)]
        queries = turns(descriptor)
        lengths = np.vecdot(stored, stored) + queries[0] @ queries[0]
        distances = np.maximum(lengths - 2 * (stored @ queries.T).max(axis=1), 0)
        slots = np.flatnonzero(rows < len(allowed))
        slots = slots[allowed[rows[slots]]]
        return nearest_first(rows[slots], distances[slots], limit)
