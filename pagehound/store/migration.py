"""Bringing a store of format 1 up to format 2, in place.

The store is stamped with the new format first, so that an older Pagehound refuses it from then on.
Until the migration ends, no collection can be opened. Each step commits together with a note of
how far it has come, so a migration that is killed goes on at the next start.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from redis.exceptions import LockError, NoPermissionError

from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.documents import Documents, Flag
from pagehound.store.formats import (
    FORMAT_KEY,
    FORMAT_VERSION,
    MIGRATION,
    MIGRATION_LOCK,
    stored_format,
)
from pagehound.store.jobs import QUEUES, Job
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction, transact

log = logging.getLogger(__name__)

_LOCK_SECONDS = 10
_REPORT_SECONDS = 5
_AT_ONCE = 200


def open_store(store: Store) -> None:
    """Check the store, and return once it has the current format."""
    store.check()
    if stored_format(store.redis) < FORMAT_VERSION:
        transact(store.redis, partial(_stage_stamp, store))
    finish_migration(store)


def stage_beginning(transaction: Transaction) -> None:
    transaction.do("HSET", MIGRATION, "from", 1)


def _stage_stamp(store: Store, transaction: Transaction) -> None:
    if (found := stored_format(store.redis)) < FORMAT_VERSION:
        transaction.expect("GET", FORMAT_KEY, reply=found)
        transaction.do("SET", FORMAT_KEY, FORMAT_VERSION)
        stage_beginning(transaction)


def finish_migration(store: Store) -> None:
    """Of the processes that start together, one migrates and the others wait for it."""
    while store.redis.exists(MIGRATION):
        lock = store.redis.lock(MIGRATION_LOCK, timeout=_LOCK_SECONDS, blocking_timeout=0.5)
        with suppress(LockError), lock:
            reported = 0.0
            for progress in _steps(store):
                lock.reacquire()
                if time.monotonic() - reported > _REPORT_SECONDS:
                    log.warning("Migrating the store to format %d: %s", FORMAT_VERSION, progress)
                    reported = time.monotonic()


def _steps(store: Store) -> Iterator[str]:
    if not store.redis.exists(MIGRATION):
        return
    collection_ids = store.collection_ids().values()
    for place, collection_id in enumerate(collection_ids, 1):
        collection = Collection(store, collection_id, migrating=True)
        (last,) = collection.counters("last_document")
        done = int(store.redis.hget(MIGRATION, collection_id) or 0)
        for numbers in batches(range(done + 1, last + 1), _AT_ONCE):
            collection.transact(partial(_stage_documents, collection, numbers))
            yield f"collection {place} of {len(collection_ids)}, document {numbers[-1]} of {last}"
    for queue in QUEUES:
        while transact(store.redis, partial(_stage_jobs, store, f"ph:due:{queue}")):
            yield "the jobs that are owed"
    _drop_queues(store)
    transact(store.redis, lambda transaction: transaction.do("DEL", MIGRATION, "ph:attempts"))


def _stage_documents(collection: Collection, numbers: range, transaction: Transaction) -> None:
    documents = Documents(collection)
    flags = documents.summaries.read(numbers)["flags"]
    stacks = numbers.start + np.flatnonzero(flags & Flag.STACK.value)
    for stack in documents.find(stacks.tolist()).values():
        # Format 1 may have left content of a deleted part in the original.
        if stack.incomplete:
            collection.stage_job(transaction, "redact", stack.number)
    transaction.do("HSET", MIGRATION, collection.id, numbers[-1])


def _stage_jobs(store: Store, old_ledger: str, transaction: Transaction) -> bool:
    entries = store.redis.zrange(old_ledger, 0, _AT_ONCE, withscores=True)
    for key, at in entries:
        transaction.do("ZREM", old_ledger, key)
        if (job := Job.parse(key.decode())).name != "find-unredacted":
            store.ledger.enqueue(transaction, job, at=at)
    return bool(entries)


def _drop_queues(store: Store) -> None:
    """Format 1 carried jobs to workers in queues of their own, which held nothing else."""
    with suppress(NoPermissionError):
        for key in store.redis.scan_iter("pagehound-*", count=2000):
            if key.startswith(tuple(f"pagehound-{queue}:".encode() for queue in QUEUES)):
                store.redis.unlink(key)
