"""Docket queues on Redis Streams, which lease each job to one worker at a time."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta

from docket import Docket, Perpetual, Worker
from redis import RedisError

from pagehound.store.jobs import QUEUES, Job, Ledger, Queue

log = logging.getLogger(__name__)

Runner = Callable[[Job], Awaitable[bool]]
"""Runs a job. If it gives True, the job goes to the end of its queue."""

_TASK = "job"
_SWEEP_SECONDS = 0.5
_SWEEP_JOBS = 32


class Queues:
    def __init__(self, ledger: Ledger, dockets: dict[Queue, Docket]) -> None:
        self._ledger = ledger
        self._dockets = dockets
        self._announced: asyncio.Queue[Job] = asyncio.Queue()
        self._runners: dict[Queue, Runner] = {}

        async def task(key: str, repeat: Perpetual = Perpetual()) -> None:  # noqa: B008
            job = Job.parse(key)
            if not await self._runners[job.queue](job):
                repeat.cancel()

        # Docket needs to know the task also where it is only added.
        for docket in dockets.values():
            docket.register(task, names=[_TASK])

    async def work(self, queue: Queue, run: Runner, *, slots: int, lease: float) -> None:
        """Run jobs until cancelled."""
        self._runners[queue] = run
        worker = Worker(
            self._dockets[queue],
            concurrency=slots,
            redelivery_timeout=timedelta(seconds=lease),
            reconnection_delay=timedelta(seconds=0.5),
            minimum_check_interval=timedelta(seconds=0.5),
        )
        sweeper = asyncio.create_task(self._sweep(queue, slots + _SWEEP_JOBS))
        try:
            async with worker:
                await worker.run_forever()
        finally:
            sweeper.cancel()

    async def workers(self, queue: Queue) -> int:
        return len(await self._dockets[queue].workers())

    async def await_workers(self) -> None:
        for queue in QUEUES:
            while not await self.workers(queue):
                await asyncio.sleep(0.05)

    async def _sweep(self, queue: Queue, share: int) -> None:
        """Offer the oldest jobs, `share` for each worker. Docket skips those that it has."""
        while True:
            with suppress(RedisError):
                jobs = await asyncio.to_thread(self._ledger.overdue, queue, share)
                if len(jobs) == share and (workers := await self.workers(queue)) > 1:
                    jobs = await asyncio.to_thread(self._ledger.overdue, queue, share * workers)
                await self._add(jobs)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _forward(self) -> None:
        while True:
            jobs = [await self._announced.get()]
            jobs += (self._announced.get_nowait() for _ in range(self._announced.qsize()))
            await self._add(jobs)

    async def _add(self, jobs: list[Job]) -> None:
        for queue in {job.queue for job in jobs}:
            docket = self._dockets[queue]
            calls = [docket.call(_TASK, key=job.key)(job.key) for job in jobs if job.queue == queue]
            try:
                await docket.add_many(calls)
            except RedisError as error:
                log.warning("Jobs wait for the next sweep: %s", error)


@asynccontextmanager
async def open_queues(redis_url: str, ledger: Ledger) -> AsyncIterator[Queues]:
    """While this is open, jobs that any thread commits to `ledger` go straight to their queue."""
    async with AsyncExitStack() as stack:
        dockets = {
            queue: await stack.enter_async_context(
                Docket(f"pagehound-{queue}", redis_url, execution_ttl=timedelta(0))
            )
            for queue in QUEUES
        }
        queues = Queues(ledger, dockets)
        loop = asyncio.get_running_loop()
        stack.callback(asyncio.create_task(queues._forward()).cancel)
        stack.callback(setattr, ledger, "announce", ledger.announce)
        ledger.announce = lambda job: loop.call_soon_threadsafe(queues._announced.put_nowait, job)
        yield queues
