"""Search among binary codes."""

import threading

import numpy as np
from numpy.typing import NDArray

from pagehound.layout.descriptor import turns
from pagehound.layout.distances import hamming_distances, lower_bound_distances
from pagehound.layout.embedding import Embedding
from pagehound.layout.ranking import Distance, Neighbours, nearest_first


class CodeIndex:
    def __init__(self, embedding: Embedding) -> None:
        self.embedding = embedding
        self._lock = threading.Lock()
        self._codes = np.zeros((0, embedding.bits // 8), np.uint8)

    def put(self, first_row: int, codes: NDArray[np.uint8]) -> None:
        with self._lock:
            if (missing := first_row + len(codes) - len(self._codes)) > 0:
                self._codes = np.pad(self._codes, ((0, missing), (0, 0)))
            self._codes[first_row : first_row + len(codes)] = codes

    def search(
        self,
        descriptor: NDArray[np.floating],
        *,
        allowed: NDArray[np.bool_],
        limit: int,
        distance: Distance = "asymmetric",
    ) -> Neighbours:
        codes = self._codes
        rows = np.flatnonzero(allowed[: len(codes)])
        measure = hamming_distances if distance == "hamming" else lower_bound_distances
        queries = self.embedding.project(turns(descriptor))
        return nearest_first(rows, np.min([measure(q, codes[rows]) for q in queries], 0), limit)
