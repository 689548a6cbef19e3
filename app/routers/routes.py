"""Routes, which send documents to workflows."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Form, Path, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.forms import source_of
from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import (
    COLLECTION,
    NAME_PATTERN,
    Body,
    Conditional,
    CurrentFrontEnd,
    CurrentKey,
    Label,
    Name,
    OneFile,
    OpenCollection,
)
from app.problems import PRECONDITION_FAILED
from app.responses import CONDITIONAL_WRITE, WITH_ETAG
from pagehound.administration import routes
from pagehound.errors import BadInput
from pagehound.metadata import check_json, parse_object, sortable_ranges
from pagehound.queries.routes import RouteInfo, route_info
from pagehound.queries.sent_file import SentFile
from pagehound.queries.views import Classification, View
from pagehound.routing import rules
from pagehound.routing.addresses import AddressGuard, parse_webhook
from pagehound.routing.webhooks import new_secret
from pagehound.words.search.query import parse_query

router = APIRouter(prefix=COLLECTION + "/routes", tags=["Routing"], route_class=OneTurnRoute)

RouteName = Annotated[str, Path(pattern=NAME_PATTERN, examples=["invoices"])]

_RESOLVE_SECONDS = 2


class When(Body):
    """Every condition given must hold. With none, the route takes everything."""

    label: Label | Annotated[list[Label], Field(min_length=1)] | None = Field(
        None, examples=["invoice"]
    )
    """Given or predicted."""
    unknown: bool | None = None
    """It got no label."""
    failed: bool | None = None
    min_confidence: float | None = Field(None, ge=0, le=1)
    """A person's label has confidence 1."""
    text: str | None = Field(None, examples=["overdue"])
    """A search query that some page must match."""
    metadata: dict[str, Any] | None = Field(None, examples=[{"mailbox": "accounts"}])
    """For each key a value, a list of allowed values, or `gte` and `lte`."""


class ToWebhook(Body):
    webhook: str = Field(max_length=2000, examples=["https://erp.example/hooks/invoices"])


class ToStream(Body):
    stream: Name = Field(examples=["invoices"])


class RouteSettings(Body):
    when: When = When()
    to: ToStream | ToWebhook
    priority: int = Field(0, ge=-(10**6), le=10**6)
    """Routes are tried from the lowest number up, and equal ones in the order of their creation."""
    stop: bool = False
    """If this route takes a document, no later one does."""


class Rotation(Body):
    overlap_seconds: float = Field(86_400, ge=0, le=30 * 86_400)
    """How long earlier secrets go on signing beside the new one. 0 ends them at once."""


class NewRoute(RouteInfo):
    secret: str = Field(examples=["whsec_c2lnbmluZy1zZWNyZXQtZXhhbXBsZQ=="])
    """Signs its webhooks. Shown only when the route is created, or its secret rotated."""


class RouteList(View):
    routes: list[RouteInfo]
    next_cursor: str | None = Field(examples=[None])


class RouteReason(View):
    name: str = Field(examples=["invoices"])
    why: str = Field(examples=["it meets the conditions on label"])


class DryRun(View):
    classification: Classification
    routes: list[RouteReason]
    """Those that would fire."""
    passed_over: list[RouteReason]


@router.get("")
def list_routes(collection: OpenCollection, key: CurrentKey, paging: Paging) -> RouteList:
    """The collection's routes, in the order in which they are tried."""
    found, next_cursor = paging.cut(collection.record.routes)
    return RouteList(
        routes=[route_info(collection, route, key) for route in found], next_cursor=next_cursor
    )


@router.post("/test")
def dry_run_routes(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    file: OneFile,
    metadata: Annotated[str, Form(description="A JSON object, as an upload would have.")] = "",
) -> DryRun:
    """Which routes would take this file, and why. Nothing is stored or sent."""
    given = parse_object(metadata, "`metadata`") if metadata else {}
    sent = SentFile(collection, front_end.caches.of(collection), front_end.asking, source_of(file))
    classification, matches = sent.route(given)
    firing, passed_over = (
        [RouteReason(name=o.route.name, why=o.why) for o in matches if o.fires == fires]
        for fires in (True, False)
    )
    return DryRun(classification=classification, routes=firing, passed_over=passed_over)


@router.put("/{route}", responses=CONDITIONAL_WRITE)
async def put_route(
    collection: OpenCollection,
    route: RouteName,
    front_end: CurrentFrontEnd,
    key: CurrentKey,
    settings: RouteSettings,
    condition: Conditional,
    response: Response,
) -> NewRoute | RouteInfo:
    """Create or replace a route. It applies to documents that are classified from now on.

    Replacing a route that is disabled enables it.
    """
    _check(settings.when)
    if isinstance(settings.to, ToWebhook):
        url = parse_webhook(settings.to.webhook)
        # A name that does not resolve yet may later; every delivery is checked again.
        with suppress(OSError):
            async with asyncio.timeout(_RESOLVE_SECONDS):
                await AddressGuard(front_end.store.settings.webhook_allow).addresses(url)
    new = rules.Route(
        name=route,
        secret=new_secret(),
        when=rules.When(**settings.when.model_dump()),
        priority=settings.priority,
        stop=settings.stop,
        **settings.to.model_dump(),
    )
    new, created = await run_in_threadpool(routes.put_route, collection, new, condition)
    info = await run_in_threadpool(route_info, collection, new, key)
    response.headers["etag"] = info.etag
    return NewRoute(**info.model_dump(), secret=new.secret) if created else info


def _check(when: When) -> None:
    check_json(when.model_dump(), "`when`")
    if when.label and (when.unknown or when.failed):
        raise BadInput("No document both has a label and is unknown or failed. Use two routes.")
    if when.unknown and when.failed:
        raise BadInput("No document is both unknown and failed. Use two routes.")
    if when.text is not None:
        parse_query(when.text)
    for path, condition in (when.metadata or {}).items():
        sortable_ranges(path, condition)


@router.get("/{route}", responses=WITH_ETAG)
def get_route(
    collection: OpenCollection, route: RouteName, key: CurrentKey, response: Response
) -> RouteInfo:
    """One route, without its secret."""
    info = route_info(collection, routes.get_route(collection, route), key)
    response.headers["etag"] = info.etag
    return info


@router.post("/{route}/enable")
def enable_route(collection: OpenCollection, route: RouteName, key: CurrentKey) -> RouteInfo:
    """Send again to a webhook that answered 410 Gone, beginning with the events that waited."""
    return route_info(collection, routes.enable_route(collection, route), key)


@router.post("/{route}/rotate-secret")
def rotate_route_secret(
    collection: OpenCollection, route: RouteName, key: CurrentKey, rotation: Rotation | None = None
) -> NewRoute:
    """Give the route a new signing secret. During the overlap, webhooks carry both signatures."""
    overlap = (rotation or Rotation()).overlap_seconds
    rotated = routes.rotate_secret(collection, route, overlap_seconds=overlap)
    return NewRoute(**route_info(collection, rotated, key).model_dump(), secret=rotated.secret)


@router.delete("/{route}", status_code=204, response_class=Response, responses=PRECONDITION_FAILED)
def delete_route(collection: OpenCollection, route: RouteName, condition: Conditional) -> None:
    """Delete a route. Its deliveries that still wait are marked as failed."""
    routes.delete_route(collection, route, condition)
