"""Clearing the keys and blobs of deleted collections."""

from pagehound.jobs.types import Deliver, Drop, ForgetDelivery
from pagehound.store.columns import batches
from pagehound.store.nodes import scan, steady, unlink
from pagehound.store.slots import SHARED, home_of, key_prefix, shared_key
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction

DROPPING = shared_key("jobs:dropping")
"""The ids of deleted collections whose keys or blobs are not yet cleared."""


def close(store: Store, collection_id: str) -> None:
    """After this, nothing can be written to the collection."""
    prefix, transaction = key_prefix(collection_id), Transaction(store.redis)
    transaction.frees_memory = True
    transaction.do("DEL", prefix + "state", prefix + "record")
    transaction.commit()


def stage_drop(store: Store, transaction: Transaction, collection_id: str) -> None:
    transaction.do("HSET", DROPPING, collection_id, "")
    store.ledger.enqueue(transaction, Drop())


def drop_remains(store: Store, job: Drop) -> None:
    removed = {found.decode() for found in store.redis.hkeys(DROPPING)}
    if job.collection != SHARED:  # A job that was migrated from format 1 names its collection.
        removed.add(job.collection)
    if not removed:
        return
    _drop_keys(store, removed)
    store.prepare_deletion([SHARED])
    for batch in batches(range(len(ids := sorted(removed))), 200):
        cleared = Transaction(store.redis)
        for at in batch:
            store.blobs.delete_folder(ids[at])
            cleared.do("HDEL", DROPPING, ids[at])
        store.stage_compaction(cleared)
        cleared.commit()


def _drop_keys(store: Store, removed: set[str]) -> None:
    """A backup need not record this: it holds the `Drop` job, which cannot end while it runs.

    Their jobs are left to run out, since some discard a blob that may yet be written.
    """
    # Either way Redis goes through all its keys, but for one collection it sends only those.
    pattern = key_prefix("*" if len(removed) > 1 else min(removed)) + "*"
    waiting = set()
    with steady(store.redis):
        for keys in scan(store.redis, pattern):
            theirs = {key: home for key in keys if (home := home_of(key)) and home in removed}
            kept = {key for key in theirs if b"}:jobs:" in key or key.endswith(b"}:journal")}
            unlink(store.redis, theirs.keys() - kept)
            waiting |= {theirs[key] for key in kept}
    for home in waiting:
        for kind in (Deliver, ForgetDelivery):  # These may be weeks away.
            store.ledger.cancel_all(home, kind.queue, kind)
