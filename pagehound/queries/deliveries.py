"""The delivery log, and streams for consumers that pull."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from pydantic import Field

from pagehound.errors import NotFound
from pagehound.queries.views import View
from pagehound.records import Delivery, DeliveryStatus, EventType
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.documents import Documents

EXAMPLE_EVENT_ID = "evt_5f2c9a1be7d0_42_0"


class Attempt(View):
    at: datetime
    seconds: float = Field(examples=[0.04])
    status_code: int | None = Field(examples=[204])
    """Null if there was no answer."""
    error: str | None = Field(examples=[None])


class DeliveryInfo(View):
    id: str = Field(examples=[EXAMPLE_EVENT_ID])
    """The event's id, sent as `webhook-id` with every attempt."""
    type: EventType
    route: str = Field(examples=["invoices"])
    document_id: str = Field(examples=["5f2c9a1be7d0-42"])
    created_at: datetime
    status: DeliveryStatus
    stream: str | None = Field(examples=[None])
    erased: bool
    """Its document was deleted or cut anew, so its content is gone and it cannot be replayed."""
    attempts: list[Attempt]
    next_try: datetime | None
    """Null also for a pending event whose route is disabled."""


class DeliveryList(View):
    deliveries: list[DeliveryInfo]
    next_cursor: str | None = Field(examples=[None])


class Event(View):
    id: str = Field(examples=[EXAMPLE_EVENT_ID])
    type: EventType
    timestamp: datetime
    data: dict[str, Any]
    """`collection`, `route` and `document`; the webhooks of this description give the rest."""


class EventList(View):
    events: list[Event]
    next_cursor: str = Field(examples=["1735689600000-0"])
    """Where to go on from, also when there are no events yet."""


def delivery_info(collection: Collection, delivery: Delivery) -> DeliveryInfo:
    next_try = Deliveries(collection).earliest_try(delivery.route, delivery.next_try)
    return DeliveryInfo(
        id=delivery.id,
        type=delivery.type,
        route=delivery.route,
        document_id=Documents(collection).id(delivery.document),
        created_at=datetime.fromtimestamp(delivery.created_at, UTC),
        status=delivery.status,
        stream=delivery.stream,
        erased=not delivery.body,
        attempts=[
            Attempt(
                at=datetime.fromtimestamp(attempt.at, UTC),
                seconds=attempt.seconds,
                status_code=attempt.status_code,
                error=attempt.error,
            )
            for attempt in delivery.attempts
        ],
        next_try=datetime.fromtimestamp(next_try, UTC) if next_try else None,
    )


def list_deliveries(
    collection: Collection, status: DeliveryStatus | None, limit: int, cursor: str | None
) -> DeliveryList:
    found, next_cursor = Deliveries(collection).newest(status, before=cursor, limit=limit)
    views = [delivery_info(collection, delivery) for delivery in found]
    return DeliveryList(deliveries=views, next_cursor=next_cursor)


def read_stream(collection: Collection, name: str, cursor: str, limit: int) -> EventList:
    deliveries = Deliveries(collection)
    entries = deliveries.read_stream(name, cursor, limit)
    routed = any(route.stream == name for route in collection.record.routes)
    if not (entries or routed or deliveries.has_stream(name)):
        raise NotFound(f"No route leads to a stream `{name}`.")
    events = [Event(id=event_id, **msgspec.json.decode(body)) for _, event_id, body in entries]
    return EventList(events=events, next_cursor=entries[-1][0] if entries else cursor)
