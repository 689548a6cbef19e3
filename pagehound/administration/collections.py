"""Creating, changing and deleting collections."""

import secrets
import time
from typing import Any

from msgspec.structs import replace

from pagehound.conditions import ALWAYS, Condition
from pagehound.indexes.caches import VERSIONS
from pagehound.jobs.types import Refit, Reprocess
from pagehound.queries.collections import collection_etag
from pagehound.records import CollectionRecord
from pagehound.store.collection import Collection, stage_record
from pagehound.store.lexicons import lexicon_entry
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction

_AFFECTING_DOCUMENTS = "read_text", "lexicon_version", "min_confidence"


def put_collection(
    store: Store, name: str, settings: dict[str, Any], condition: Condition = ALWAYS
) -> Collection:
    """Create or change it. Settings that are left out keep their value."""

    def attempt(transaction: Transaction) -> str:
        changes = dict(settings)
        if "lexicon" in changes:
            lexicon = changes["lexicon"]
            changes["lexicon_version"] = (
                lexicon_entry(store.redis, lexicon).version if lexicon else 0
            )
        if collection := _checked(store, name, condition):
            collection.guard(transaction)
            stage_settings(transaction, collection, changes)
            return collection.id
        record = CollectionRecord(secrets.token_hex(6), name, int(time.time()), *VERSIONS)
        stage_record(transaction, replace(record, **changes))
        store.stage_name(transaction, name, record.id)
        return record.id

    return Collection(store, store.change_directory(attempt))


def delete_collection(store: Store, name: str, condition: Condition = ALWAYS) -> None:
    def attempt(transaction: Transaction) -> None:
        (_checked(store, name, condition) or Collection(store, name=name)).stage_removal(
            transaction
        )

    store.change_directory(attempt)


def _checked(store: Store, name: str, condition: Condition) -> Collection | None:
    """Settings change only within `change_directory`, so this holds until the commit."""
    collection_id = store.collection_id(name)
    collection = Collection(store, collection_id) if collection_id else None
    etag = collection_etag(collection.record) if collection else None
    condition.check(etag, f"The collection `{name}`")
    return collection


def retry_collection(collection: Collection) -> None:
    """Process again every document that failed, has no class, or that no route took."""
    collection.transact(lambda t: stage_settings(t, collection, {"retrying": True}, reprocess=True))


def stage_settings(
    transaction: Transaction,
    collection: Collection,
    changes: dict[str, Any],
    *,
    reprocess: bool = False,
) -> None:
    """`transaction` must be guarded by the collection. Reprocessing starts from the beginning."""
    old, new = collection.record, replace(collection.record, **changes)
    (documents,) = collection.counters("documents")
    if new.read_text != old.read_text:
        new = replace(new, examples_unread=new.read_text and documents > 0)
    if reprocess or any(getattr(old, name) != getattr(new, name) for name in _AFFECTING_DOCUMENTS):
        new = replace(new, reprocessing=secrets.token_hex(4))
        collection.stage_counter(transaction, "to_reprocess", documents)
        collection.stage_counter(transaction, "examples_read_to", 0)
        collection.stage_counter(transaction, "reprocessed_to", 0)
        collection.enqueue(transaction, Reprocess(collection.id))
    if new.bits != old.bits:
        collection.enqueue(transaction, Refit(collection.id))
    if new != old:
        stage_record(transaction, new)
