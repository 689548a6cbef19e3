"""The format of the packs that hold pages' words, boxes and lattices.

A pack is a little-endian uint32 offset for each of its rows and one for its end, and then the
pages' records. A row without text has no bytes.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from pagehound.store.blobs import Blobs
from pagehound.store.packs import PackFormat

PACK_ROWS = 1024

_TABLE_BYTES = 4 * (PACK_ROWS + 1)
_TABLES_KEPT = 8192
_REMOTE_PAGES_KEPT = 8192


def _join(records: Sequence[bytes]) -> bytes:
    offsets = np.array([*accumulate(map(len, records), initial=_TABLE_BYTES)], "<u4")
    return b"".join([offsets.tobytes(), *records])


def _split(pack: bytes) -> list[bytes]:
    offsets = np.frombuffer(pack, "<u4", PACK_ROWS + 1).tolist()
    return [pack[start:stop] for start, stop in pairwise(offsets)]


@lru_cache(maxsize=_TABLES_KEPT)
def _offsets(blobs: Blobs, name: str) -> NDArray[np.uint32]:
    return np.frombuffer(blobs.read(name, range(_TABLE_BYTES)), "<u4")


def _fetch(blobs: Blobs, name: str, place: int) -> bytes:
    span = range(*_offsets(blobs, name)[place : place + 2].tolist())
    return blobs.read(name, span) if span else b""


_fetch_remote = lru_cache(maxsize=_REMOTE_PAGES_KEPT)(_fetch)


def _read_one(blobs: Blobs, name: str, place: int) -> bytes:
    return (_fetch_remote if blobs.is_remote else _fetch)(blobs, name, place)


def forget_fetched_pages() -> None:
    """None of them is served once it is deleted. This takes them out of memory too."""
    _fetch_remote.cache_clear()


FORMAT = PackFormat("text-packs", "words:pages", PACK_ROWS, _join, _split, _read_one)
