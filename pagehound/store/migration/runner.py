"""Running the migration from format 1 to format 2.

The store is stamped with the new format first, so that an older Pagehound refuses it from then on.
Until the migration ends, no collection can be opened. Each step commits together with a note of
how far it has come, so a migration that is killed goes on at the next start.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from redis.exceptions import LockError

from pagehound.errors import Busy
from pagehound.jobs.queues import QUEUES
from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.formats import (
    FORMAT_KEY,
    FORMAT_VERSION,
    MIGRATION,
    MIGRATION_LOCK,
    stored_format,
    with_home,
)
from pagehound.store.migration import documents, jobs, text
from pagehound.store.slots import shared_key
from pagehound.store.store import Store
from pagehound.store.text.word_store import WordStore
from pagehound.store.transaction import Transaction, transact

log = logging.getLogger(__name__)

_LOCK_SECONDS = 10
_REPORT_SECONDS = 5
_AT_ONCE = 200
_SHARED_KEYS = (
    b"ph:collections",
    b"ph:delivery-totals",
    b"ph:directory",
    b"ph:due:",
    b"ph:generation",
    b"ph:keys",
    b"ph:lexicon",
    b"ph:attempts",
)
"""How the names of format 1's shared keys begin."""
_REACHED = "migrated_to"
"""In a collection's state, the last document that has been migrated."""


def open_store(store: Store) -> None:
    """Check the store, and return once it has the current format."""
    store.check()
    if stored_format(store.redis) < FORMAT_VERSION:
        transact(store.redis, partial(_stage_stamp, store))
    finish_migration(store)


def stage_beginning(transaction: Transaction) -> None:
    transaction.do("HSET", MIGRATION, "from", 1)


def _stage_stamp(store: Store, transaction: Transaction) -> None:
    """Format 1 never ran on a cluster, so one transaction reaches all its shared keys."""
    if (found := stored_format(store.redis)) < FORMAT_VERSION:
        transaction.expect("GET", FORMAT_KEY, reply=found)
        transaction.do("SET", FORMAT_KEY, FORMAT_VERSION)
        for key in set(store.redis.scan_iter("ph:[^{]*", count=2000)):
            if key.startswith(_SHARED_KEYS):
                transaction.expect("EXISTS", key, reply=1)
                transaction.do("RENAME", key, with_home(key))
        stage_beginning(transaction)


def finish_migration(store: Store) -> None:
    """Of the processes that start together, one migrates and the others wait for it."""
    while store.redis.exists(MIGRATION):
        lock = store.redis.lock(MIGRATION_LOCK, timeout=_LOCK_SECONDS, blocking_timeout=0.5)
        with suppress(LockError, Busy), lock:
            reported = 0.0
            for progress in _steps(store):
                lock.reacquire()
                if time.monotonic() - reported > _REPORT_SECONDS:
                    log.warning("Migrating the store to format %d: %s", FORMAT_VERSION, progress)
                    reported = time.monotonic()


def _steps(store: Store) -> Iterator[str]:
    if not store.redis.exists(MIGRATION):
        return
    from pagehound.store.text.sealing import sealing_steps  # Few processes need its kernels.

    collection_ids = store.collection_ids().values()
    for place, collection_id in enumerate(collection_ids, 1):
        collection = Collection(store, collection_id, migrating=True)
        last, rows = collection.counters("last_document", "rows")
        which = f"collection {place} of {len(collection_ids)}"
        if (done := store.redis.hget(collection.prefix + "state", _REACHED)) is None:
            _commit(collection, 0, partial(documents.stage_beginning, collection))
        for numbers in batches(range(int(done or 0) + 1, last + 1), _AT_ONCE):
            _commit(
                collection, numbers[-1], partial(documents.stage_documents, collection, numbers)
            )
            yield f"{which}, document {numbers[-1]:,} of {last:,}"
        # Progress counts on from the documents through the pages.
        for span in batches(range(max(int(done or 0) - last, 0), rows), _AT_ONCE):
            _commit(collection, last + span.stop, partial(text.stage_pages, collection, span))
            yield f"{which}, the text of page {span.stop:,} of {rows:,}"
        yield from (f"{which}, sealed {step}" for step in sealing_steps(collection))
        WordStore(collection).clear_sealed_terms()
    for queue in QUEUES:
        while transact(store.redis, partial(jobs.stage_jobs, store, queue)):
            yield "the jobs that are owed"
    jobs.drop_queues(store)
    transact(
        store.redis, lambda transaction: transaction.do("DEL", MIGRATION, shared_key("attempts"))
    )


def _commit(collection: Collection, reached: int, stage: Callable[[Transaction], None]) -> None:
    """A step counts documents, so it must not be taken twice, even by one that lost the lock."""

    def attempt(transaction: Transaction) -> None:
        state = collection.prefix + "state"
        done = collection.redis.hget(state, _REACHED)
        if done is None or int(done) < reached:
            transaction.expect("HGET", state, _REACHED, reply=done)
            transaction.do("HSET", state, _REACHED, reached)
            stage(transaction)

    collection.transact(attempt)
