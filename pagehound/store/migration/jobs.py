"""Format 1's ledger, which named jobs by strings, and the queues that carried them to workers."""

from contextlib import suppress

from redis.exceptions import NoPermissionError

from pagehound.jobs import types as jobs
from pagehound.jobs.queues import QUEUES, Queue
from pagehound.store.nodes import scan, unlink
from pagehound.store.slots import shared_key
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction

_AT_ONCE = 200


def stage_jobs(store: Store, queue: Queue, transaction: Transaction) -> bool:
    """Move some of a queue's jobs. False once there are none."""
    old_ledger = shared_key(f"due:{queue}")
    entries = store.redis.zrange(old_ledger, 0, _AT_ONCE, withscores=True)
    for key, at in entries:
        transaction.do("ZREM", old_ledger, key)
        if job := _converted(key.decode().split(" ")):
            store.ledger.add(job, at=at)  # After a kill it is added again, which changes nothing.
    return bool(entries)


def _converted(words: list[str]) -> jobs.Job | None:
    """None for work on documents and settings, which is owed anew as they are migrated."""
    job: jobs.Job | None = None
    match words:
        case ["deliver", collection, route]:
            job = jobs.Deliver(collection, route)
        case ["forget", collection, delivery]:
            job = jobs.ForgetDelivery(collection, delivery)
        case ["pack", collection, *erased]:
            job = jobs.Repack(collection) if erased else jobs.Pack(collection)
        case ["refit", collection]:
            job = jobs.Refit(collection)
        case ["erase", collection, number, first_row, count]:
            job = jobs.Erase(collection, int(number), int(first_row), int(count))
        case ["redact", collection, number]:
            job = jobs.Redact(collection, int(number))
        case ["drop", collection]:
            job = jobs.Drop(collection)
        case ["discard-originals", collection, first, count]:
            job = jobs.DiscardOriginals(collection, int(first), int(count))
        case ["discard-pack", collection, pack, token]:
            job = jobs.DiscardFile(collection, "packs", int(pack), token)
        case ["compact", *_]:
            job = jobs.Compact()
    return job


def drop_queues(store: Store) -> None:
    with suppress(NoPermissionError):
        queues = tuple(f"pagehound-{queue}:".encode() for queue in QUEUES)
        for keys in scan(store.redis, "pagehound-*"):
            unlink(store.redis, (key for key in keys if key.startswith(queues)))
