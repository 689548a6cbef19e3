"""Accepting uploads. Bytes are synced first, then one transaction records them with their job."""

import hashlib
import io
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pagehound.documents.duplicates import Disagreement, UploadOptions, upload_again
from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.errors import BadInput, Busy, Conflict, NotFound, PagehoundError
from pagehound.imaging.sources import Source
from pagehound.jobs.queues import Priority
from pagehound.jobs.types import Describe, DiscardOriginals, ReadWords
from pagehound.metadata import check_spread
from pagehound.records import DocumentRecord
from pagehound.sandbox import tasks
from pagehound.sandbox.faults import LASTING_FAULTS
from pagehound.sandbox.pool import Sandbox
from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.documents import SHORT_EXAMPLE_PAGES, Documents, identity, original_name

MAX_FILENAME_LENGTH = 4096

_SMALL_UPLOAD_PAGES = 8
"""Someone is probably waiting for a request of up to this many pages."""

_FIRST_JOBS = {"page": (Describe, 16), "word": (ReadWords, 32)}
"""By kind of document: the job, and how many documents one takes."""


class Upload:
    def __init__(self, filename: str, source: Source) -> None:
        self.filename, self.source = filename, source
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").digest()


class Receipt(NamedTuple):
    document: DocumentRecord
    duplicate: bool = False
    refusal: str | None = None
    """Why this file was not taken, although `document` is stored."""
    disagreements: Sequence[Disagreement] = ()


def accept(
    collection: Collection, sandbox: Sandbox, uploads: Sequence[Upload], options: UploadOptions
) -> list[Receipt]:
    """A lone file that is bad raises its error. Among others, it is recorded as failed."""
    _check(collection, uploads, options)
    documents, alone = Documents(collection), len(uploads) == 1
    identities = [identity(options.external_id, upload.sha256) for upload in uploads]
    receipts: dict[int, Receipt] = {}
    # A file comes round again if it is in the request twice, or lost a race with another request.
    while waiting := [at for at in range(len(uploads)) if at not in receipts]:
        new: dict[bytes, int] = {}
        stored = documents.identify([identities[at] for at in waiting])
        for at, document in zip(waiting, stored, strict=True):
            if document is None:
                new.setdefault(identities[at], at)
                continue
            with suppress(NotFound):
                receipts[at] = _again(collection, document, uploads[at], options, alone=alone)
        if new:
            fresh = [(uploads[at], _inspect(sandbox, uploads[at], alone)) for at in new.values()]
            sizes = (pages for _, pages in fresh if isinstance(pages, int))
            check_spread(options.metadata, len(fresh) + (options.split != "none") * sum(sizes))
            created = zip(new.values(), _create(collection, fresh, options), strict=True)
            receipts |= {at: Receipt(document) for at, document in created if document}
    return [receipts[at] for at in range(len(uploads))]


def _check(collection: Collection, uploads: Sequence[Upload], options: UploadOptions) -> None:
    if options.external_id is not None and len(uploads) > 1:
        raise BadInput("An `external_id` names one document. Send one file with it.")
    if options.kind == "word" and options.split != "none":
        raise BadInput("Word images cannot be split. Leave `split` out.")
    if any(len(upload.filename) > MAX_FILENAME_LENGTH for upload in uploads):
        raise BadInput(f"A file name may have at most {MAX_FILENAME_LENGTH:,} characters.")
    pending, background = collection.counters("pending", "background")
    if (pending := pending - background) >= collection.store.settings.max_pending:
        raise Busy(f"{pending:,} documents are waiting already. Send this one again later.")


def _inspect(sandbox: Sandbox, upload: Upload, alone: bool) -> int | PagehoundError:
    """The page count, or why the file cannot be opened."""
    try:
        return sandbox.call(tasks.count_pages, upload.source)
    except LASTING_FAULTS as error:
        if alone:
            raise
        return error


def _again(
    collection: Collection,
    document: DocumentRecord,
    upload: Upload,
    options: UploadOptions,
    *,
    alone: bool,
) -> Receipt:
    known = f"This is the document {Documents(collection).id(document.number)}, which has"
    refusal = None
    if document.sha256 != upload.sha256:
        refusal = f"{known} other bytes. Delete it first, or use another `external_id`."
    elif (document.kind, document.split) != (options.kind, options.split):
        refusal = f"{known} kind={document.kind} and split={document.split}. Delete it first."
    if refusal and alone:
        raise Conflict(refusal)
    if refusal:
        return Receipt(document, duplicate=True, refusal=refusal)
    disagreements: list[Disagreement] = []
    says_more = options.label or options.metadata or upload.filename != document.filename
    if says_more or document.status == "failed":
        document, disagreements = upload_again(
            collection, document.number, upload.filename, options
        )
    return Receipt(document, duplicate=True, disagreements=disagreements)


def _create(
    collection: Collection,
    fresh: Sequence[tuple[Upload, int | PagehoundError]],
    options: UploadOptions,
) -> list[DocumentRecord | None]:
    """None for a file that another request recorded first."""
    store, documents = collection.store, Documents(collection)
    numbers, rows = collection.allocate(
        documents=len(fresh), rows=sum(pages for _, pages in fresh if isinstance(pages, int))
    )
    records, originals, row = [], {}, rows.start
    for number, (upload, pages) in zip(numbers, fresh, strict=True):
        records.append(_record(number, row, upload, pages, options))
        row += records[-1].page_count
        originals[original_name(collection.id, number)] = upload.source

    discard = DiscardOriginals(collection.id, numbers.start, len(numbers))
    deadline = store.orphan_deadline()
    store.ledger.add(discard, at=deadline)
    try:
        store.blobs.put(originals)
    except PagehoundError:
        store.blobs.delete(originals)
        raise

    def attempt(lifecycle: Lifecycle) -> list[DocumentRecord | None]:
        transaction = lifecycle.transaction
        store.ledger.cancel_unbegun(transaction, discard, deadline)
        rivals = documents.identify(
            [identity(r.external_id, r.sha256) for r in records], transaction
        )
        if any(rivals):
            store.ledger.enqueue(transaction, discard)
        lifecycle.pages.stage_new(transaction, rows)
        job_type, size = _FIRST_JOBS[options.kind]
        for batch in batches(numbers, size):
            job = job_type(collection.id, _priority(records), batch.start, len(batch))
            collection.enqueue(transaction, job)
        return [
            None if rival else _stage_new(lifecycle, record, pages)
            for record, (_, pages), rival in zip(records, fresh, rivals, strict=True)
        ]

    try:
        return change(collection, attempt, actor=options.actor)
    finally:
        if time.time() >= deadline:  # The job may have run before the bytes arrived.
            store.ledger.add(discard)


def _record(
    number: int, first_row: int, upload: Upload, pages: int | PagehoundError, options: UploadOptions
) -> DocumentRecord:
    now = int(time.time())
    return DocumentRecord(
        number=number,
        filename=upload.filename,
        sha256=upload.sha256,
        created_at=now,
        first_row=first_row,
        page_count=pages if isinstance(pages, int) else 0,
        status="queued",
        routable=options.label is None,
        label=options.label,
        labelled_at=now if options.label else 0,
        metadata=options.metadata,
        external_id=options.external_id,
        kind=options.kind,
        split=options.split,
    )


def _priority(records: Sequence[DocumentRecord]) -> Priority:
    """Later uploads wait for short examples, so these are urgent however many there are."""
    is_small = sum(record.page_count for record in records) <= _SMALL_UPLOAD_PAGES
    teaches = any(one.is_example and one.page_count <= SHORT_EXAMPLE_PAGES for one in records)
    return Priority.URGENT if is_small or teaches else Priority.BATCH


def _stage_new(
    lifecycle: Lifecycle, record: DocumentRecord, pages: int | PagehoundError
) -> DocumentRecord:
    record = lifecycle.create(record)
    return record if isinstance(pages, int) else lifecycle.fail(record, str(pages))
