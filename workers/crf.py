"""The CRF worker: it reads pages and word images, and reduces lexicons."""

from functools import partial

from pagehound.jobs import types as jobs
from pagehound.memory import release_freed_memory
from pagehound.pipeline.read import read_pages, read_words
from pagehound.pipeline.reprocess import reprocess
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.sandbox.process import Limits
from pagehound.sandbox.self_test import check_formats
from pagehound.sandbox.warmup import warm_reading, warm_reduction
from workers.handlers import Handlers
from workers.loop import BULK_NICENESS, JobTable, Worker


def job_table(worker: Worker) -> JobTable:
    settings = worker.store.settings
    warm = partial(warm_reading, settings.model_dir)
    sandbox = Sandbox(settings.worker_processes, warm, Limits.of(settings), niceness=BULK_NICENESS)
    sandbox.start()
    warm_reduction()
    release_freed_memory()
    sandbox.wait_until_ready()
    check_formats(sandbox, partial(tasks.read_page, settings.model_dir))

    handlers = Handlers(worker.store)
    handlers.for_documents(jobs.ReadPages, partial(read_pages, sandbox))
    handlers.for_documents(jobs.ReadWords, partial(read_words, sandbox))
    handlers.for_collection(jobs.Reprocess, lambda collection, _: reprocess(collection))

    # One slot more than processes, so that they have work while a job commits.
    slots = settings.worker_processes + 1
    return JobTable(handlers.by_type, {"crf": slots}, close=sandbox.close, express=["crf"])
