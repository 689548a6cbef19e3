"""Starting an event towards its webhook or stream, for the first time or again."""

import time

from msgspec.structs import replace

from pagehound.errors import Conflict
from pagehound.jobs.types import Deliver
from pagehound.records import Delivery
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.transaction import Transaction


def replay(collection: Collection, delivery_id: str) -> Delivery:
    def attempt(transaction: Transaction) -> Delivery:
        delivery = Deliveries(collection).get(delivery_id, transaction)
        if not delivery.body:
            raise Conflict("Its document was deleted or cut anew, and the event was erased.")
        return stage_dispatch(transaction, collection, delivery, delivery, time.time())

    return collection.transact(attempt)


def stage_dispatch(
    transaction: Transaction,
    collection: Collection,
    old: Delivery | None,
    delivery: Delivery,
    at: float,
) -> Delivery:
    """Send `delivery` to where its route leads now. A webhook gets it from the time `at`."""
    if (route := collection.record.route(delivery.route)) is None:
        raise Conflict(f"The route `{delivery.route}` was deleted. Create it again, then replay.")
    if route.stream:
        delivery = replace(delivery, status="delivered", stream=route.stream, next_try=None)
    else:
        delivery = replace(delivery, status="pending", stream=None, next_try=at, started_at=at)
        collection.enqueue(transaction, Deliver(collection.id, delivery.route))
    Deliveries(collection).stage(transaction, old, delivery)
    return delivery
