"""One collection's keys: its record and its counters."""

import re
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, TypeVar

import msgspec

from pagehound.errors import NotFound, Unavailable
from pagehound.jobs.types import Drop, Job
from pagehound.records import CollectionRecord
from pagehound.store.change_log import ChangeLog, Position
from pagehound.store.columns import batches
from pagehound.store.connection import Client
from pagehound.store.formats import MIGRATION
from pagehound.store.journal import postpone_during_backup, script
from pagehound.store.store import COLLECTIONS, GENERATION, Store, key_prefix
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
    "background",  # pending documents that a change of settings has reopened
    "example_changes",  # grows whenever the set of examples changes
    "example_readings",  # grows whenever the text of an example changes
    "erasures",
    "to_reprocess",  # documents that a change of settings has yet to reach
    "examples_read_to",  # the last document that its first pass, over the examples, has reached
    "reprocessed_to",  # the last document that its second pass has reached
    "renamed_to",  # the last document that a label's renaming has reached
]

_DROPPING = "ph:jobs:dropping"
"""The ids of deleted collections whose keys or blobs are not yet cleared."""

_KEY = re.compile(rb"ph:\{([0-9a-f]+)\}:")
_OPEN = """
local id = ARGV[1] ~= '' and ARGV[1] or redis.call('HGET', KEYS[1], ARGV[2])
if not id then return false end
local prefix = 'ph:{' .. id .. '}:'
local newest = redis.call('XREVRANGE', prefix .. 'changes', '+', '-', 'COUNT', 1)[1]
return {id, redis.call('EXISTS', KEYS[3]), redis.call('GET', KEYS[2]),
        newest and newest[1] or '0-0', unpack(redis.call('HGETALL', prefix .. 'state'))}
"""
_OPEN_KEYS = [COLLECTIONS, GENERATION, MIGRATION]
_ALLOCATE = """
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
return {redis.call('HINCRBY', KEYS[1], 'last_document', ARGV[1]),
        redis.call('HINCRBY', KEYS[1], 'rows', ARGV[2])}
"""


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
        self,
        store: Store,
        collection_id: str = "",
        *,
        name: str = "",
        migrating: bool = False,
        fetched: list[Any] | None = None,
    ) -> None:
        self._migrating = migrating
        self.store = store
        self.redis = store.redis
        self.id, self._name = collection_id, name
        self._take(fetched or self._fetch())

    def reload(self) -> None:
        self._take(self._fetch())

    def _fetch(self) -> Any:
        return self.redis.register_script(_OPEN)(_OPEN_KEYS, [self.id, self._name])

    def _take(self, reply: list[Any] | None) -> None:
        if reply is None:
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
        self.id, self.position = collection_id.decode(), Position.parse(newest)
        self.prefix = key_prefix(self.id)
        self._state = self.prefix + "state"
        self.log = ChangeLog(self.redis, self.prefix)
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

    def enqueue(self, transaction: Transaction, job: Job, *, at: float | None = None) -> None:
        self.store.ledger.enqueue(transaction, job, at=at)

    def stage_removal(self, transaction: Transaction) -> None:
        """Once this commits nothing can be written to it, and the `Drop` job clears the rest."""
        self.store.stage_name(transaction, self.record.name, None)
        transaction.do("DEL", self._state, self.prefix + "record")
        transaction.do("HSET", _DROPPING, self.id, "")
        self.enqueue(transaction, Drop())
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


def open_collections(store: Store, collection_ids: Iterable[str]) -> list[Collection]:
    """Those that still exist, in few round trips."""
    wanted, found = list(collection_ids), []
    fetch = store.redis.register_script(_OPEN)
    for batch in batches(range(len(wanted)), 200):
        pipeline = store.redis.pipeline(transaction=False)
        for at in batch:
            fetch(_OPEN_KEYS, [wanted[at], ""], pipeline)
        for reply in pipeline.execute():
            with suppress(NotFound):
                found.append(Collection(store, fetched=reply))
    return found


def all_collections(store: Store) -> list[Collection]:
    return open_collections(store, store.collection_ids().values())


def counters_of(store: Store, ids: Iterable[str], *names: Counter) -> list[list[int]]:
    """Of many collections in one round trip, without loading their records."""
    pipeline = store.redis.pipeline(transaction=False)
    for collection_id in ids:
        pipeline.hmget(key_prefix(collection_id) + "state", names)
    return [[int(value or 0) for value in values] for values in pipeline.execute()]


def stage_record(transaction: Transaction, record: CollectionRecord) -> None:
    prefix = key_prefix(record.id)
    transaction.do("SET", prefix + "record", msgspec.msgpack.encode(record))
    transaction.do("HSET", prefix + "state", "revision", secrets.token_hex(8))


def drop_remains(store: Store, job: Drop) -> None:
    """Erase the keys and blobs of the collections that have been removed."""
    removed = {found.decode() for found in store.redis.hkeys(_DROPPING)}
    if job != Drop():  # A job that was migrated from format 1 names its collection.
        removed.add(job.collection)
    if not removed:
        return
    # Either way Redis goes through all its keys, but for one collection it sends only those.
    pattern = key_prefix("*" if len(removed) > 1 else min(removed)) + "*"
    cursor = None
    while cursor != 0:
        cursor, keys = store.redis.scan(cursor or 0, pattern, count=2000)
        removal = Transaction(store.redis)
        removal.frees_memory = True
        for key in keys:
            if collection_of_key(key) in removed:
                removal.do("UNLINK", key)
        removal.commit()
    postpone_during_backup(store.redis)
    for batch in batches(range(len(ids := sorted(removed))), 200):
        cleared = Transaction(store.redis)
        for at in batch:
            store.blobs.delete_folder(ids[at])
            cleared.do("HDEL", _DROPPING, ids[at])
        store.stage_compaction(cleared)
        cleared.commit()
