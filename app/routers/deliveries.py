"""The delivery log, and streams for consumers that pull."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Path, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, NAME_PATTERN, Limit, Named, audit
from app.waiting import wait_until
from pagehound.errors import NotFound
from pagehound.service.events import replay
from pagehound.service.views import View
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.documents import Documents
from pagehound.store.records import Delivery, DeliveryStatus, EventType

router = APIRouter(prefix=COLLECTION, tags=["Routing"], route_class=OneTurnRoute)

_USUAL_WAIT_SECONDS = 30
_EVENT_ID = "evt_5f2c9a1be7d0_42_0"


class Attempt(View):
    at: datetime
    seconds: float = Field(examples=[0.04])
    status_code: int | None = Field(examples=[204])
    """Null if there was no answer."""
    error: str | None = Field(examples=[None])


class DeliveryInfo(View):
    id: str = Field(examples=[_EVENT_ID])
    """The event's id, sent as `webhook-id` with every attempt."""
    type: EventType
    route: str = Field(examples=["invoices"])
    document_id: str = Field(examples=["5f2c9a1be7d0-42"])
    created_at: datetime
    status: DeliveryStatus
    stream: str | None = Field(examples=[None])
    attempts: list[Attempt]
    next_try: datetime | None
    """Null also for a pending event whose route is disabled."""


class DeliveryList(View):
    deliveries: list[DeliveryInfo]
    next_cursor: str | None = Field(examples=[None])


class Event(View):
    id: str = Field(examples=[_EVENT_ID])
    type: EventType
    timestamp: datetime
    data: dict[str, Any]
    """`collection`, `route` and `document`; after a label, `previous_label` too."""


class EventList(View):
    events: list[Event]
    next_cursor: str = Field(examples=["1735689600000-0"])
    """Where to go on from, also when there are no events yet."""


def _info(collection: Collection, delivery: Delivery) -> DeliveryInfo:
    next_try = Deliveries(collection).earliest_try(delivery.route, delivery.next_try)
    return DeliveryInfo(
        id=delivery.id,
        type=delivery.type,
        route=delivery.route,
        document_id=Documents(collection).id(delivery.document),
        created_at=datetime.fromtimestamp(delivery.created_at, UTC),
        status=delivery.status,
        stream=delivery.stream,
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


@router.get("/deliveries")
def list_deliveries(
    collection: Named,
    status: DeliveryStatus | None = None,
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{17}\.[a-z0-9_]{1,60}$")] = None,
) -> DeliveryList:
    """Events with every attempt to send them, newest first."""
    found, next_cursor = Deliveries(collection).newest(status, before=cursor, limit=limit)
    return DeliveryList(deliveries=[_info(collection, d) for d in found], next_cursor=next_cursor)


@router.post("/deliveries/{id}/replay")
def replay_delivery(
    collection: Named, id: Annotated[str, Path(examples=[_EVENT_ID])]
) -> DeliveryInfo:
    """Send an event again, under the same id, to where its route leads now."""
    return _info(collection, replay(collection, id))


@router.get("/streams/{stream}")
async def read_stream(
    collection: Named,
    request: Request,
    stream: Annotated[str, Path(pattern=NAME_PATTERN, examples=["invoices"])],
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,15}-[0-9]{1,15}$")] = "0-0",
    wait: Annotated[
        Annotated[float, Field(ge=0, le=120)] | bool,
        Query(description="Seconds to wait for an event if there is none; true means 30."),
    ] = 0,
    limit: Limit = 100,
) -> EventList:
    """The events after `cursor`, oldest first."""
    deliveries = Deliveries(collection)
    routed = any(route.stream == stream for route in collection.record.routes)
    if not (routed or await run_in_threadpool(deliveries.has_stream, stream)):
        raise NotFound(f"No route leads to a stream `{stream}`.")
    seconds = _USUAL_WAIT_SECONDS if wait is True else wait
    entries = await wait_until(lambda: deliveries.read_stream(stream, cursor, limit), seconds)
    events = [Event(id=event_id, **msgspec.json.decode(body)) for _, event_id, body in entries]
    audit(request, (event.data["document"]["id"] for event in events))
    return EventList(events=events, next_cursor=entries[-1][0] if entries else cursor)
