"""Format 1's document records, and all that is counted or indexed from them."""

from typing import Any

import msgspec
from msgspec.structs import replace

from pagehound import history
from pagehound.jobs.queues import Priority
from pagehound.jobs.types import Finish, Redact, Reprocess
from pagehound.records import DocumentRecord
from pagehound.store.collection import Collection, Counter, stage_record
from pagehound.store.columns import CHUNK
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages, PageState
from pagehound.store.slots import shared_key
from pagehound.store.transaction import Transaction

_CREATED_AT, _LABELLED_AT, _EDITED = 3, 12, 25
"""Places in a record."""
_RECOUNTED: tuple[Counter, ...] = ("documents", "pages", "pending", "failed", "review")
_DROPPED_KEYS = "labels", "coming-lessons", "log", "words:log"
_DROPPED_COUNTERS = "lessons", "rereadings", "revising", "revised_to"


def stage_beginning(collection: Collection, transaction: Transaction) -> None:
    """Drop what `stage_documents` builds anew, and restart a change of settings under way."""
    prefix, (last,) = collection.prefix, collection.counters("last_document")
    summaries = (f"summaries:{chunk}" for chunk in range(last // CHUNK + 1))
    for key in (*_DROPPED_KEYS, *summaries):
        transaction.do("UNLINK", prefix + key)
    transaction.do("HDEL", prefix + "state", *_RECOUNTED, *_DROPPED_COUNTERS)
    old = msgspec.msgpack.decode(collection.redis.get(prefix + "record"))
    if collection.redis.zscore(shared_key("due:crf"), f"revise {collection.id}") is not None:
        resumed = replace(
            collection.record,
            reprocessing="migrated",
            retrying=bool(old.get("reconsidering")),
            examples_unread=collection.record.read_text,
        )
        stage_record(transaction, resumed)
        collection.stage_counter(transaction, "to_reprocess", *collection.counters("documents"))
        collection.enqueue(transaction, Reprocess(collection.id))


def stage_documents(collection: Collection, numbers: range, transaction: Transaction) -> None:
    stored = collection.redis.hmget(collection.prefix + "documents", numbers)
    olds = [_decode(data) for data in stored if data]
    all_pages = Pages(collection).get_many([old.rows for old in olds])
    for old, pages in zip(olds, all_pages, strict=True):
        new = _migrated(old, pages, reads_text=collection.record.read_text)
        Documents(collection).stage(transaction, None, new)
        if new.pending:
            collection.enqueue(transaction, Finish(collection.id, Priority.BATCH, new.number, 1))
        if new.incomplete:  # Format 1 may have left content of a deleted part in the original.
            collection.enqueue(transaction, Redact(collection.id, new.number))


def _decode(data: bytes) -> DocumentRecord:
    """Format 1 left `edited` empty where it followed from the time of the label."""
    fields: list[Any] = msgspec.msgpack.decode(data)
    written = fields[_EDITED] if len(fields) > _EDITED else None
    labelled_later = len(fields) > _LABELLED_AT and fields[_LABELLED_AT] > fields[_CREATED_AT]
    record = msgspec.convert(fields[:_EDITED], DocumentRecord, builtin_types=(bytes,))
    return replace(record, edited=labelled_later if written is None else written)


def _migrated(old: DocumentRecord, pages: list[PageState], *, reads_text: bool) -> DocumentRecord:
    # Only a person could have taken such a document out of review.
    unknown = old.prediction is not None and old.prediction.label is None
    needs_a_look = unknown or (any(page.failed for page in pages) and old.kind == "page")
    is_stack, has_failed = bool(old.parts), old.status == "failed" and not old.parts
    created = history.entry_for("created", None, old.created_at, None, old)
    return replace(
        old,
        status="ready" if is_stack else old.status,
        error=None if is_stack else old.error,
        review="failed" if has_failed else old.review,
        dismissed=old.status == "ready" and not is_stack and needs_a_look and old.review is None,
        prediction=old.prediction and replace(old.prediction, text_allowed=reads_text),
        history=(created,) if created else (),
        updated_after=max(old.labelled_at - old.created_at, 0),
    )
