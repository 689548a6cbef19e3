"""The inverted index of some pages: from each term to the places that hold it."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pagehound.threads import usable_cores
from pagehound.words.packing.terms import PageTerms
from pagehound.words.search.array_file import Buffer, read_arrays, write_arrays
from pagehound.words.search.inversion import invert
from pagehound.words.search.segment_format import NUMBER_BITS, SIGNATURE, TYPES, SegmentArrays
from pagehound.words.search.segment_view import locate

SEGMENT_ENTRIES = 1 << NUMBER_BITS
"""The most tokens and rival readings that a segment holds, so that a posting fits in 32 bits."""

_MOST_BUILDERS = 3
"""Threads. No more could be kept busy by the one that fetches pages."""


class Segment:
    """Never changed once built."""

    def __init__(self, arrays: SegmentArrays) -> None:
        self.arrays, self.rows = arrays, arrays.rows
        self.location = locate(arrays)

    @classmethod
    def of(cls, pages: Sequence[tuple[int, PageTerms]]) -> Self:
        """`pages` come by row."""
        return cls(invert(pages))

    @classmethod
    def from_buffer(cls, buffer: Buffer) -> Self:
        """Uses the buffer where it lies, and reads only its header.

        Raises ValueError if it is no segment or has the wrong length. Searches trust the rest, so
        a caller must check a file that may be damaged against a checksum.
        """
        return cls(SegmentArrays(*read_arrays(SIGNATURE, TYPES, buffer)))

    def to_bytes(self) -> bytes:
        return write_arrays(SIGNATURE, TYPES, self.arrays)

    def __len__(self) -> int:
        return len(self.arrays.postings)

    @cached_property
    def alphabet(self) -> frozenset[str]:
        return frozenset(self.arrays.alphabet.tobytes().decode())


class Scope(NamedTuple):
    """A segment, and which of its pages count."""

    segment: Segment
    pages: NDArray[np.bool_]


def build_segments(pages: Iterable[tuple[int, PageTerms]]) -> list[Scope]:
    """`pages` come by row. Full segments are built while the next pages are fetched."""
    with ThreadPoolExecutor(min(usable_cores(), _MOST_BUILDERS)) as pool:
        segments = list(pool.map(Segment.of, batches(pages)))
    return [Scope(segment, np.ones(len(segment.rows), np.bool_)) for segment in segments]


def batches(pages: Iterable[tuple[int, PageTerms]]) -> Iterator[list[tuple[int, PageTerms]]]:
    """As many pages at a time as fit in a segment."""
    batch, size = list[tuple[int, PageTerms]](), 0
    for page in pages:
        if batch and size + len(page[1].marks) > SEGMENT_ENTRIES:
            yield batch
            batch, size = [], 0
        batch.append(page)
        size += len(page[1].marks)
    if batch:
        yield batch
