"""Full descriptors, as float16: new ones in Redis, the rest in packs among the blobs.

A pack is never rewritten in place. Its successor gets a new name, and one transaction points
to it and drops the entries that it took in.
"""

import secrets
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import NotFound
from pagehound.jobs.types import DiscardPack
from pagehound.layout.descriptor import SIZE
from pagehound.store.collection import Collection
from pagehound.store.store import Store, key_prefix
from pagehound.store.transaction import Transaction

PACK_ROWS = 512

_ROW_BYTES = SIZE * 2
_ERASED = b"-"
_WHOLE_PACK_FROM = 32
"""With this many rows wanted from a pack, one read of all of it is the quicker way."""


def pack_name(collection_id: str, pack: int, token: str) -> str:
    return f"{collection_id}/packs/{pack}-{token}"


class Descriptors:
    """A row without a descriptor reads as zeros, which no page gives."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._redis = collection.redis
        self._blobs = collection.store.blobs
        self._loose = collection.prefix + "loose-descriptors"
        self._packs = collection.prefix + "packs"

    def stage(self, transaction: Transaction, row: int, descriptor: NDArray[np.float32]) -> None:
        transaction.do("HSET", self._loose, row, descriptor.astype("<f2").tobytes())

    def stage_erasure(self, transaction: Transaction, rows: range) -> None:
        for row in rows:
            transaction.do("HSET", self._loose, row, _ERASED)

    def need_packing(self) -> bool:
        return bool(self._redis.hlen(self._loose) > 1.5 * PACK_ROWS)

    def read(self, rows: Sequence[int]) -> NDArray[np.float32]:
        """Shape (len(rows), SIZE)."""
        found = np.zeros((len(rows), SIZE), np.float32)
        places = defaultdict(list)
        for place, row in enumerate(rows):
            places[row // PACK_ROWS].append(place)
        for pack, group in places.items():
            found[group] = self._read_in_pack(pack, [int(rows[place]) for place in group])
        return found

    def _read_in_pack(self, pack: int, rows: list[int]) -> NDArray[np.float16]:
        pipeline = self._redis.pipeline().hmget(self._loose, rows).hget(self._packs, pack)
        loose, token = pipeline.execute()
        found = np.zeros((len(rows), SIZE), np.float16)
        packed = [place for place, data in enumerate(loose) if data is None]
        if token and packed:
            name = pack_name(self._collection.id, pack, token.decode())
            try:
                found[packed] = self._read_blob(name, [rows[place] % PACK_ROWS for place in packed])
            except NotFound:
                if self._redis.hget(self._packs, pack) == token:
                    raise
                return self._read_in_pack(pack, rows)
        for place, data in enumerate(loose):
            if data not in (None, _ERASED):
                found[place] = np.frombuffer(data, "<f2")
        return found

    def _read_blob(self, name: str, offsets: list[int]) -> NDArray[np.float16]:
        if len(offsets) >= _WHOLE_PACK_FROM:
            return np.frombuffer(self._blobs.read(name), "<f2").reshape(-1, SIZE)[offsets]
        spans = (range(offset * _ROW_BYTES, (offset + 1) * _ROW_BYTES) for offset in offsets)
        data = b"".join(self._blobs.read(name, span) for span in spans)
        return np.frombuffer(data, "<f2").reshape(-1, SIZE)

    def pack(self) -> None:
        """Move loose entries into their packs, but for the newest, which is still filling."""
        rows = defaultdict(list)
        for row in map(int, self._redis.hkeys(self._loose)):
            rows[row // PACK_ROWS].append(row)
        for pack in sorted(rows):
            if pack != max(rows) or self._redis.hexists(self._packs, pack):
                self._collection.transact(lambda t: self._stage_pack(t, pack, rows[pack]))  # noqa: B023

    def _stage_pack(self, transaction: Transaction, pack: int, rows: list[int]) -> None:
        collection, store = self._collection, self._collection.store
        old = self._redis.hget(self._packs, pack)
        transaction.expect("HGET", self._packs, pack, reply=old)
        for row, data in zip(rows, self._redis.hmget(self._loose, rows), strict=True):
            transaction.expect("HGET", self._loose, row, reply=data)
        content = self._read_in_pack(pack, list(range(pack * PACK_ROWS, (pack + 1) * PACK_ROWS)))
        token, deadline = secrets.token_hex(4), store.orphan_deadline()
        discard = DiscardPack(collection.id, pack, token)
        store.ledger.add(discard, at=deadline)
        self._blobs.put({pack_name(collection.id, pack, token): content.astype("<f2").tobytes()})
        store.ledger.cancel_unbegun(transaction, discard, deadline)
        transaction.do("HSET", self._packs, pack, token)
        transaction.do("HDEL", self._loose, *rows)
        if old:
            collection.enqueue(transaction, DiscardPack(collection.id, pack, old.decode()))


def discard_pack(store: Store, collection_id: str, pack: int, token: str) -> None:
    if store.redis.hget(key_prefix(collection_id) + "packs", pack) != token.encode():
        store.delete_blobs([pack_name(collection_id, pack, token)])
