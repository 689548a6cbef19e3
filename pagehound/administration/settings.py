"""Changing a collection's settings, and owing the work that follows from that."""

import secrets
from typing import Any

from msgspec.structs import replace

from pagehound.jobs.types import Refit, Reprocess
from pagehound.store.collection import Collection, stage_record
from pagehound.store.transaction import Transaction

_AFFECTING_DOCUMENTS = "read_text", "lexicon_version", "min_confidence"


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
