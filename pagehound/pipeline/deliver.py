"""Sending events to webhooks. Each route has its own job, so a slow receiver delays no other."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from http import HTTPStatus

from msgspec.structs import replace

from pagehound.administration.routes import stage_route
from pagehound.jobs.types import Deliver
from pagehound.records import Attempt, Delivery, DeliveryStatus
from pagehound.routing.addresses import AddressGuard
from pagehound.routing.retries import next_throttle, next_try
from pagehound.routing.rules import Route
from pagehound.routing.webhooks import Answer, Sender
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction

log = logging.getLogger(__name__)

_REQUESTS_A_ROUTE = 8
_SLICE_SECONDS = 30
_LOOK_SECONDS = 0.1


async def deliver(
    store: Store, guard: AddressGuard, job: Deliver, stopping: Callable[[], bool]
) -> float | None:
    """Send what is due on one route. Returns when its next delivery is."""
    collection = await asyncio.to_thread(Collection, store, job.collection)
    name, deliveries = job.route, Deliveries(collection)
    route = collection.record.route(name)
    if not (route and route.webhook):
        await asyncio.to_thread(collection.transact, partial(_stage_orphans, collection, name))
    elif not route.disabled_at:
        seconds = store.settings.webhook_seconds
        async with aclosing(Sender(route, guard, seconds)) as sender:
            await _send_due(collection, route, sender, stopping)
    upcoming = await asyncio.to_thread(deliveries.upcoming, name, 1)
    if not upcoming:
        return None
    return await asyncio.to_thread(deliveries.earliest_try, name, upcoming[0][1])


async def _send_due(
    collection: Collection, route: Route, sender: Sender, stopping: Callable[[], bool]
) -> None:
    deadline = time.time() + _SLICE_SECONDS
    flying: dict[asyncio.Task[None], str] = {}

    def due(busy: set[str]) -> list[Delivery]:
        collection.reload()
        if stopping() or time.time() > deadline or collection.record.route(route.name) != route:
            return []
        deliveries = Deliveries(collection)
        soonest = deliveries.upcoming(route.name, 2 * _REQUESTS_A_ROUTE)
        ids = [found for found, at in soonest if at <= time.time() and found not in busy]
        throttle = deliveries.throttle(route.webhook or "") if ids else None
        if throttle and throttle.until > time.time():
            return []
        free = (1 if throttle else _REQUESTS_A_ROUTE) - len(busy)
        return deliveries.find(ids[: max(free, 0)])

    try:
        while True:
            for delivery in await asyncio.to_thread(due, set(flying.values())):
                sending = _send(collection, route, sender, delivery)
                flying[asyncio.create_task(sending)] = delivery.id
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


async def _send(collection: Collection, route: Route, sender: Sender, delivery: Delivery) -> None:
    started = time.time()
    answer = await sender.send(delivery.id, delivery.body)
    attempt = Attempt(started, time.time() - started, answer.status_code, answer.error)
    if answer.error:
        log.info("Delivery %s on the route `%s`: %s", delivery.id, delivery.route, answer.error)

    def record() -> None:
        own = Collection(collection.store, collection.id)

        def stage(transaction: Transaction) -> None:
            _stage_attempt(own, delivery.id, attempt, transaction)
            _stage_receiver(own, route, started, answer, transaction)

        own.transact(stage)

    await asyncio.to_thread(record)


def _stage_receiver(
    collection: Collection, sent_on: Route, sent_at: float, answer: Answer, transaction: Transaction
) -> None:
    """Do as the answer asks: disable the route, slow down, or return to full speed."""
    route, status, now = collection.record.route(sent_on.name), answer.status_code, time.time()
    if not (status and route and route.webhook and route.webhook == sent_on.webhook):
        return
    if status == HTTPStatus.GONE:
        if not route.disabled_at:
            stage_route(transaction, collection, route, replace(route, disabled_at=now))
            log.warning("The route `%s` is disabled: its receiver answered 410 Gone", route.name)
        return
    deliveries = Deliveries(collection)
    old = deliveries.throttle(route.webhook, transaction)
    new = next_throttle(
        old, sent_at=sent_at, now=now, status=status, retry_after=answer.retry_after
    )
    if new != old:
        deliveries.stage_throttle(transaction, route.webhook, new)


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
        new = replace(old, attempts=(*old.attempts, attempt))
        retry = attempt.error and old.body and not last
        again = next_try(new.attempts_in_series, time.time()) if retry else None
        status: DeliveryStatus = "pending" if again else "failed" if attempt.error else "delivered"
        if status == "failed" and not old.body:  # Its document was withdrawn during the attempt.
            status = "cancelled"
        new = replace(new, status=status, next_try=again)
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
        collection.enqueue(transaction, Deliver(collection.id, name))
