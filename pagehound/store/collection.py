"""One collection's keys: its record and its counters."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, TypeVar

import msgspec

from pagehound.errors import NotFound, Unavailable
from pagehound.jobs.types import Job
from pagehound.records import CollectionRecord
from pagehound.store.change_log import ChangeLog, Position
from pagehound.store.columns import batches
from pagehound.store.connection import Client
from pagehound.store.formats import MIGRATION
from pagehound.store.journal import run_script, script, script_keys
from pagehound.store.slots import SHARED, home_of, key_prefix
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
    "background",  # pending documents that a change of settings has reopened
    "example_changes",  # grows whenever the set of examples changes
    "example_readings",  # grows whenever the text of an example changes
    "erasures",
    "to_reprocess",  # documents that a change of settings has yet to reach
    "examples_read_to",  # the last document that its first pass, over the examples, has reached
    "reprocessed_to",  # the last document that its second pass has reached
    "renamed_to",  # the last document that a label's renaming has reached
]

_LOOK_UP = f"""
return {{redis.call('HGET', '{COLLECTIONS}', ARGV[1]), redis.call('EXISTS', '{MIGRATION}'),
        redis.call('GET', '{GENERATION}')}}
"""
_READ = """
local newest = redis.call('XREVRANGE', ARGV[1] .. 'changes', '+', '-', 'COUNT', 1)[1]
return {newest and newest[1] or '0-0', unpack(redis.call('HGETALL', ARGV[1] .. 'state'))}
"""
_ALLOCATE = script("""
if redis.call('EXISTS', ARGV[1]) == 0 then return false end
return {redis.call('HINCRBY', ARGV[1], 'last_document', ARGV[2]),
        redis.call('HINCRBY', ARGV[1], 'rows', ARGV[3])}
""")


def collection_of_key(key: bytes) -> str | None:
    return None if (home := home_of(key)) == SHARED else home


def _fetch(redis: Client, ids: Iterable[str], name: str = "") -> list[Any]:
    """What the shared keys say, with the id that has `name`, and then each collection's state."""
    pipeline = redis.pipeline(transaction=False)
    pipeline.execute_command("EVAL", _LOOK_UP, *script_keys(redis, SHARED), name)
    for one in ids:
        pipeline.execute_command("EVAL", _READ, *script_keys(redis, one), key_prefix(one))
    return list(pipeline.execute())


def _fetch_named(store: Store, name: str) -> tuple[str, list[Any]]:
    """The id that the name had last time is tried in the same round trip."""
    known = store.last_ids.get(name)
    fetched = _fetch(store.redis, [known] if known else [], name)
    if (found := fetched[0][0]) is None:
        store.last_ids.pop(name, None)
        raise NotFound(f"There is no collection `{name}`. Create it: PUT /v1/collections/{name}")
    store.last_ids[name] = collection_id = found.decode()
    return collection_id, fetched if collection_id == known else _fetch(
        store.redis, [collection_id]
    )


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
        self.store = store
        self.redis = store.redis
        if not collection_id:
            collection_id, fetched = _fetch_named(store, name)
        (_, in_migration, self.generation), state = fetched or _fetch(self.redis, [collection_id])
        if in_migration and not migrating:
            raise Unavailable("The store is being migrated to a new format. Try again shortly.")
        self.id, self.prefix = collection_id, key_prefix(collection_id)
        self._state = self.prefix + "state"
        self.log = ChangeLog(self.redis, self.prefix)
        self._take(state)

    def reload(self) -> None:
        self._take(run_script(self.redis, _READ, self.id, self.prefix))

    def _take(self, reply: list[Any]) -> None:
        newest, *fields = reply
        self._fields = dict(zip(fields[::2], fields[1::2], strict=True))
        if (revision := self._fields.get(b"revision")) is None:
            raise NotFound("The collection has been deleted.")
        self.position = Position.parse(newest)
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
        reply = run_script(self.redis, _ALLOCATE, self.id, self._state, documents, rows)
        if reply is None:
            raise NotFound("The collection has been deleted.")
        return range(reply[0] - documents + 1, reply[0] + 1), range(reply[1] - rows, reply[1])


def open_collections(store: Store, collection_ids: Iterable[str]) -> list[Collection]:
    """Those that still exist, in few round trips."""
    wanted, found = list(collection_ids), []
    for batch in batches(range(len(wanted)), 200):
        shared, *states = _fetch(store.redis, (wanted[at] for at in batch))
        for at, state in zip(batch, states, strict=True):
            with suppress(NotFound):
                found.append(Collection(store, wanted[at], fetched=[shared, state]))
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
