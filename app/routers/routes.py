"""Routes, which send documents to workflows."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Form, Path, Response
from msgspec.structs import asdict
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import (
    COLLECTION,
    NAME_PATTERN,
    Body,
    Front,
    Key,
    Label,
    Name,
    Named,
    OneFile,
    as_source,
)
from pagehound.errors import BadInput
from pagehound.metadata import check_json, parse_object, sortable_ranges
from pagehound.routing import rules
from pagehound.routing.addresses import AddressGuard, parse_webhook
from pagehound.routing.webhooks import new_secret
from pagehound.service import routes
from pagehound.service.asking import Question
from pagehound.service.views import Classification, View
from pagehound.store.access_keys import AccessKey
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


class RouteInfo(View):
    name: str = Field(examples=["invoices"])
    when: dict[str, Any] = Field(examples=[{"label": "invoice"}])
    to: dict[str, str] = Field(examples=[{"stream": "invoices"}])
    """A key that is not full sees only the host of a webhook."""
    priority: int
    stop: bool


class NewRoute(RouteInfo):
    secret: str = Field(examples=["whsec_c2lnbmluZy1zZWNyZXQtZXhhbXBsZQ=="])
    """Signs its webhooks. Shown only when the route is created."""


class RouteList(View):
    routes: list[RouteInfo]
    next_cursor: str | None = Field(examples=[None])


class RouteOutcome(View):
    name: str = Field(examples=["invoices"])
    why: str = Field(examples=["it meets the conditions on label"])


class DryRun(View):
    classification: Classification
    routes: list[RouteOutcome]
    """Those that would fire."""
    passed_over: list[RouteOutcome]


def _info(route: rules.Route, key: AccessKey) -> RouteInfo:
    to = {"stream": route.stream} if route.stream else {"webhook": route.webhook or ""}
    if route.webhook and key.access != "full":
        url = parse_webhook(route.webhook)
        to = {"webhook": f"{url.scheme}://{url.netloc.decode()}"}
    when = {name: value for name, value in asdict(route.when).items() if value is not None}
    return RouteInfo(name=route.name, when=when, to=to, priority=route.priority, stop=route.stop)


@router.get("")
def list_routes(collection: Named, key: Key, paging: Paging) -> RouteList:
    """The collection's routes, in the order in which they are tried."""
    found, next_cursor = paging.cut(collection.record.routes)
    return RouteList(routes=[_info(route, key) for route in found], next_cursor=next_cursor)


@router.post("/test")
def dry_run_routes(
    collection: Named,
    front: Front,
    file: OneFile,
    metadata: Annotated[str, Form(description="A JSON object, as an upload would have.")] = "",
) -> DryRun:
    """Which routes would take this file, and why. Nothing is stored or sent."""
    given = parse_object(metadata, "`metadata`") if metadata else {}
    with as_source(file) as source:
        question = Question(collection, front.caches.of(collection), front.asking, source)
        classification, outcomes = question.route(given)
    firing, passed_over = (
        [RouteOutcome(name=o.route.name, why=o.why) for o in outcomes if o.fires == fires]
        for fires in (True, False)
    )
    return DryRun(classification=classification, routes=firing, passed_over=passed_over)


@router.put("/{route}")
async def put_route(
    collection: Named, route: RouteName, front: Front, key: Key, settings: RouteSettings
) -> NewRoute | RouteInfo:
    """Create or replace a route. It applies to documents that are classified from now on."""
    _check(settings.when)
    if isinstance(settings.to, ToWebhook):
        url = parse_webhook(settings.to.webhook)
        # A name that does not resolve yet may later; every delivery is checked again.
        with suppress(OSError):
            async with asyncio.timeout(_RESOLVE_SECONDS):
                await AddressGuard(front.store.settings.webhook_allow).addresses(url)
    new = rules.Route(
        name=route,
        secret=new_secret(),
        when=rules.When(**settings.when.model_dump()),
        priority=settings.priority,
        stop=settings.stop,
        **settings.to.model_dump(),
    )
    created = await run_in_threadpool(routes.put_route, collection, new)
    info = _info(new, key)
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


@router.get("/{route}")
def get_route(collection: Named, route: RouteName, key: Key) -> RouteInfo:
    """One route, without its secret."""
    return _info(routes.get_route(collection, route), key)


@router.delete("/{route}", status_code=204, response_class=Response)
def delete_route(collection: Named, route: RouteName) -> None:
    """Delete a route. Its deliveries that still wait are marked as failed."""
    routes.delete_route(collection, route)
