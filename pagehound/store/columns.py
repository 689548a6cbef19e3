"""Arrays of fixed-width entries in Redis strings, with no overhead per entry."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pagehound.store.connection import Client
from pagehound.store.transaction import Transaction

# Just under a power of two, so that a chunk and its header fill one of the allocator's sizes.
CHUNK = 4000
_NEAR = 64

# A string that SETRANGE grows is over-allocated up to twice, so a chunk starts at its full size.
_WRITE = r"""
if redis.call('EXISTS', ARGV[first]) == 0 then
  redis.call('SETRANGE', ARGV[first], ARGV[first + 1], '\0')
end
redis.call('SETRANGE', ARGV[first], ARGV[first + 2], ARGV[last])
"""


class Column:
    """Entries that were never written read as zeros."""

    def __init__(self, redis: Client, key: str, dtype: DTypeLike) -> None:
        self._redis = redis
        self._key = key
        self.dtype = np.dtype(dtype)

    def read(self, span: range) -> NDArray[Any]:
        return self.read_many([span])[0]

    def read_many(self, spans: Sequence[range]) -> list[NDArray[Any]]:
        covers = merged(spans)
        pieces = [piece for cover in covers for piece in self._pieces(cover)]
        pipeline = self._redis.pipeline(transaction=False)
        for key, start, size in pieces:
            pipeline.getrange(key, start, start + size - 1)
        replies = zip(pipeline.execute(), pieces, strict=True)
        data = bytearray().join(reply or bytes(size) for reply, (_, _, size) in replies)
        entries = np.frombuffer(data, self.dtype)
        starts, places = [cover.start for cover in covers], [0, *accumulate(map(len, covers))]

        def cut(span: range) -> NDArray[Any]:
            cover = bisect_right(starts, span.start) - 1
            return entries[places[cover] + span.start - starts[cover] :][: len(span)]

        return [cut(span) for span in spans]

    def stage(self, transaction: Transaction, first: int, values: NDArray[Any]) -> None:
        data, at = values.tobytes(), 0
        last_byte = CHUNK * self.dtype.itemsize - 1
        for key, start, size in self._pieces(range(first, first + len(values))):
            transaction.call(_WRITE, key, last_byte, start, data[at : at + size])
            at += size

    def stage_zeros(self, transaction: Transaction, span: range) -> None:
        self.stage(transaction, span.start, np.zeros(len(span), self.dtype))

    def stage_drop(self, transaction: Transaction, length: int) -> None:
        for key, _, _ in self._pieces(range(length)):
            transaction.do("UNLINK", key)

    def expect(self, transaction: Transaction, first: int, values: NDArray[Any]) -> None:
        """Guard entries whose chunks have been written before."""
        data, at = values.tobytes(), 0
        for key, start, size in self._pieces(range(first, first + len(values))):
            transaction.expect("GETRANGE", key, start, start + size - 1, reply=data[at : at + size])
            at += size

    def _pieces(self, span: range) -> Iterator[tuple[str, int, int]]:
        """The key, byte offset and byte count of `span` in each chunk that it touches."""
        width, at = self.dtype.itemsize, span.start
        while at < span.stop:
            chunk, offset = divmod(at, CHUNK)
            count = min(CHUNK - offset, span.stop - at)
            yield f"{self._key}:{chunk}", offset * width, count * width
            at += count


def merged(spans: Iterable[range]) -> list[range]:
    """Ascending spans that cover them all. Those close together are cheaper to fetch as one."""
    covers: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if covers and span.start <= covers[-1].stop + _NEAR:
            covers[-1] = range(covers[-1].start, max(covers[-1].stop, span.stop))
        else:
            covers.append(span)
    return covers


def runs(numbers: Sequence[int] | NDArray[np.integer[Any]]) -> list[range]:
    """Ascending numbers as ranges of consecutive ones."""
    groups = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    return [range(int(group[0]), int(group[-1]) + 1) for group in groups if len(group)]


def batches(span: range, size: int) -> list[range]:
    return [span[at : at + size] for at in range(0, len(span), size)]
