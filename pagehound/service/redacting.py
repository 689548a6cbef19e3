"""Taking the pages of deleted parts out of the original that a stack's other parts still need."""

import numpy as np

from pagehound.errors import Busy
from pagehound.imaging.redaction import redact
from pagehound.service.decoding import count_pages
from pagehound.service.sandbox import Sandbox
from pagehound.store.collection import Collection
from pagehound.store.columns import CHUNK, batches
from pagehound.store.documents import Documents, Flag, original_name
from pagehound.store.jobs import Job
from pagehound.store.journal import postpone_during_backup
from pagehound.store.store import Store


def redact_original(store: Store, sandbox: Sandbox, collection_id: str, number: int) -> None:
    """Goes on until the blob agrees with the stack, which may change or go meanwhile."""
    name, written = original_name(collection_id, number), None
    while (kept := _kept_pages(store, collection_id, number)) and kept != written:
        with store.blobs.source(name) as source:
            content = sandbox.call(redact, source, kept)
        sandbox.call(count_pages, content)  # the only copy never gives way to one that fails
        postpone_during_backup(store.redis)
        store.blobs.replace(name, content)
        written = kept
    if not kept:
        store.delete_blobs([name])


def find_unredacted(collection: Collection) -> None:
    """Once for a collection, since a store may hold stacks whose parts went without a `redact`."""
    documents, (last,) = Documents(collection), collection.counters("last_document")
    for span in batches(range(last + 1), CHUNK):
        flags = documents.summaries.read(span)["flags"]
        stacks = span.start + np.flatnonzero(flags & Flag.STACK.value)
        for stack in documents.find(stacks.tolist()).values():
            if stack.incomplete:
                collection.store.ledger.add(Job("redact", collection.id, (stack.number,)))
    collection.transact(lambda transaction: collection.stage_counter(transaction, "redacting", 1))


def _kept_pages(store: Store, collection_id: str, number: int) -> set[int]:
    if not store.has_collection(collection_id):
        return set()
    documents = Documents(Collection(store, collection_id))
    if (stack := documents.find([number]).get(number)) is None:
        return set()
    if len(parts := documents.find(stack.parts)) < len(stack.parts):
        raise Busy("The stack's parts are changing.")
    return {page for part in parts.values() for page in part.pages}
