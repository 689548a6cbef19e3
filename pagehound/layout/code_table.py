"""The one copy of a collection's codes: a FAISS index whose places can be rearranged."""

import mmap
from typing import Any, cast

import faiss
import numpy as np
from numpy.typing import NDArray

_WITNESSES = 32
"""How many codes of the sample lie within the radius. The shortlist's length varies by 1 / √32."""


class CodeTable:
    """Codes by place. A row lies at the place of its own number until it is rearranged.

    Not safe for threads, and a view of `codes` dies when the table grows, as FAISS moves them.
    """

    def __init__(self, bits: int) -> None:
        self._width = 8 * -(-bits // 64)  # bytes; zeros fill a code up to whole 64-bit words
        self._flat = cast("Any", faiss).IndexBinaryFlat(8 * self._width)  # its stubs lack fields
        self.codes = np.empty((0, self._width), np.uint8)
        # What to add to a place to get its row, and the reverse. Unwritten zeros take no memory.
        self.to_row, self._to_place = np.zeros((2, 0), np.int32)
        self._arranged = 0  # both are zero from here on

    def __len__(self) -> int:
        return len(self.codes)

    def put(self, first_row: int, codes: NDArray[np.uint8]) -> NDArray[np.intp]:
        """Write consecutive rows, and return those that were here and have changed."""
        codes = self.widen(codes)
        if first_row > len(self):
            self._append(np.zeros((first_row - len(self), self._width), np.uint8))
        old, new = np.split(codes, [len(self) - first_row])
        places = self._places_of(np.arange(first_row, first_row + len(old)))
        changed = np.flatnonzero((self.codes[places] != old).any(axis=1))
        self.codes[places[changed]] = old[changed]
        if len(new):
            self._append(new)
        return first_row + changed

    def reserve(self, rows: int) -> None:
        if rows > len(self):
            # The vector keeps its capacity when it shrinks, and has no other way to ask for it.
            self._flat.xb.resize(rows * self._width)
            self._flat.xb.resize(self.codes.size)
            self._view_codes()

    def widen(self, codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        wide = np.zeros((*codes.shape[:-1], self._width), np.uint8)
        wide[..., : codes.shape[-1]] = codes
        return wide

    def rows_at(self, places: NDArray[np.int64]) -> NDArray[np.int64]:
        return places + self.to_row.take(places)

    def of_rows(self, rows: NDArray[np.int64]) -> NDArray[np.uint8]:
        return self.codes.take(self._places_of(rows), axis=0)

    def arrange(self, start: int, rows: NDArray[np.int64], codes: NDArray[np.uint8]) -> None:
        """Store the rows that lie from place `start` on in a new order, with their codes."""
        stop = start + len(rows)
        moves = rows - np.arange(start, stop)
        self.codes[start:stop], self.to_row[start:stop], self._to_place[rows] = codes, moves, -moves
        self._arranged = max(self._arranged, stop)

    def nearest(self, query: NDArray[np.uint8], length: int) -> NDArray[np.int64]:
        """The places of about `length` codes nearest by Hamming distance, from a scan of all.

        A sample shows the radius that holds so many. FAISS scans for a radius at the speed of
        memory, and takes half as long again to keep a ranking.
        """
        faiss.omp_set_num_threads(1)  # OpenMP keeps this setting for each calling thread
        sample = self.codes.take(np.arange(0, len(self), length // _WITNESSES | 1), axis=0)
        radius = faiss.knn_hamming(query[None], sample, min(_WITNESSES, len(sample)))[0].max()
        _, distances, places = self._flat.range_search(query[None], int(radius) + 1)
        if len(places) > 2 * length:  # many codes may be equally far
            places = places[np.argpartition(distances, 2 * length)[: 2 * length]]
        return np.asarray(places, np.int64)

    def _places_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return rows + self._to_place.take(rows)

    def _append(self, codes: NDArray[np.uint8]) -> None:
        size = len(self) + len(codes)
        if size > len(self.to_row):
            zeros = mmap.mmap(-1, 16 * size, flags=mmap.MAP_PRIVATE)  # room for twice the size
            to_row, to_place = np.frombuffer(zeros, np.int32).reshape(2, -1)
            to_row[: self._arranged] = self.to_row[: self._arranged]
            to_place[: self._arranged] = self._to_place[: self._arranged]
            self.to_row, self._to_place = to_row, to_place
        self._flat.add(codes)
        self._view_codes()

    def _view_codes(self) -> None:
        if size := self._flat.xb.size():
            self.codes = faiss.rev_swig_ptr(self._flat.xb.data(), size).reshape(-1, self._width)
