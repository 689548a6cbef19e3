"""Running one kind of worker: its queues, and what happens when a job fails."""

import asyncio
import importlib
import logging
import signal
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from redis import RedisError

from pagehound.errors import Busy, NotFound, Unavailable
from pagehound.settings import Settings
from pagehound.store.connection import is_outage
from pagehound.store.jobs import Job, Queue, Run
from pagehound.store.queues import Queues, open_queues
from pagehound.store.store import Store

log = logging.getLogger(__name__)

Role = Literal["descriptor", "crf", "delivery"]
Handler = Callable[[Run], Awaitable[float | None]]
"""Does a job, or a slice of it. Returns when to run it again, or None if it is done."""

BULK_NICENESS = 10
"""Bulk work yields the processor to queries."""

_LONGEST_PAUSE_SECONDS = 60


@dataclass
class Workplace:
    """What a worker's jobs share."""

    store: Store
    slots: dict[Queue, int] = field(default_factory=dict)
    """About how many jobs of each queue all workers together run at once."""
    stopping: bool = False


@dataclass(frozen=True, slots=True)
class Duties:
    handlers: Mapping[str, Handler]
    slots: Mapping[Queue, int]
    close: Callable[[], None] = lambda: None


def in_thread(handler: Callable[[Run], float | None]) -> Handler:
    """Keeps the event loop free to renew the job's lease."""
    return lambda run: asyncio.to_thread(handler, run)


def run_worker(role: Role, settings: Settings) -> None:
    """Until SIGTERM or SIGINT, after which the jobs in hand are finished."""
    workplace = Workplace(Store(settings))
    workplace.store.check()
    duties: Duties = importlib.import_module(f"workers.{role}").duties(workplace)
    log.info("The %s worker is ready", role)
    try:
        asyncio.run(_work(workplace, duties))
    finally:
        duties.close()


async def _work(workplace: Workplace, duties: Duties) -> None:
    store, loop = workplace.store, asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(min(sum(duties.slots.values()), 32) + 4))
    async with open_queues(store.redis_url, store.ledger) as queues:
        run, lease = partial(_run, store, duties.handlers), store.settings.lease_seconds
        working = asyncio.gather(
            _count_slots(workplace, queues),
            *(queues.work(queue, run, slots=n, lease=lease) for queue, n in duties.slots.items()),
        )

        def stop() -> None:
            workplace.stopping = True
            working.cancel()

        for signal_number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(signal_number, stop)
        with suppress(asyncio.CancelledError):
            await working


async def _count_slots(workplace: Workplace, queues: Queues) -> None:
    while True:
        for queue in ("descriptor", "crf"):
            with suppress(RedisError):
                workers = await queues.workers(queue)
                workplace.slots[queue] = workers * workplace.store.settings.worker_processes
        await asyncio.sleep(5)


async def _run(store: Store, handlers: Mapping[str, Handler], job: Job) -> bool:
    """True if the job is due again at once. What an outage interrupts stays in the ledger."""
    try:
        if (run := await asyncio.to_thread(store.ledger.begin, job)) is None:
            return False
        again, forgive = await _attempt(store, handlers[job.name], run)
        return await asyncio.to_thread(store.ledger.end, run, again=again, forgive=forgive)
    except Exception as error:
        if not is_outage(error):
            log.exception("The job `%s` could not be run", job.key)
        return False


async def _attempt(store: Store, handler: Handler, run: Run) -> tuple[float | None, bool]:
    """When to run again, and whether this attempt is no mark against the job."""
    try:
        return await handler(run), True
    except Exception as error:
        if isinstance(error, NotFound) and not store.has_collection(run.job.collection):
            return None, True
        if isinstance(error, Busy | Unavailable) or is_outage(error):
            log.warning("The job `%s` must wait: %s", run.job.key, error)
            return time.time() + 2, True
        log.exception("The job `%s` failed in attempt %d", run.job.key, run.attempt)
        return time.time() + min(2 ** (run.attempt - 1), _LONGEST_PAUSE_SECONDS), False
