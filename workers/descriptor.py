"""The descriptor worker: it describes and finishes documents, and keeps the store tidy."""

import time
from functools import partial

from pagehound.administration.directory import settle
from pagehound.documents.deletion import erase
from pagehound.documents.renaming import continue_renaming
from pagehound.indexes.caches import Caches
from pagehound.jobs import types as jobs
from pagehound.jobs.queues import Queue
from pagehound.pipeline import upkeep
from pagehound.pipeline.describe import describe, describe_pages
from pagehound.pipeline.finish import finish
from pagehound.pipeline.redact import redact_original
from pagehound.pipeline.refit import refit
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.sandbox.process import Limits
from pagehound.sandbox.self_test import check_formats
from pagehound.sandbox.warmup import warm_layout, warm_routing
from pagehound.store import append_only_file
from pagehound.store.descriptors import Descriptors
from pagehound.store.removal import drop_remains
from pagehound.store.sealed_files import discard_file
from workers.handlers import Handlers
from workers.loop import BULK_NICENESS, JobTable, Worker

_RENAMING_SECONDS = 2


def job_table(worker: Worker) -> JobTable:
    store, processes = worker.store, worker.store.settings.worker_processes
    sandbox = Sandbox(processes, warm_layout, Limits.of(store.settings), niceness=BULK_NICENESS)
    sandbox.start()
    warm_routing()
    sandbox.wait_until_ready()
    check_formats(sandbox, tasks.describe)
    caches, handlers = Caches(store), Handlers(store)

    handlers.for_documents(jobs.Describe, partial(describe, sandbox))
    handlers.for_documents(jobs.DescribePages, partial(describe_pages, sandbox))
    handlers.for_documents(jobs.Finish, partial(finish, caches))
    handlers.for_collection(jobs.Pack, lambda collection, _: Descriptors(collection).pack())
    handlers.for_collection(jobs.Repack, lambda collection, _: upkeep.repack(collection))
    handlers.for_collection(jobs.Seal, lambda collection, _: upkeep.seal_text(collection))
    handlers.for_collection(jobs.Refit, lambda collection, _: refit(collection))
    handlers.for_collection(
        jobs.Erase, lambda collection, job: erase(collection, job.number, job.rows)
    )
    handlers.for_collection(
        jobs.RenameLabel,
        lambda collection, _: (
            None if continue_renaming(collection, _RENAMING_SECONDS) else time.time()
        ),
    )
    handlers.for_store(
        jobs.Redact, lambda store, job: redact_original(store, sandbox, job.collection, job.number)
    )
    handlers.for_store(jobs.Drop, drop_remains)
    handlers.for_store(jobs.DiscardOriginals, upkeep.discard_originals)
    handlers.for_store(jobs.DiscardFile, discard_file)
    handlers.for_store(jobs.EraseFile, discard_file)
    handlers.for_store(jobs.ForgetDelivery, upkeep.forget_delivery)
    handlers.for_store(jobs.Compact, append_only_file.compact)
    handlers.for_store(jobs.Settle, settle)

    def tidy() -> None:
        caches.prune()
        store.sweep()

    # One slot more than processes, so that they have work while a job commits.
    slots: dict[Queue, int] = {"descriptor": processes + 1, "upkeep": 4}
    return JobTable(handlers.by_type, slots, close=sandbox.close, tidy=tidy, express=["descriptor"])
