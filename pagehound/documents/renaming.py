"""Renaming a label, or merging it into another.

One transaction changes the routes and notes the renaming in the collection's record. From then on
new documents get the new name, and the stored ones are changed a batch at a time.
"""

import time
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.errors import Conflict, NotFound
from pagehound.jobs.types import RenameLabel
from pagehound.labels import caseless
from pagehound.records import Renaming
from pagehound.routing.rules import Route
from pagehound.store.collection import Collection, stage_record
from pagehound.store.labels import Labels
from pagehound.store.transaction import Transaction

_DOCUMENTS_AT_ONCE = 200
_REQUEST_SECONDS = 10


class Renamed(NamedTuple):
    label: str
    merged: bool
    routes: list[str]
    """Those that named the old label, and now name the new one."""
    unchanged_routes: list[str]
    """Those that still name the old label, because the other class has routes of its own."""
    done: bool


def rename_label(collection: Collection, label: str, name: str, actor: str) -> Renamed:
    """Works for some seconds, and leaves the rest of a large collection to a job."""
    renamed = collection.transact(partial(_stage_beginning, collection, label, name, actor))
    return renamed._replace(done=continue_renaming(collection, _REQUEST_SECONDS))


def continue_renaming(collection: Collection, seconds: float) -> bool:
    """True once no renaming is under way."""
    deadline = time.monotonic() + seconds
    collection.reload()
    while (renaming := collection.record.renaming) and time.monotonic() < deadline:
        change(collection, partial(_rename_some, renaming), actor=renaming.actor)
        collection.reload()
    return collection.record.renaming is None


def _stage_beginning(
    collection: Collection, label: str, name: str, actor: str, transaction: Transaction
) -> Renamed:
    settings, labels = collection.record, Labels(collection)
    if settings.renaming:
        raise Conflict(f"`{settings.renaming.old}` is still being renamed. Try again shortly.")
    if (old := labels.spelling(label)) is None:
        raise NotFound(f"The collection `{settings.name}` has no label `{label}`.")
    existing = labels.spelling(name, transaction)
    merged = existing not in (None, old)
    new = existing if existing and merged else name
    if new == old:
        return Renamed(new, False, [], [], True)
    naming = [route.name for route in settings.routes if route.when.names(old)]
    # Otherwise every document of the merged class would go down the routes of both.
    follow = not (merged and any(_names_only(route, new, old) for route in settings.routes))
    routes = tuple(
        _with_name(route, old, new) if follow and route.name in naming else route
        for route in settings.routes
    )
    dissolved = tuple(new if one == old else one for one in settings.dissolved)
    renaming = Renaming(old, new, actor)
    stage_record(
        transaction, replace(settings, routes=routes, renaming=renaming, dissolved=dissolved)
    )
    collection.stage_counter(transaction, "renamed_to", 0)
    collection.stage_count(transaction, "example_changes", 1)
    collection.enqueue(transaction, RenameLabel(collection.id), at=time.time() + _REQUEST_SECONDS)
    return Renamed(new, merged, naming if follow else [], [] if follow else naming, False)


def _names_only(route: Route, label: str, other: str) -> bool:
    return route.when.names(label) and not route.when.names(other)


def _with_name(route: Route, old: str, new: str) -> Route:
    names = (new if caseless(one) == caseless(old) else one for one in route.when.labels)
    label = new if isinstance(route.when.label, str) else list(dict.fromkeys(names))
    return replace(route, when=replace(route.when, label=label))


def _rename_some(renaming: Renaming, lifecycle: Lifecycle) -> None:
    collection, transaction = lifecycle.collection, lifecycle.transaction
    if collection.record.renaming != renaming:
        return
    collection.expect_counter(transaction, "renamed_to")
    done, last = collection.counters("renamed_to", "last_document")
    numbers = range(done + 1, min(done + _DOCUMENTS_AT_ONCE, last) + 1)
    for document in lifecycle.documents.find(numbers, transaction).values():
        lifecycle.rename_label(document)
    collection.stage_counter(transaction, "renamed_to", done + len(numbers))
    if done + len(numbers) == last:
        stage_record(transaction, replace(collection.record, renaming=None))
