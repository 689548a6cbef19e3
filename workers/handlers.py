"""From the pipeline's steps to handlers of jobs. Each runs in a thread, so leases get renewed."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar, cast

from pagehound.jobs.types import DocumentJob, Job
from pagehound.pipeline.attempts import attempt
from pagehound.pipeline.pages import Work
from pagehound.store.collection import Collection
from pagehound.store.journal import Postponed
from pagehound.store.ledger import Run
from pagehound.store.store import Store
from workers.loop import Handler

D = TypeVar("D", bound=DocumentJob)
J = TypeVar("J", bound=Job)


class Handlers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.by_type: dict[type[Job], Handler] = {}

    def for_documents(self, job_type: type[D], step: Callable[[Work[D]], float | None]) -> None:
        def handle(run: Run) -> float | None:
            collection = Collection(self._store, run.job.collection)
            work = Work(collection, cast("D", run.job), run.waiting_since)
            return attempt(step, work, run.attempt)

        self._add(job_type, handle)

    def for_collection(
        self, job_type: type[J], step: Callable[[Collection, J], float | None]
    ) -> None:
        self.for_store(job_type, lambda store, job: step(Collection(store, job.collection), job))

    def for_store(self, job_type: type[J], step: Callable[[Store, J], float | None]) -> None:
        """For a step that must also run once its collection is gone."""

        def handle(run: Run) -> float | None:
            try:
                return step(self._store, cast("J", run.job))
            except Postponed:
                return time.time() + self._store.settings.erase_seconds / 3

        self._add(job_type, handle)

    def _add(self, job_type: type[Job], handle: Callable[[Run], float | None]) -> None:
        self.by_type[job_type] = lambda run: asyncio.to_thread(handle, run)
