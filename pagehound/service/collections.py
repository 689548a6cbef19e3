"""Creating, changing and deleting collections."""

import secrets
import time
from typing import Any

from msgspec.structs import replace

from pagehound.errors import NotFound
from pagehound.layout.descriptor import DESCRIPTOR_VERSION
from pagehound.store.collection import Collection, stage_record
from pagehound.store.lexicons import lexicon_entry
from pagehound.store.records import CollectionRecord
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction
from pagehound.words.lattice import RECOGNISER_VERSION

VERSIONS = DESCRIPTOR_VERSION, RECOGNISER_VERSION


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
            stage_settings(transaction, Collection(store, collection_id), changes)
            return collection_id
        record = CollectionRecord(secrets.token_hex(6), name, int(time.time()), *VERSIONS)
        stage_record(transaction, replace(record, **changes))
        store.stage_name(transaction, name, record.id)
        return record.id

    return Collection(store, store.change_directory(attempt))


def delete_collection(store: Store, name: str) -> None:
    store.change_directory(lambda t: Collection(store, name=name).stage_removal(t))


def reconsider(collection: Collection) -> None:
    """Classify and route again every document that has no class, or that no route took."""
    changes = {"reconsidering": secrets.token_hex(4)}
    collection.transact(lambda transaction: stage_settings(transaction, collection, changes))


def stage_settings(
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


def all_collections(store: Store) -> list[Collection]:
    collections = []
    for collection_id in store.collection_ids().values():
        try:
            collections.append(Collection(store, collection_id))
        except NotFound:
            continue
    return collections
