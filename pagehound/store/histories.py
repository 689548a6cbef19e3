"""Documents' histories. The latest few entries are in the record, which most never outgrow."""

import msgspec
from msgspec.structs import replace

from pagehound.records import DocumentRecord, HistoryEntry
from pagehound.store.collection import Collection
from pagehound.store.transaction import Transaction

_BYTES_IN_RECORD = 256

_decode = msgspec.msgpack.Decoder(list[HistoryEntry]).decode
_decode_outline = msgspec.msgpack.Decoder(tuple[int, list[HistoryEntry]]).decode


class Histories:
    def __init__(self, collection: Collection) -> None:
        self._redis = collection.redis
        self._chunks = collection.prefix + "history"
        self._outlines = collection.prefix + "deleted"

    def of(self, document: DocumentRecord) -> list[HistoryEntry]:
        fields = _fields(document)
        chunks = self._redis.hmget(self._chunks, fields) if fields else []
        return [entry for chunk in chunks if chunk for entry in _decode(chunk)] + [
            *document.history
        ]

    def of_deleted(self, number: int) -> tuple[int, list[HistoryEntry]] | None:
        """When the document was created, and who did what to it."""
        data = self._redis.hget(self._outlines, number)
        return _decode_outline(data) if data else None

    def stage_overflow(self, transaction: Transaction, document: DocumentRecord) -> DocumentRecord:
        """Returns the document as it must be stored."""
        if len(chunk := msgspec.msgpack.encode(document.history)) <= _BYTES_IN_RECORD:
            return document
        transaction.do("HSET", self._chunks, f"{document.number}:{document.history_chunks}", chunk)
        return replace(document, history=(), history_chunks=document.history_chunks + 1)

    def stage_erasure(self, transaction: Transaction, document: DocumentRecord) -> None:
        """Keep who did what and when, and none of the values."""
        outline = [replace(entry, changes={}) for entry in self.of(document)]
        data = msgspec.msgpack.encode((document.created_at, outline))
        transaction.do("HSET", self._outlines, document.number, data)
        for field in _fields(document):
            transaction.do("HDEL", self._chunks, field)


def _fields(document: DocumentRecord) -> list[str]:
    return [f"{document.number}:{chunk}" for chunk in range(document.history_chunks)]
