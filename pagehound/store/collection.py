"""One collection's keys: its record, its counters and its log of changes."""

import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

import msgspec

from pagehound.errors import NotFound, Unavailable
from pagehound.store.connection import Client
from pagehound.store.formats import MIGRATION
from pagehound.store.jobs import Job
from pagehound.store.journal import postpone_during_backup, script
from pagehound.store.records import CollectionRecord
from pagehound.store.store import COLLECTIONS, GENERATION, Store
from pagehound.store.transaction import Transaction, transact

T = TypeVar("T")

Counter = Literal[
    "documents",
    "pages",
    "words",
    "pending",
    "failed",
    "review",
    "hardly_read",
    "described",  # pages ever described, which decides when to refit
    "last_document",
    "rows",
    "lessons",  # changes whenever the set of examples does
    "rereadings",  # changes whenever the text of an example does
    "erasures",
    "revising",  # documents that a change of settings has yet to reach
    "revised_to",
]
Table = Literal["documents", "owners"]

_LOG_LENGTH = 10_000
_KEY = re.compile(rb"ph:\{([0-9a-f]+)\}:")
_OPEN = """
local id = ARGV[1] ~= '' and ARGV[1] or redis.call('HGET', KEYS[1], ARGV[2])
if not id then return false end
local prefix = 'ph:{' .. id .. '}:'
local newest = redis.call('XREVRANGE', prefix .. 'log', '+', '-', 'COUNT', 1)[1]
return {id, redis.call('EXISTS', KEYS[3]), redis.call('GET', KEYS[2]),
        newest and newest[1] or '0-0', unpack(redis.call('HGETALL', prefix .. 'state'))}
"""
_ALLOCATE = """
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
return {redis.call('HINCRBY', KEYS[1], 'last_document', ARGV[1]),
        redis.call('HINCRBY', KEYS[1], 'rows', ARGV[2])}
"""


class Changes(NamedTuple):
    position: int
    spans: list[tuple[str, range]] | None
    """The parts of tables that changed, or None if the log no longer reaches back that far."""


def key_prefix(collection_id: str) -> str:
    return f"ph:{{{collection_id}}}:"


def collection_of_key(key: bytes) -> str | None:
    found = _KEY.match(key)
    return found[1].decode() if found else None


@lru_cache(maxsize=256)
def _load_record(redis: Client, prefix: str, revision: bytes) -> CollectionRecord:
    """The record of that revision or, in a race, a later one, which guards then catch."""
    if data := redis.get(prefix + "record"):
        return msgspec.msgpack.decode(data, type=CollectionRecord)
    raise NotFound("The collection has been deleted.")


class Collection:
    """A handle for one request or job; not to be shared between threads.

    Its record, counters and place in the log are those of one instant, and cost one round trip.
    `reload` brings them up to date, as does the start of every transaction.
    """

    def __init__(
        self, store: Store, collection_id: str = "", *, name: str = "", migrating: bool = False
    ) -> None:
        self._migrating = migrating
        self.store = store
        self.redis = store.redis
        self.id, self._name = collection_id, name
        self.reload()

    def reload(self) -> None:
        fetch = self.redis.register_script(_OPEN)
        if (reply := fetch([COLLECTIONS, GENERATION, MIGRATION], [self.id, self._name])) is None:
            name = self._name
            raise NotFound(
                f"There is no collection `{name}`. Create it: PUT /v1/collections/{name}"
            )
        collection_id, in_migration, self.generation, newest, *fields = reply
        if in_migration and not self._migrating:
            raise Unavailable("The store is being migrated to a new format. Try again shortly.")
        self._fields = dict(zip(fields[::2], fields[1::2], strict=True))
        if (revision := self._fields.get(b"revision")) is None:
            raise NotFound("The collection has been deleted.")
        self.id, self._position = collection_id.decode(), int(newest[2:])
        self.prefix = key_prefix(self.id)
        self._state = self.prefix + "state"
        self.record = _load_record(self.redis, self.prefix, revision)

    def guard(self, transaction: Transaction) -> None:
        """Commit only while the collection exists, with the record that it has now."""
        self.reload()
        transaction.expect("HGET", self._state, "revision", reply=self._fields[b"revision"])

    def transact(self, attempt: Callable[[Transaction], T]) -> T:
        def guarded(transaction: Transaction) -> T:
            self.guard(transaction)
            return attempt(transaction)

        return transact(self.redis, guarded)

    def stage_job(
        self, transaction: Transaction, name: str, *arguments: int | str, at: float | None = None
    ) -> None:
        self.store.ledger.enqueue(transaction, Job(name, self.id, arguments), at=at)

    def stage_removal(self, transaction: Transaction) -> None:
        """From this on nothing can be written to it, and the `drop` job clears the rest."""
        self.store.stage_name(transaction, self.record.name, None)
        transaction.do("DEL", self._state, self.prefix + "record")
        self.stage_job(transaction, "drop")
        transaction.frees_memory = True

    def counters(self, *names: Counter) -> list[int]:
        return [int(self._fields.get(name.encode(), 0)) for name in names]

    def expect_counter(self, transaction: Transaction, name: Counter) -> None:
        transaction.expect("HGET", self._state, name, reply=self._fields.get(name.encode()))

    def stage_count(self, transaction: Transaction, name: Counter, change: int) -> None:
        if change:
            transaction.do("HINCRBY", self._state, name, change)

    def stage_counter(self, transaction: Transaction, name: Counter, value: int) -> None:
        transaction.do("HSET", self._state, name, value)

    def allocate(self, *, documents: int = 0, rows: int = 0) -> tuple[range, range]:
        """Document numbers, which count from 1, and rows. Neither is ever given out twice."""
        allocate = self.redis.register_script(script(_ALLOCATE))
        reply = allocate([self._state], [documents, rows])
        if reply is None:
            raise NotFound("The collection has been deleted.")
        return range(reply[0] - documents + 1, reply[0] + 1), range(reply[1] - rows, reply[1])

    def stage_change(self, transaction: Transaction, table: Table, span: range) -> None:
        """Tell every cache of `table` to read `span` again. Entries are numbered 0-1, 0-2, ..."""
        entry = (table, f"{span.start} {span.stop}")
        transaction.do("XADD", self.prefix + "log", "MAXLEN", "~", _LOG_LENGTH, "0-*", *entry)

    def changes(self, since: int | None) -> Changes:
        """A later call reaches at least as far, so a cache refreshed later is never behind."""
        log, entries = self.prefix + "log", []
        if since is not None and since < self._position:
            entries = self.redis.xrange(log, f"0-{since + 1}", f"0-{self._position}")
        if since is None or len(entries) < self._position - since:
            self.reload()
            return Changes(self._position, None)
        self._position = max(self._position, since)
        spans = [
            (table.decode(), range(*map(int, ends.split())))
            for _, fields in entries
            for table, ends in fields.items()
        ]
        return Changes(self._position, spans)


def stage_record(transaction: Transaction, record: CollectionRecord) -> None:
    prefix = key_prefix(record.id)
    transaction.do("SET", prefix + "record", msgspec.msgpack.encode(record))
    transaction.do("HSET", prefix + "state", "revision", secrets.token_hex(8))


def drop_remains(store: Store, collection_id: str) -> None:
    """Erase the keys and blobs of a collection that has been removed."""
    cursor = None
    while cursor != 0:
        cursor, keys = store.redis.scan(cursor or 0, key_prefix(collection_id) + "*", count=2000)
        removal = Transaction(store.redis)
        removal.frees_memory = True
        for key in keys:
            removal.do("UNLINK", key)
        removal.commit()
    postpone_during_backup(store.redis)
    store.blobs.delete_folder(collection_id)
    transact(store.redis, store.stage_compaction)
