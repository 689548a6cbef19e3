"""Changing a collection's routes."""

from msgspec.structs import replace

from pagehound.errors import NotFound, TooLarge
from pagehound.routing.rules import Route, in_order
from pagehound.store.collection import Collection, stage_record
from pagehound.store.transaction import Transaction

MAX_ROUTES = 2000


def get_route(collection: Collection, name: str) -> Route:
    if route := collection.record.route(name):
        return route
    raise NotFound(f"The collection `{collection.record.name}` has no route `{name}`.")


def put_route(collection: Collection, route: Route) -> bool:
    """True if it is new. A route that is replaced keeps its secret and its place among equals."""

    def attempt(transaction: Transaction) -> bool:
        routes = {known.name: known for known in collection.record.routes}
        old = routes.get(route.name)
        serial = max((known.serial for known in routes.values()), default=0) + 1
        routes[route.name] = replace(
            route, secret=old.secret if old else route.secret, serial=old.serial if old else serial
        )
        if len(routes) > MAX_ROUTES:
            raise TooLarge(f"A collection may have at most {MAX_ROUTES:,} routes.")
        stage_record(transaction, replace(collection.record, routes=in_order([*routes.values()])))
        return old is None

    return collection.transact(attempt)


def delete_route(collection: Collection, name: str) -> None:
    def attempt(transaction: Transaction) -> None:
        gone = get_route(collection, name)
        routes = tuple(route for route in collection.record.routes if route is not gone)
        stage_record(transaction, replace(collection.record, routes=routes))
        collection.stage_job(transaction, "deliver", name)
        collection.store.stage_compaction(transaction)

    collection.transact(attempt)
