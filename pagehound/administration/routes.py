"""Changing a collection's routes."""

import time

from msgspec.structs import replace

from pagehound.conditions import ALWAYS, Condition
from pagehound.errors import Conflict, NotFound, TooLarge
from pagehound.jobs.types import Deliver
from pagehound.queries.routes import route_etag
from pagehound.routing.rules import OldSecret, Route, in_order
from pagehound.routing.webhooks import new_secret
from pagehound.store.collection import Collection, stage_record
from pagehound.store.deliveries import Deliveries
from pagehound.store.transaction import Transaction

MAX_ROUTES = 2000
MAX_OLD_SECRETS = 5


def _check(collection: Collection, name: str, condition: Condition) -> None:
    route = collection.record.route(name)
    condition.check(route_etag(route) if route else None, f"The route `{name}`")


def get_route(collection: Collection, name: str) -> Route:
    if route := collection.record.route(name):
        return route
    raise NotFound(f"The collection `{collection.record.name}` has no route `{name}`.")


def put_route(
    collection: Collection, route: Route, condition: Condition = ALWAYS
) -> tuple[Route, bool]:
    """The route as it is stored, and whether it is new.

    A route that is replaced keeps its secrets and its place among equals, and is enabled.
    """

    def attempt(transaction: Transaction) -> tuple[Route, bool]:
        _check(collection, route.name, condition)
        routes = collection.record.routes
        if old := collection.record.route(route.name):
            new = replace(route, secret=old.secret, old_secrets=old.old_secrets, serial=old.serial)
        elif len(routes) >= MAX_ROUTES:
            raise TooLarge(f"A collection may have at most {MAX_ROUTES:,} routes.")
        else:
            new = replace(route, serial=max((known.serial for known in routes), default=0) + 1)
        stage_route(transaction, collection, old, new)
        return new, old is None

    return collection.transact(attempt)


def enable_route(collection: Collection, name: str) -> Route:
    """Send again to a webhook that answered 410 Gone, beginning with the events that waited."""

    def attempt(transaction: Transaction) -> Route:
        old = get_route(collection, name)
        new = replace(old, disabled_at=None)
        stage_route(transaction, collection, old, new)
        return new

    return collection.transact(attempt)


def rotate_secret(collection: Collection, name: str, *, overlap_seconds: float) -> Route:
    """Give the route a new secret. Earlier ones go on signing for at most `overlap_seconds`.

    All that still sign are kept, so a call that is repeated does not lock the receiver out.
    """

    def attempt(transaction: Transaction) -> Route:
        old, now = get_route(collection, name), time.time()
        end = now + overlap_seconds
        earlier = [OldSecret(old.secret, end), *old.overlapping_secrets(now)]
        kept = tuple(replace(one, expires_at=min(one.expires_at, end)) for one in earlier)
        new = replace(old, secret=new_secret(), old_secrets=kept if overlap_seconds else ())
        if len(new.old_secrets) > MAX_OLD_SECRETS:
            raise Conflict(
                f"{MAX_OLD_SECRETS} earlier secrets still sign this route's webhooks. "
                "Wait until one expires, or rotate without an overlap."
            )
        stage_route(transaction, collection, old, new)
        return new

    return collection.transact(attempt)


def delete_route(collection: Collection, name: str, condition: Condition = ALWAYS) -> None:
    def attempt(transaction: Transaction) -> None:
        _check(collection, name, condition)
        stage_route(transaction, collection, get_route(collection, name), None)
        collection.store.stage_compaction(transaction)

    collection.transact(attempt)


def stage_route(
    transaction: Transaction, collection: Collection, old: Route | None, new: Route | None
) -> None:
    """Create, change or remove a route, and have its waiting events looked at again."""
    # Replacing it in place keeps the order of routes that have the same priority and serial.
    changed = [new if route is old else route for route in collection.record.routes]
    routes = [route for route in (changed if old else [*changed, new]) if route]
    stage_record(transaction, replace(collection.record, routes=in_order(routes)))
    if old and old.webhook:
        collection.enqueue(transaction, Deliver(collection.id, old.name))
        if all(route.webhook != old.webhook for route in routes):
            Deliveries(collection).stage_throttle(transaction, old.webhook, None)
