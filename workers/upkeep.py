"""Jobs that keep the store tidy. The descriptor worker runs them, on a queue of their own."""

import time
from collections.abc import Callable

from pagehound.sandbox.pool import Sandbox
from pagehound.service.erasure import erase
from pagehound.service.redacting import redact_original
from pagehound.service.refitting import refit
from pagehound.store import append_only_file
from pagehound.store.collection import Collection, drop_remains
from pagehound.store.deliveries import Deliveries
from pagehound.store.descriptors import Descriptors, discard_pack
from pagehound.store.documents import Documents, original_name
from pagehound.store.jobs import Job
from pagehound.store.journal import Postponed
from pagehound.store.ledger import Run
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction
from workers.running import Handler, in_thread


def handlers(store: Store, sandbox: Sandbox) -> dict[str, Handler]:
    jobs: dict[str, Callable[[Store, Job], None]] = {
        "pack": lambda store, job: Descriptors(Collection(store, job.collection)).pack(),
        "refit": lambda store, job: refit(Collection(store, job.collection)),
        "erase": _erase,
        "redact": lambda store, job: redact_original(
            store, sandbox, job.collection, int(job.arguments[0])
        ),
        "drop": lambda store, job: drop_remains(store, job.collection),
        "discard-originals": _discard_originals,
        "discard-pack": _discard_pack,
        "forget": _forget,
        "compact": lambda store, job: append_only_file.rewrite(store.redis),
    }

    def handle(run: Run) -> float | None:
        try:
            jobs[run.job.name](store, run.job)
        except Postponed:
            return time.time() + store.settings.erase_seconds / 3
        return None

    return dict.fromkeys(jobs, in_thread(handle))


def _erase(store: Store, job: Job) -> None:
    number, first_row, count = map(int, job.arguments)
    erase(Collection(store, job.collection), number, range(first_row, first_row + count))


def _discard_originals(store: Store, job: Job) -> None:
    """Delete the bytes of uploads that were never recorded."""
    first, count = map(int, job.arguments)
    numbers = set(range(first, first + count))
    if store.has_collection(job.collection):
        numbers -= Documents(Collection(store, job.collection)).find(numbers).keys()
    store.delete_blobs(original_name(job.collection, number) for number in numbers)


def _discard_pack(store: Store, job: Job) -> None:
    pack, token = job.arguments
    discard_pack(store, job.collection, int(pack), str(token))


def _forget(store: Store, job: Job) -> None:
    collection = Collection(store, job.collection)
    deliveries = Deliveries(collection)

    def attempt(transaction: Transaction) -> None:
        for delivery in deliveries.find([str(job.arguments[0])], transaction):
            if delivery.status == "delivered":
                deliveries.stage(transaction, delivery, None)

    collection.transact(attempt)
