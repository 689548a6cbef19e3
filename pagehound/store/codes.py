"""Embeddings, and a column of binary codes for each, so that their codes are never mixed."""

import secrets
from functools import lru_cache

from pagehound.layout.embedding import Embedding
from pagehound.store.collection import Collection
from pagehound.store.columns import CHUNK, Column
from pagehound.store.connection import Client
from pagehound.store.transaction import Stale, Transaction


@lru_cache(maxsize=32)
def _load(redis: Client, key: str) -> Embedding:
    if data := redis.get(key):
        return Embedding.from_bytes(data)
    raise Stale


class Codes:
    """Raises `Stale` if a refit has dropped the embedding since the record was read."""

    def __init__(self, collection: Collection, name: str, new: Embedding | None = None) -> None:
        self.name = name
        self._collection = collection
        self._key = f"{collection.prefix}embedding:{name}"
        self.embedding = new or _load(collection.redis, self._key)
        width = self.embedding.bits // 8
        self.column = Column(collection.redis, f"{collection.prefix}codes:{name}", ("u1", width))

    @classmethod
    def in_use(cls, collection: Collection) -> list["Codes"]:
        """Those that a new or erased page must be written to."""
        names = (collection.record.embedding, collection.record.next_embedding)
        return [cls(collection, name) for name in names if name]

    @classmethod
    def stage_new(
        cls, transaction: Transaction, collection: Collection, embedding: Embedding
    ) -> "Codes":
        codes = cls(collection, secrets.token_hex(4), embedding)
        transaction.do("SET", codes._key, embedding.to_bytes())
        return codes

    def stage_drop(self, transaction: Transaction) -> None:
        transaction.do("UNLINK", self._key)
        (rows,) = self._collection.counters("rows")
        # Pages that arrive before the commit may have opened a further chunk or two.
        self.column.stage_drop(transaction, rows + 4 * CHUNK)
