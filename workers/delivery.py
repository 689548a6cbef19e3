"""The delivery worker. Each route has a job of its own, so a slow receiver holds up no other."""

import asyncio
import logging
import time
from contextlib import aclosing
from functools import partial

from msgspec.structs import replace

from pagehound.routing.addresses import AddressGuard
from pagehound.routing.rules import Route
from pagehound.routing.webhooks import Sender, next_try
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.jobs import Run
from pagehound.store.records import Attempt, Delivery
from pagehound.store.transaction import Transaction
from workers.running import Duties, Workplace

log = logging.getLogger(__name__)

_ROUTES_AT_ONCE = 200
_REQUESTS_A_ROUTE = 8
_SLICE_SECONDS = 30
_LOOK_SECONDS = 0.1


def duties(workplace: Workplace) -> Duties:
    guard = AddressGuard(workplace.store.settings.webhook_allow)
    return Duties({"deliver": partial(deliver, workplace, guard)}, {"delivery": _ROUTES_AT_ONCE})


async def deliver(workplace: Workplace, guard: AddressGuard, run: Run) -> float | None:
    """Send what is due on one route. Returns when its next delivery is."""
    collection = await asyncio.to_thread(Collection, workplace.store, run.job.collection)
    name, deliveries = str(run.job.arguments[0]), Deliveries(collection)
    route = collection.record.route(name)
    if route and route.webhook:
        seconds = workplace.store.settings.webhook_seconds
        async with aclosing(Sender(route.webhook, route.secret, guard, seconds)) as sender:
            await _send_due(workplace, collection, route, sender)
    else:
        await asyncio.to_thread(collection.transact, partial(_stage_orphans, collection, name))
    upcoming = await asyncio.to_thread(deliveries.upcoming, name, 1)
    return upcoming[0][1] if upcoming else None


async def _send_due(
    workplace: Workplace, collection: Collection, route: Route, sender: Sender
) -> None:
    deadline = time.time() + _SLICE_SECONDS
    flying: dict[asyncio.Task[None], str] = {}

    def due(busy: set[str]) -> list[Delivery]:
        collection.reload()
        if (
            workplace.stopping
            or time.time() > deadline
            or collection.record.route(route.name) != route
        ):
            return []
        deliveries = Deliveries(collection)
        soonest = deliveries.upcoming(route.name, 2 * _REQUESTS_A_ROUTE)
        ids = [found for found, at in soonest if at <= time.time() and found not in busy]
        return deliveries.find(ids[: _REQUESTS_A_ROUTE - len(busy)])

    try:
        while True:
            for delivery in await asyncio.to_thread(due, set(flying.values())):
                flying[asyncio.create_task(_send(collection, sender, delivery))] = delivery.id
            if not flying:
                return
            landed, _ = await asyncio.wait(
                flying, timeout=_LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            for task in landed:
                del flying[task]
                task.result()
    finally:
        await asyncio.gather(*flying, return_exceptions=True)


async def _send(collection: Collection, sender: Sender, delivery: Delivery) -> None:
    started = time.time()
    answer = await sender.send(delivery.id, delivery.body)
    attempt = Attempt(started, time.time() - started, *answer)
    if answer.error:
        log.info("Delivery %s on the route `%s`: %s", delivery.id, delivery.route, answer.error)

    def record() -> None:
        own = Collection(collection.store, collection.id)
        own.transact(partial(_stage_attempt, own, delivery.id, attempt))

    await asyncio.to_thread(record)


def _stage_attempt(
    collection: Collection,
    delivery_id: str,
    attempt: Attempt,
    transaction: Transaction,
    *,
    last: bool = False,
) -> None:
    deliveries = Deliveries(collection)
    for old in deliveries.find([delivery_id], transaction):
        again = next_try(old.started_at, time.time()) if attempt.error and not last else None
        new = replace(
            old,
            status="pending" if again else "failed" if attempt.error else "delivered",
            next_try=again,
            attempts=(*old.attempts, attempt),
        )
        deliveries.stage(transaction, old, new)
        deliveries.stage_total(transaction, new.status)


def _stage_orphans(collection: Collection, name: str, transaction: Transaction) -> None:
    """Fail what waits for a webhook that is no more; a replay sends it where the route leads."""
    if (route := collection.record.route(name)) and route.webhook:
        return
    attempt = Attempt(time.time(), 0, None, "The route no longer leads to a webhook.")
    for delivery_id, _ in Deliveries(collection).upcoming(name, 500):
        _stage_attempt(collection, delivery_id, attempt, transaction, last=True)
    if Deliveries(collection).upcoming(name, 1):
        collection.stage_job(transaction, "deliver", name)
