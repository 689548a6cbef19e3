"""Docket queues on Redis Streams, which lease each job to one worker at a time."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from docket import Docket, Perpetual, Worker
from redis import RedisError

from pagehound.store.jobs import QUEUES, Job, Ledger, Queue

log = logging.getLogger(__name__)

_TASK = "job"
_SWEEP_SECONDS = 0.5
_SWEEP_JOBS = 32


class Queues:
    def __init__(self, ledger: Ledger, dockets: dict[Queue, Docket]) -> None:
        self._ledger = ledger
        self._dockets = dockets
        self._announced: asyncio.Queue[Job] = asyncio.Queue()

    async def work(
        self, queue: Queue, run: Callable[[Job], Awaitable[bool]], *, slots: int, lease: float
    ) -> None:
        """Run jobs until cancelled. When `run` gives True, its job goes to the queue's end."""

        async def task(key: str, repeat: Perpetual = Perpetual()) -> None:  # noqa: B008
            if not await run(Job.parse(key)):
                repeat.cancel()

        self._dockets[queue].register(task, names=[_TASK])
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

    async def _sweep(self, queue: Queue, limit: int) -> None:
        """Offer the oldest jobs again. A lost job soon is among them; Docket skips the others."""
        while True:
            try:
                jobs = await asyncio.to_thread(self._ledger.overdue, queue, limit)
            except RedisError:
                jobs = []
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
