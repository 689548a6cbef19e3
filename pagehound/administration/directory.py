"""Changes that reach both the directory and collections, which no one transaction can do.

Such a change is decided by a transaction on the directory, which also notes its sequel: what is
left to do in collections. The request then does that. If it is killed, the `Settle` job does, and
so does the next change before it is decided. Changes thus take effect whole, and one at a time.
"""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from pagehound.administration.settings import stage_settings
from pagehound.errors import NotFound
from pagehound.jobs.types import Settle
from pagehound.records import CollectionRecord
from pagehound.store import removal
from pagehound.store.collection import Collection, open_collections, stage_record
from pagehound.store.lexicons import lexicon_entries
from pagehound.store.slots import SHARED, key_prefix
from pagehound.store.store import SEQUEL, Store
from pagehound.store.transaction import Stale, Transaction, transact

_REQUEST_SECONDS = 2
"""How long the job leaves a sequel to its request."""

_TYPES = {field.name: field.type for field in msgspec.structs.fields(CollectionRecord)}
_one_at_a_time = threading.Lock()
"""Threads that did not take turns would only make each other start over."""


class Sequel(msgspec.Struct, frozen=True):
    created: CollectionRecord | None = None
    changed: dict[str, dict[str, Any]] = {}
    """New settings, by the collection's id."""
    removed: str | None = None


def decide(store: Store, attempt: Callable[[Transaction], Sequel]) -> Sequel:
    """Commit what `attempt` stages in the directory, and carry out the sequel that it returns."""

    def noting(transaction: Transaction) -> Sequel:
        if _carry_out(store):
            raise Stale
        if (sequel := attempt(transaction)) != Sequel():
            # The token tells it from an earlier sequel of the same content.
            transaction.do("SET", SEQUEL, msgspec.msgpack.encode((secrets.token_hex(8), sequel)))
            store.ledger.enqueue(transaction, Settle(), at=time.time() + _REQUEST_SECONDS)
        return sequel

    with _one_at_a_time:
        sequel = store.change_directory(noting)
        _carry_out(store)
    return sequel


def settle(store: Store, job: Settle) -> None:
    def follow_lexicon(_: Transaction) -> Sequel:
        for collection in open_collections(store, [job.collection]):
            record = collection.record
            entry = lexicon_entries(store.redis).get(record.lexicon or "")
            if (version := entry.version if entry else 0) != record.lexicon_version:
                changes = {"lexicon": entry and record.lexicon, "lexicon_version": version}
                return Sequel(changed={collection.id: changes})
        return Sequel()

    if job.collection == SHARED:
        _carry_out(store)
    else:
        decide(store, follow_lexicon)


def _carry_out(store: Store) -> bool:
    """Whether there was a sequel. Several processes may carry out the same one."""
    if (noted := store.redis.get(SEQUEL)) is None:
        return False
    _, sequel = msgspec.msgpack.decode(noted, type=tuple[str, Sequel])

    def while_noted(stage: Callable[[Transaction], None], transaction: Transaction) -> None:
        # What has been decided is carried out even if Redis is full, or it would bar deletions.
        transaction.frees_memory = True
        if store.redis.get(SEQUEL) == noted:
            stage(transaction)

    if sequel.created:
        transact(store.redis, partial(while_noted, partial(_stage_new, store, sequel.created)))
    for collection in open_collections(store, sequel.changed):
        stage = partial(_stage_changes, collection, sequel.changed[collection.id])
        with suppress(NotFound):
            collection.transact(partial(while_noted, stage))
    if sequel.removed:
        removal.close(store, sequel.removed)
    store.change_directory(partial(while_noted, partial(_stage_end, store, sequel)))
    return True


def _stage_new(store: Store, record: CollectionRecord, transaction: Transaction) -> None:
    if not store.has_collection(record.id):
        transaction.expect("EXISTS", key_prefix(record.id) + "state", reply=0)
        stage_record(transaction, record)


def _stage_changes(
    collection: Collection, changes: dict[str, Any], transaction: Transaction
) -> None:
    typed = {name: msgspec.convert(value, _TYPES[name]) for name, value in changes.items()}
    stage_settings(transaction, collection, typed)


def _stage_end(store: Store, sequel: Sequel, transaction: Transaction) -> None:
    if sequel.created:
        store.stage_name(transaction, sequel.created.name, sequel.created.id)
    if sequel.removed:
        removal.stage_drop(store, transaction, sequel.removed)
    transaction.do("DEL", SEQUEL)
    store.ledger.cancel(transaction, Settle())
