"""The delivery worker: events to webhooks."""

from pagehound.jobs.types import Deliver
from pagehound.pipeline.deliver import deliver
from pagehound.routing.addresses import AddressGuard
from pagehound.store.ledger import Run
from workers.loop import JobTable, Worker

_ROUTES_AT_ONCE = 200


def job_table(worker: Worker) -> JobTable:
    guard = AddressGuard(worker.store.settings.webhook_allow)

    async def send(run: Run) -> float | None:
        assert isinstance(run.job, Deliver)
        return await deliver(worker.store, guard, run.job, lambda: worker.stopping)

    return JobTable({Deliver: send}, {"delivery": _ROUTES_AT_ONCE})
