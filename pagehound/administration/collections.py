"""Creating, changing and deleting collections."""

import secrets
import time
from typing import Any

from msgspec.structs import replace

from pagehound.administration.directory import Sequel, decide
from pagehound.administration.settings import stage_settings
from pagehound.conditions import ALWAYS, Condition
from pagehound.indexes.caches import VERSIONS
from pagehound.queries.collections import collection_etag
from pagehound.records import CollectionRecord
from pagehound.store.collection import Collection, open_collections
from pagehound.store.lexicons import lexicon_entry
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction


def put_collection(
    store: Store, name: str, settings: dict[str, Any], condition: Condition = ALWAYS
) -> Collection:
    """Create or change it. Settings that are left out keep their value."""

    def attempt(transaction: Transaction) -> Sequel:
        changes = dict(settings)
        if "lexicon" in changes:
            lexicon = changes["lexicon"]
            changes["lexicon_version"] = (
                lexicon_entry(store.redis, lexicon).version if lexicon else 0
            )
        if collection := _checked(store, name, condition):
            return Sequel(changed={collection.id: changes})
        record = CollectionRecord(secrets.token_hex(6), name, int(time.time()), *VERSIONS)
        # After a failover, a name may lead to a collection whose record is lost.
        return Sequel(created=replace(record, **changes), removed=store.collection_id(name))

    sequel = decide(store, attempt)
    return Collection(store, sequel.created.id if sequel.created else min(sequel.changed))


def delete_collection(store: Store, name: str, condition: Condition = ALWAYS) -> None:
    def attempt(transaction: Transaction) -> Sequel:
        _checked(store, name, condition)
        store.stage_name(transaction, name, None)
        transaction.frees_memory = True
        return Sequel(removed=store.collection_id(name) or Collection(store, name=name).id)

    decide(store, attempt)


def _checked(store: Store, name: str, condition: Condition) -> Collection | None:
    """Settings change only through `decide`, so this holds until the commit."""
    collection_id = store.collection_id(name)
    collection = next(iter(open_collections(store, filter(None, [collection_id]))), None)
    etag = collection_etag(collection.record) if collection else None
    condition.check(etag, f"The collection `{name}`")
    return collection


def retry_collection(collection: Collection) -> None:
    """Process again every document that failed, has no class, or that no route took."""
    collection.transact(lambda t: stage_settings(t, collection, {"retrying": True}, reprocess=True))
