"""The delivery log, and streams for consumers that pull."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, NAME_PATTERN, Limit, OpenCollection, audit
from app.waiting import Wait, wait_until
from pagehound.documents.deliveries import replay
from pagehound.queries import deliveries
from pagehound.queries.deliveries import EXAMPLE_EVENT_ID, DeliveryInfo, DeliveryList, EventList
from pagehound.records import DeliveryStatus

router = APIRouter(prefix=COLLECTION, tags=["Routing"], route_class=OneTurnRoute)


@router.get("/deliveries")
def list_deliveries(
    collection: OpenCollection,
    status: DeliveryStatus | None = None,
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{17}\.[a-z0-9_]{1,60}$")] = None,
) -> DeliveryList:
    """Events with every attempt to send them, newest first."""
    return deliveries.list_deliveries(collection, status, limit, cursor)


@router.post("/deliveries/{id}/replay")
def replay_delivery(
    collection: OpenCollection, id: Annotated[str, Path(examples=[EXAMPLE_EVENT_ID])]
) -> DeliveryInfo:
    """Send an event again, under the same id, to where its route leads now."""
    return deliveries.delivery_info(collection, replay(collection, id))


@router.get("/streams/{stream}")
async def read_stream(
    collection: OpenCollection,
    request: Request,
    stream: Annotated[str, Path(pattern=NAME_PATTERN, examples=["invoices"])],
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,15}-[0-9]{1,15}$")] = "0-0",
    wait: Wait = 0,
    limit: Limit = 100,
) -> EventList:
    """The events after `cursor`, oldest first."""
    found = await wait_until(
        lambda: deliveries.read_stream(collection, stream, cursor, limit),
        lambda found: bool(found.events),
        wait,
    )
    audit(request, (event.data["document"]["id"] for event in found.events))
    return found
