"""Accepting uploads. Bytes are synced first, then one transaction records them and owes the job."""

import hashlib
import io
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from pagehound.errors import BadInput, Busy, Conflict, NotFound, PagehoundError
from pagehound.imaging.sources import Source
from pagehound.metadata import Metadata, check_spread
from pagehound.sandbox import tasks
from pagehound.sandbox.faults import LASTING_FAULTS
from pagehound.sandbox.pool import Sandbox
from pagehound.service.editing import edit_by_upload, retry_document
from pagehound.service.events import stage_outcome
from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.documents import Documents, identity, original_name
from pagehound.store.jobs import Job
from pagehound.store.pages import Pages
from pagehound.store.records import DocumentRecord, Kind, Split
from pagehound.store.transaction import Transaction

MAX_FILENAME_LENGTH = 4096

_FIRST_JOBS = {"page": ("advance", 16), "word": ("read-words", 32)}
"""By kind of document: the job, and how many documents one takes."""


class Upload:
    def __init__(self, filename: str, source: Source) -> None:
        self.filename, self.source = filename, source
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").digest()


@dataclass(frozen=True, slots=True)
class Terms:
    """What a request says of all its files."""

    kind: Kind
    split: Split
    label: str | None
    metadata: Metadata
    external_id: str | None
    may_edit: bool
    """Whether sending a document again may change the stored one."""
    keep_edits: bool


class Receipt(NamedTuple):
    document: DocumentRecord
    duplicate: bool = False
    refusal: str | None = None
    """Why this file was not taken, although `document` is stored."""


def accept(
    collection: Collection, sandbox: Sandbox, uploads: Sequence[Upload], terms: Terms
) -> list[Receipt]:
    """A lone file that is bad raises its error. Among others, it is recorded as failed."""
    _check(collection, uploads, terms)
    documents, alone = Documents(collection), len(uploads) == 1
    identities = [identity(terms.external_id, upload.sha256) for upload in uploads]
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
                receipts[at] = _again(collection, document, uploads[at], terms, alone=alone)
        if new:
            fresh = [(uploads[at], _inspect(sandbox, uploads[at], alone)) for at in new.values()]
            sizes = (pages for _, pages in fresh if isinstance(pages, int))
            check_spread(terms.metadata, len(fresh) + (terms.split != "none") * sum(sizes))
            created = zip(new.values(), _create(collection, fresh, terms), strict=True)
            receipts |= {at: Receipt(document) for at, document in created if document}
    return [receipts[at] for at in range(len(uploads))]


def _check(collection: Collection, uploads: Sequence[Upload], terms: Terms) -> None:
    if terms.external_id is not None and len(uploads) > 1:
        raise BadInput("An `external_id` names one document. Send one file with it.")
    if terms.kind == "word" and terms.split != "none":
        raise BadInput("Word images cannot be split. Leave `split` out.")
    if any(len(upload.filename) > MAX_FILENAME_LENGTH for upload in uploads):
        raise BadInput(f"A file name may have at most {MAX_FILENAME_LENGTH:,} characters.")
    (pending,) = collection.counters("pending")
    if pending >= collection.store.settings.max_pending:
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
    collection: Collection, document: DocumentRecord, upload: Upload, terms: Terms, *, alone: bool
) -> Receipt:
    known = f"This is the document {Documents(collection).id(document.number)}, which has"
    refusal = None
    if document.sha256 != upload.sha256:
        refusal = f"{known} other bytes. Delete it first, or use another `external_id`."
    elif (document.kind, document.split) != (terms.kind, terms.split):
        refusal = f"{known} kind={document.kind} and split={document.split}. Delete it first."
    if refusal and alone:
        raise Conflict(refusal)
    if refusal:
        return Receipt(document, duplicate=True, refusal=refusal)
    if terms.may_edit and (terms.metadata or terms.label not in (None, document.label)):
        document = edit_by_upload(
            collection, document.number, terms.label, terms.metadata, keep_edits=terms.keep_edits
        )
    if document.status == "failed":
        document = retry_document(collection, document.number)
    return Receipt(document, duplicate=True)


def _create(
    collection: Collection, fresh: Sequence[tuple[Upload, int | PagehoundError]], terms: Terms
) -> list[DocumentRecord | None]:
    """None for a file that another request recorded first."""
    store, documents = collection.store, Documents(collection)
    numbers, rows = collection.allocate(
        documents=len(fresh), rows=sum(pages for _, pages in fresh if isinstance(pages, int))
    )
    records, originals, row = [], {}, rows.start
    for number, (upload, pages) in zip(numbers, fresh, strict=True):
        records.append(_record(number, row, upload, pages, terms))
        row += records[-1].page_count
        originals[original_name(collection.id, number)] = upload.source

    discard = Job("discard-originals", collection.id, (numbers.start, len(numbers)))
    deadline = store.orphan_deadline()
    store.ledger.add(discard, at=deadline)
    try:
        store.blobs.put(originals)
    except PagehoundError:
        store.blobs.delete(originals)
        raise

    def attempt(transaction: Transaction) -> list[DocumentRecord | None]:
        store.ledger.cancel_unbegun(transaction, discard, deadline)
        rivals = documents.identify(
            [identity(r.external_id, r.sha256) for r in records], transaction
        )
        if any(rivals):
            store.ledger.enqueue(transaction, discard)
        Pages(collection).stage_new(transaction, rows)
        step, size = _FIRST_JOBS[terms.kind]
        for batch in batches(numbers, size):
            collection.stage_job(transaction, step, batch.start, len(batch))
        return [
            None if rival else _stage_new(transaction, collection, record)
            for record, rival in zip(records, rivals, strict=True)
        ]

    try:
        return collection.transact(attempt)
    finally:
        if time.time() >= deadline:  # The job may have run before the bytes arrived.
            store.ledger.add(discard)


def _record(
    number: int, first_row: int, upload: Upload, pages: int | PagehoundError, terms: Terms
) -> DocumentRecord:
    now = int(time.time())
    record = DocumentRecord(
        number=number,
        filename=upload.filename,
        sha256=upload.sha256,
        created_at=now,
        first_row=first_row,
        page_count=pages if isinstance(pages, int) else 0,
        status="queued",
        routable=terms.label is None,
        label=terms.label,
        labelled_at=now if terms.label else 0,
        metadata=terms.metadata,
        external_id=terms.external_id,
        kind=terms.kind,
        split=terms.split,
    )
    return record if isinstance(pages, int) else replace(record, status="failed", error=str(pages))


def _stage_new(
    transaction: Transaction, collection: Collection, record: DocumentRecord
) -> DocumentRecord:
    if record.status == "failed":
        record = stage_outcome(transaction, collection, record, [])
    Documents(collection).stage(transaction, None, record)
    return record
