"""Running one kind of worker: its queues, and what happens when a job fails."""

import asyncio
import importlib
import logging
import secrets
import signal
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from redis import RedisError

from pagehound.errors import Busy, NotFound, Unavailable
from pagehound.jobs.queues import Queue
from pagehound.jobs.types import Job
from pagehound.sandbox.pool import served_first
from pagehound.settings import Settings
from pagehound.store.connection import is_outage
from pagehound.store.ledger import Run
from pagehound.store.migration.runner import open_store
from pagehound.store.store import Store

log = logging.getLogger(__name__)

Role = Literal["descriptor", "crf", "delivery"]
Handler = Callable[[Run], Awaitable[float | None]]
"""Does a job, or a slice of it. Returns when to run it again, or None if it is done."""

BULK_NICENESS = 10
"""Bulk work yields the processor to queries."""

_LONGEST_PAUSE_SECONDS = 60
_IDLE_SECONDS = 0.5
_TIDY_SECONDS = 5


@dataclass
class Worker:
    """What a worker's jobs share."""

    store: Store
    stopping: bool = False
    name: str = field(default_factory=partial(secrets.token_hex, 6))


@dataclass(frozen=True, slots=True)
class JobTable:
    handlers: Mapping[type[Job], Handler]
    slots: Mapping[Queue, int]
    close: Callable[[], None] = lambda: None
    tidy: Callable[[], None] = lambda: None
    """Called every few seconds, to let go of what is no longer needed."""
    express: Sequence[Queue] = ()
    """Queues with one more slot, for urgent jobs only. Its job gets the next free decoder."""


def run_worker(role: Role, settings: Settings) -> None:
    """Until SIGTERM or SIGINT, after which the jobs in hand are finished."""
    worker = Worker(Store(settings))
    open_store(worker.store)
    table: JobTable = importlib.import_module(f"workers.{role}").job_table(worker)
    log.info("The %s worker is ready", role)
    try:
        asyncio.run(_work(worker, table))
    finally:
        table.close()


async def _work(worker: Worker, table: JobTable) -> None:
    loop = asyncio.get_running_loop()
    # Beside its jobs, each queue needs a thread to claim and one to renew. One more tidies.
    slots = [*table.slots.values(), *(1 for _ in table.express)]
    loop.set_default_executor(ThreadPoolExecutor(sum(slots) + 2 * len(slots) + 1))
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(signal_number, setattr, worker, "stopping", True)
    tidying = asyncio.create_task(_keep_tidy(table))
    await asyncio.gather(
        *(_serve_queue(worker, table, queue) for queue in table.slots),
        *(_serve_queue(worker, table, queue, express=True) for queue in table.express),
    )
    tidying.cancel()


async def _keep_tidy(table: JobTable) -> None:
    while True:
        await asyncio.sleep(_TIDY_SECONDS)
        with suppress(RedisError):
            await asyncio.to_thread(table.tidy)


async def _serve_queue(
    worker: Worker, table: JobTable, queue: Queue, *, express: bool = False
) -> None:
    store, slots = worker.store, 1 if express else table.slots[queue]
    served_first.set(express)  # The jobs' tasks and threads inherit it.
    running: dict[asyncio.Task[None], Run] = {}
    renewing = asyncio.create_task(_keep_leases(worker, queue, running))
    while not worker.stopping:
        if not (free := slots - len(running)):
            await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            continue
        try:
            lease = store.settings.lease_seconds
            claim = await asyncio.to_thread(
                store.ledger.claim, queue, free, lease, urgent_only=express
            )
            for run in claim.runs:
                task = asyncio.create_task(_run(store, table.handlers[type(run.job)], run))
                running[task] = run
                task.add_done_callback(running.pop)
            if len(claim.runs) < free:
                await asyncio.to_thread(store.ledger.wait, queue, claim, _IDLE_SECONDS)
        except RedisError as error:
            if not is_outage(error):
                raise
            await asyncio.sleep(_IDLE_SECONDS)
    await asyncio.gather(*running)
    renewing.cancel()


async def _keep_leases(
    worker: Worker, queue: Queue, running: Mapping[asyncio.Task[None], Run]
) -> None:
    store = worker.store
    ledger, lease = store.ledger, store.settings.lease_seconds
    while True:
        with suppress(RedisError):
            await asyncio.to_thread(ledger.renew, queue, worker.name, list(running.values()), lease)
        await asyncio.sleep(lease / 4)


async def _run(store: Store, handler: Handler, run: Run) -> None:
    """A job whose end cannot be recorded runs again once its lease has run out."""
    with suppress(RedisError):
        try:
            end = partial(store.ledger.end, run, again=await handler(run))
        except Exception as error:
            end = partial(_end_failed, store, run, error)
        await asyncio.to_thread(end)


def _end_failed(store: Store, run: Run, error: Exception) -> None:
    if isinstance(error, NotFound) and not store.has_collection(run.job.collection):
        store.ledger.end(run)
    elif isinstance(error, Busy | Unavailable) or is_outage(error):
        log.warning("The job `%s` must wait: %s", run.job, error)
        store.ledger.end(run, again=time.time() + 2, failed=True)
    else:
        log.error("The job `%s` failed in attempt %d", run.job, run.attempt, exc_info=error)
        pause = min(2 ** (run.attempt - 1), _LONGEST_PAUSE_SECONDS)
        store.ledger.end(run, again=time.time() + pause, failed=True, counts=True)
