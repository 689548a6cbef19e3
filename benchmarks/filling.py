"""Writes one-page documents straight into a running service's store, in its own format.

Millions of pages cannot be uploaded in a benchmark's time. These have no original and no
descriptor, but every key that Redis holds for an uploaded page.
"""

import hashlib
import time

import msgspec
import numpy as np
from msgspec.structs import replace

from pagehound.history import ACTIONS
from pagehound.records import DocumentRecord, HistoryEntry
from pagehound.settings import Settings
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection, stage_record
from pagehound.store.columns import batches
from pagehound.store.documents import SUMMARY, Documents, identity, summarise
from pagehound.store.pages import OWNER, Pages, PageState
from pagehound.store.store import Store

_HISTORY = tuple(
    HistoryEntry(0, ACTIONS.index(action), actor)
    for action, actor in (("created", "(no key)"), ("processed", None))
)


def open_collection(service, name, **settings):
    """Create the collection over HTTP, and return the engine's handle of it."""
    service.client.put(f"/v1/collections/{name}", json=settings).raise_for_status()
    store = Store(Settings(redis_url=service.redis_url, blob_url=str(service.folder / "blobs")))
    return Collection(store, name=name)


def set_embedding(collection, embedding, pages):
    """As if it had been fitted on `pages` pages, so that no refit starts."""

    def attempt(transaction):
        name = Codes.stage_new(transaction, collection, embedding).name
        fitted = {"embedding": name, "embedding_bits": embedding.bits, "fitted_pages": pages}
        stage_record(transaction, replace(collection.record, **fitted))

    collection.transact(attempt)


def add_documents(collection, count, codes=None):
    """Add `count` ready documents, with `codes` (count, bytes) if given. Returns their rows."""
    numbers, rows = collection.allocate(documents=count, rows=count)
    for batch in batches(range(count), 2000):
        at = slice(batch.start, batch.stop)
        own_codes = None if codes is None else codes[at]
        collection.transact(lambda t: _stage(t, collection, numbers[at], rows[at], own_codes))  # noqa: B023
    return rows


def _stage(transaction, collection, numbers, rows, codes):
    now, pages = int(time.time()), Pages(collection)
    records = [
        DocumentRecord(
            number,
            f"archive/box-{number // 1000:05}/scan-{number:08}.tif",
            hashlib.sha256(b"%d" % number).digest(),
            now,
            row,
            1,
            "ready",
            indexed=True,
            history=_HISTORY,
        )
        for number, row in zip(numbers, rows, strict=True)
    ]
    encoded = (part for r in records for part in (r.number, msgspec.msgpack.encode(r)))
    transaction.do("HSET", collection.prefix + "documents", *encoded)
    identities = (part for r in records for part in (identity(None, r.sha256), r.number))
    transaction.do("HSET", collection.prefix + "identities", *identities)
    summaries = np.full(len(records), np.array(summarise(records[0]), SUMMARY))
    Documents(collection).summaries.stage(transaction, numbers.start, summaries)
    pages.stage_new(transaction, rows, PageState(2544, 3300, described=True))
    owners = np.array([(number, True, codes is not None) for number in numbers], OWNER)
    pages.owners.stage(transaction, rows.start, owners)
    if codes is not None:
        Codes(collection, collection.record.embedding).column.stage(transaction, rows.start, codes)
    for counter in ("documents", "pages"):
        collection.stage_count(transaction, counter, len(records))
    collection.log.stage(transaction, "documents", numbers, "created")
    collection.log.stage(transaction, "owners", rows)
