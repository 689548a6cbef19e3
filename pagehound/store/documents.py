"""Document records, with the counters and indexes that follow from them."""

import hashlib
import math
import struct
from collections.abc import Iterable, Sequence
from enum import IntFlag

import msgspec
import numpy as np
from numpy.typing import NDArray

from pagehound.errors import NotFound
from pagehound.metadata import Range, sortable_entries
from pagehound.records import ChangeType, DocumentRecord, Status
from pagehound.store.collection import Collection, Counter
from pagehound.store.columns import Column
from pagehound.store.labels import Labels
from pagehound.store.transaction import Transaction

SUMMARY = np.dtype(
    [
        ("flags", "<u2"),
        ("created_at", "<u4"),
        ("updated_at", "<u4"),
        ("label", "<u8"),
        ("labelled_at", "<u4"),
    ]
)
"""What filters need of each document; front ends keep it in memory. `label` is a `label_code`."""

SHORT_EXAMPLE_PAGES = 10
"""Later uploads wait for an example of up to this many pages, so that it counts for them."""

_ENTRIES_A_COMMAND = 5000
_decode = msgspec.msgpack.Decoder(DocumentRecord).decode


class Flag(IntFlag):
    QUEUED = 1
    PROCESSING = 2
    READY = 4
    FAILED = 8
    REVIEW = 16
    LABELLED = 32
    TEACHES = 64
    STACK = 128

    @classmethod
    def of_status(cls, status: Status) -> "Flag":
        return cls[status.upper()]


def label_code(label: str | None) -> int:
    if label is None:
        return 0
    return int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest())


def identity(external_id: str | None, sha256: bytes) -> bytes:
    """15 bytes, so that with its header it fills a 24-byte allocation."""
    digest = sha256 if external_id is None else hashlib.blake2b(external_id.encode()).digest()
    return digest[:15]


def original_name(collection_id: str, number: int) -> str:
    return f"{collection_id}/originals/{number // 1000}/{number}"


class Documents:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._redis = collection.redis
        self._records = collection.prefix + "documents"
        self._identities = collection.prefix + "identities"
        self._metadata = collection.prefix + "metadata"
        self._coming_examples = collection.prefix + "coming-examples"
        self.summaries = Column(self._redis, collection.prefix + "catalogue", SUMMARY)

    def id(self, number: int) -> str:
        return f"{self._collection.id}-{number}{self._collection.record.id_suffix(number)}"

    def number(self, document_id: str) -> int:
        """0, which no document has, for an id that is not of this collection."""
        digits = document_id.partition("-")[2].partition("_")[0]
        number = int(digits) if digits.isdecimal() and len(digits) < 11 else 0
        return number if self.id(number) == document_id else 0

    def get(self, number: int, transaction: Transaction | None = None) -> DocumentRecord:
        if found := self.find([number], transaction):
            return found[number]
        raise NotFound(f"The collection `{self._collection.record.name}` has no such document.")

    def find(
        self, numbers: Iterable[int], transaction: Transaction | None = None
    ) -> dict[int, DocumentRecord]:
        """Those that exist, in the order asked. A `transaction` is made to depend on them."""
        wanted = list(dict.fromkeys(numbers))
        replies = self._redis.hmget(self._records, wanted) if wanted else []
        found = {number: data for number, data in zip(wanted, replies, strict=True) if data}
        if transaction:
            for number, data in found.items():
                transaction.expect("HGET", self._records, number, reply=data)
        return {number: _decode(data) for number, data in found.items()}

    def with_parts(
        self, numbers: Iterable[int], transaction: Transaction | None = None
    ) -> dict[int, DocumentRecord]:
        """Those that exist, and then the parts of the stacks among them."""
        named = self.find(numbers, transaction)
        return named | self.find((n for one in named.values() for n in one.parts), transaction)

    def expect_present(self, transaction: Transaction, numbers: Iterable[int]) -> set[int]:
        """Those that exist. `transaction` depends on that alone, and not on what they say."""
        present = set(self.find(numbers))
        for number in present:
            transaction.expect("HEXISTS", self._records, number, reply=1)
        return present

    def identify(
        self, identities: Sequence[bytes], transaction: Transaction | None = None
    ) -> list[DocumentRecord | None]:
        numbers = self._redis.hmget(self._identities, identities) if identities else []
        if transaction:
            for key, number in zip(identities, numbers, strict=True):
                transaction.expect("HGET", self._identities, key, reply=number)
        found = self.find((int(number) for number in numbers if number), transaction)
        return [found.get(int(number or 0)) for number in numbers]

    def with_metadata(self, ranges: Sequence[Range]) -> NDArray[np.uint32]:
        """In many short commands, since Redis serves nobody else during one."""
        numbers, left = [], [(b"[" + low, b"[" + high + b"\xff" * 4) for low, high in ranges]
        while left:
            pipeline = self._redis.pipeline(transaction=False)
            for low, high in left:
                pipeline.zrangebylex(self._metadata, low, high, 0, _ENTRIES_A_COMMAND)
            replies = pipeline.execute()
            numbers.append(b"".join([entry[-4:] for found in replies for entry in found]))
            left = [
                (b"(" + found[-1], high)
                for found, (_, high) in zip(replies, left, strict=True)
                if len(found) == _ENTRIES_A_COMMAND
            ]
        return np.frombuffer(b"".join(numbers), ">u4")

    def first_coming_example(self) -> float:
        """The earliest upload with a short example that is still being processed, or infinity."""
        first = self._redis.zrange(self._coming_examples, 0, 0, withscores=True)
        return float(first[0][1]) if first else math.inf

    def stage(
        self, transaction: Transaction, old: DocumentRecord | None, new: DocumentRecord | None
    ) -> None:
        """Create, change or remove a document. `transaction` must depend on `old`.

        Only `Lifecycle` and migrations call this.
        """
        either = new or old
        if either is None or old == new:
            return
        number, key = either.number, identity(either.external_id, either.sha256)
        if new:
            transaction.do("HSET", self._records, number, msgspec.msgpack.encode(new))
        else:
            transaction.do("HDEL", self._records, number)
        if either.parent is None and old is None:
            transaction.do("HSET", self._identities, key, number)
        if either.parent is None and new is None:
            transaction.do("HDEL", self._identities, key)
        self.summaries.stage(transaction, number, np.array([summarise(new)], SUMMARY))
        change: ChangeType = "updated" if old and new else "created" if new else "deleted"
        self._collection.log.stage(transaction, "documents", range(number, number + 1), change)
        before, after = _counts(old), _counts(new)
        for name in before | after:
            self._collection.stage_count(
                transaction, name, after.get(name, 0) - before.get(name, 0)
            )
        self._stage_examples(transaction, number, old, new)
        self._stage_metadata(transaction, number, old, new)

    def _stage_examples(
        self,
        transaction: Transaction,
        number: int,
        old: DocumentRecord | None,
        new: DocumentRecord | None,
    ) -> None:
        Labels(self._collection).stage(transaction, old, new)
        labels = [(d.label, d.labelled_at) if d and d.teaches else None for d in (old, new)]
        self._collection.stage_count(transaction, "example_changes", int(labels[0] != labels[1]))
        was_coming, is_coming = (bool(d and _is_coming_example(d)) for d in (old, new))
        if is_coming and not was_coming:
            transaction.do("ZADD", self._coming_examples, (new and new.original) or 0, number)
        if was_coming and not is_coming:
            transaction.do("ZREM", self._coming_examples, number)

    def _stage_metadata(
        self,
        transaction: Transaction,
        number: int,
        old: DocumentRecord | None,
        new: DocumentRecord | None,
    ) -> None:
        before, after = (sortable_entries(d.metadata) if d else set() for d in (old, new))
        suffix = struct.pack(">I", number)
        for entry in before - after:
            transaction.do("ZREM", self._metadata, entry + suffix)
        for entry in after - before:
            transaction.do("ZADD", self._metadata, 0, entry + suffix)


def _is_coming_example(document: DocumentRecord) -> bool:
    is_short = document.page_count <= SHORT_EXAMPLE_PAGES
    return document.is_example and document.pending and is_short and not document.background


def summarise(document: DocumentRecord | None) -> tuple[int, int, int, int, int]:
    if document is None:
        return 0, 0, 0, 0, 0
    flags = (
        Flag.of_status(document.status)
        | Flag.REVIEW * (document.review is not None)
        | Flag.LABELLED * (document.label is not None)
        | Flag.TEACHES * document.teaches
        | Flag.STACK * bool(document.parts)
    )
    label = label_code(document.sorted_as)
    return flags, document.created_at, document.updated_at, label, document.labelled_at


def _counts(document: DocumentRecord | None) -> dict[Counter, int]:
    """A stack is no document of its own: its parts count."""
    if document is None or document.parts:
        return {}
    return {
        "documents": 1,
        "pages": document.page_count,
        "pending": int(document.pending),
        "background": int(document.pending and document.background),
        "failed": int(document.status == "failed"),
        "review": int(document.review is not None),
    }
