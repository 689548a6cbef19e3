"""Routes as users see them."""

import time
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import asdict
from pydantic import Field

from pagehound.conditions import etag_of
from pagehound.queries.views import View
from pagehound.records import AccessKey
from pagehound.routing.addresses import parse_webhook
from pagehound.routing.rules import Route
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries


class RouteInfo(View):
    name: str = Field(examples=["invoices"])
    when: dict[str, Any] = Field(examples=[{"label": "invoice"}])
    to: dict[str, str] = Field(examples=[{"stream": "invoices"}])
    """A key that is not full sees only the host of a webhook."""
    priority: int
    stop: bool
    etag: str = Field(examples=['"3f1d0c5b7a9e2d4c6b8a"'])
    """Changes with its settings. Send it in `If-Match` to change only what you have seen."""
    pending: int = Field(examples=[0])
    """How many events wait to be sent to its webhook."""
    disabled_at: datetime | None = Field(examples=[None])
    """When its webhook answered 410 Gone. Events wait until the route is enabled or saved."""
    paused_until: datetime | None = Field(examples=[None])
    """Its receiver is under load, or has asked for a pause, and gets nothing before this."""
    old_secret_expires_at: datetime | None = Field(examples=[None])
    """After a rotation, when the last earlier secret stops signing."""


def route_etag(route: Route) -> str:
    """The secret keeps anyone from guessing the webhook's address by it."""
    return etag_of(
        route.secret, route.when, route.webhook, route.stream, route.priority, route.stop
    )


def _moment(timestamp: float | None) -> datetime | None:
    return datetime.fromtimestamp(timestamp, UTC) if timestamp else None


def route_info(collection: Collection, route: Route, key: AccessKey) -> RouteInfo:
    to = {"stream": route.stream} if route.stream else {"webhook": route.webhook or ""}
    if route.webhook and key.access != "full":
        url = parse_webhook(route.webhook)
        to = {"webhook": f"{url.scheme}://{url.netloc.decode()}"}
    when = {name: value for name, value in asdict(route.when).items() if value is not None}
    deliveries = Deliveries(collection)
    expiries = (old.expires_at for old in route.overlapping_secrets(time.time()))
    return RouteInfo(
        name=route.name,
        when=when,
        to=to,
        priority=route.priority,
        stop=route.stop,
        etag=route_etag(route),
        pending=deliveries.pending_count(route.name) if route.webhook else 0,
        disabled_at=_moment(route.disabled_at),
        paused_until=_moment(deliveries.paused_until(route)),
        old_secret_expires_at=_moment(max(expiries, default=None)),
    )
