"""Creating and changing collections, their routes, and lexicons."""

import secrets
import time
from typing import Any

from msgspec.structs import replace

from pagehound.errors import Conflict, NotFound, TooLarge
from pagehound.layout.descriptor import DESCRIPTOR_VERSION
from pagehound.routing.rules import Route, in_order
from pagehound.store.collection import Collection, stage_record
from pagehound.store.lexicons import lexicon_entry, stage_lexicon, stage_lexicon_removal
from pagehound.store.records import CollectionRecord
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction
from pagehound.words.lattice import RECOGNISER_VERSION
from pagehound.words.lexicon import Lexicon

MAX_ROUTES = 2000


def put_collection(store: Store, name: str, settings: dict[str, Any]) -> Collection:
    """Create or change it. Settings that are left out keep their value."""

    def attempt(transaction: Transaction) -> str:
        changes = dict(settings)
        if "lexicon" in changes:
            lexicon = changes["lexicon"]
            changes["lexicon_version"] = (
                lexicon_entry(store.redis, lexicon).version if lexicon else 0
            )
        if collection_id := store.collection_ids().get(name):
            _stage_settings(transaction, Collection(store, collection_id), changes)
            return collection_id
        record = CollectionRecord(
            secrets.token_hex(6), name, int(time.time()), DESCRIPTOR_VERSION, RECOGNISER_VERSION
        )
        stage_record(transaction, replace(record, **changes))
        store.stage_name(transaction, name, record.id)
        return record.id

    return Collection(store, store.change_directory(attempt))


def delete_collection(store: Store, name: str) -> None:
    store.change_directory(lambda t: Collection.named(store, name).stage_removal(t))


def reconsider(collection: Collection) -> None:
    """Classify and route again every document that has no class, or that no route took."""
    changes = {"reconsidering": secrets.token_hex(4)}
    collection.transact(lambda transaction: _stage_settings(transaction, collection, changes))


def _stage_settings(
    transaction: Transaction, collection: Collection, changes: dict[str, Any]
) -> None:
    collection.guard(transaction)
    old, new = collection.record, replace(collection.record, **changes)
    if new == old:
        return
    stage_record(transaction, new)
    if new.bits != old.bits:
        collection.stage_job(transaction, "refit")
    if new.page_settings != old.page_settings:
        collection.stage_counter(transaction, "revising", *collection.counters("documents"))
        collection.stage_counter(transaction, "revised_to", 0)
        collection.stage_job(transaction, "revise")


def put_lexicon(store: Store, name: str, lexicon: Lexicon) -> None:
    def attempt(transaction: Transaction) -> None:
        version = stage_lexicon(store.redis, transaction, name, lexicon)
        for collection in _users_of(store, name):
            _stage_settings(transaction, collection, {"lexicon_version": version})

    store.change_directory(attempt)


def delete_lexicon(store: Store, name: str) -> None:
    def attempt(transaction: Transaction) -> None:
        lexicon_entry(store.redis, name)
        if users := ", ".join(collection.record.name for collection in _users_of(store, name)):
            raise Conflict(f"The lexicon is used by {users}. Set `lexicon` to null there first.")
        stage_lexicon_removal(store.redis, transaction, name)
        store.stage_compaction(transaction)

    store.change_directory(attempt)


def _users_of(store: Store, lexicon: str) -> list[Collection]:
    return [found for found in all_collections(store) if found.record.lexicon == lexicon]


def all_collections(store: Store) -> list[Collection]:
    collections = []
    for collection_id in store.collection_ids().values():
        try:
            collections.append(Collection(store, collection_id))
        except NotFound:
            continue
    return collections


def get_route(collection: Collection, name: str) -> Route:
    if route := collection.record.route(name):
        return route
    raise NotFound(f"The collection `{collection.record.name}` has no route `{name}`.")


def put_route(collection: Collection, route: Route) -> bool:
    """True if it is new. A route that is replaced keeps its secret and its place among equals."""

    def attempt(transaction: Transaction) -> bool:
        routes = {known.name: known for known in collection.record.routes}
        old = routes.get(route.name)
        routes[route.name] = replace(route, secret=old.secret) if old else route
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
