"""The one copy of a collection's codes: a FAISS index whose places can be rearranged."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray


class CodeTable:
    """Codes by place, with the row at each place and the place of each row.

    Not safe for threads, and a view of `codes` dies with the next `put`, as FAISS may move them.
    """

    def __init__(self, bits: int) -> None:
        self._width = 8 * -(-bits // 64)  # bytes; zeros fill a code up to whole 64-bit words
        self._flat: Any = faiss.IndexBinaryFlat(8 * self._width)  # its stubs lack the fields
        self._flat.use_heap = False  # counting by distance is faster for a long shortlist
        self.codes = np.empty((0, self._width), np.uint8)
        self.rows = np.empty(0, np.uint32)
        self.places = np.empty(0, np.uint32)

    def __len__(self) -> int:
        return len(self.codes)

    def put(self, first_row: int, codes: NDArray[np.uint8]) -> NDArray[np.intp]:
        """Write consecutive rows, and return those that were here and have changed."""
        codes = self.widen(codes)
        if first_row > len(self):
            self._append(np.zeros((first_row - len(self), self._width), np.uint8))
        old, new = np.split(codes, [len(self) - first_row])
        places = self.places[first_row : first_row + len(old)]
        changed = np.flatnonzero((self.codes[places] != old).any(axis=1))
        self.codes[places[changed]] = old[changed]
        if len(new):
            self._append(new)
        return first_row + changed

    def widen(self, codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        wide = np.zeros((*codes.shape[:-1], self._width), np.uint8)
        wide[..., : codes.shape[-1]] = codes
        return wide

    def of_rows(self, rows: NDArray[np.integer]) -> NDArray[np.uint8]:
        return self.codes.take(self.places.take(rows), axis=0)

    def arrange(self, start: int, rows: NDArray[np.intp], codes: NDArray[np.uint8]) -> None:
        """Store the rows that lie from place `start` on in a new order, with their codes."""
        stop = start + len(rows)
        self.codes[start:stop], self.rows[start:stop] = codes, rows
        self.places[rows] = np.arange(start, stop)

    def nearest(self, query: NDArray[np.uint8], length: int) -> NDArray[np.int64]:
        """The places of the nearest codes by Hamming distance, from a scan of all of them."""
        faiss.omp_set_num_threads(1)  # OpenMP keeps this setting for each calling thread
        places: NDArray[np.int64] = self._flat.search(query[None], min(length, len(self)))[1][0]
        return places

    def _append(self, codes: NDArray[np.uint8]) -> None:
        start, stop = len(self), len(self) + len(codes)
        if stop > len(self.rows):
            # The spare half is not touched, so it takes no memory yet.
            rows, places = np.empty(2 * stop, np.uint32), np.empty(2 * stop, np.uint32)
            rows[:start], places[:start] = self.rows[:start], self.places[:start]
            self.rows, self.places = rows, places
        self.rows[start:stop] = self.places[start:stop] = np.arange(start, stop)
        self._flat.add(codes)
        self.codes = faiss.rev_swig_ptr(self._flat.xb.data(), stop * self._width).reshape(stop, -1)
