"""Full descriptors, as float16: new ones in Redis, the rest in packs among the blobs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pagehound.layout.descriptor import SIZE
from pagehound.store.blobs import Blobs
from pagehound.store.collection import Collection
from pagehound.store.packs import PackFormat, Packs
from pagehound.store.transaction import Transaction

PACK_ROWS = 512

_ROW_BYTES = SIZE * 2
_NONE = bytes(_ROW_BYTES)


def _join(values: Sequence[bytes]) -> bytes:
    return b"".join(value or _NONE for value in values)


def _split(pack: bytes) -> list[bytes]:
    values = (pack[at : at + _ROW_BYTES] for at in range(0, len(pack), _ROW_BYTES))
    return [b"" if value == _NONE else value for value in values]


def _read_one(blobs: Blobs, name: str, place: int) -> bytes:
    return blobs.read(name, range(place * _ROW_BYTES, (place + 1) * _ROW_BYTES))


_FORMAT = PackFormat("packs", "loose-descriptors", PACK_ROWS, _join, _split, _read_one)


class Descriptors:
    """A row without a descriptor reads as zeros, which no page gives."""

    def __init__(self, collection: Collection) -> None:
        self.packs = Packs(collection, _FORMAT)

    def stage(self, transaction: Transaction, row: int, descriptor: NDArray[np.float32]) -> None:
        self.packs.stage(transaction, row, descriptor.astype("<f2").tobytes())

    def stage_erasure(self, transaction: Transaction, rows: range) -> None:
        self.packs.stage_erasure(transaction, rows)

    def need_packing(self) -> bool:
        return self.packs.loose_count() > 1.5 * PACK_ROWS

    def read(self, rows: Sequence[int]) -> NDArray[np.float32]:
        """Shape (len(rows), SIZE)."""
        stored = np.frombuffer(_join(self.packs.read(rows)), "<f2")
        return stored.reshape(-1, SIZE).astype(np.float32)

    def pack(self) -> None:
        list(self.packs.pack(but_newest=True))
