"""What a person changes about a stored document."""

import time
from collections.abc import Sequence
from typing import TypedDict

from msgspec.structs import replace

from pagehound.metadata import Metadata, check_spread, merge
from pagehound.service.events import stage_correction
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.store.transaction import Transaction


class Edit(TypedDict, total=False):
    label: str | None
    metadata: Metadata
    example: bool
    review: None
    """Takes the document out of review as it is."""


def edit_documents(
    collection: Collection, numbers: Sequence[int], edit: Edit
) -> list[DocumentRecord]:
    """All or none of them. What is done to a stack is done to each of its parts."""

    def attempt(transaction: Transaction) -> list[DocumentRecord]:
        family = _with_parts(transaction, collection, numbers)
        edited = _stage_edit(transaction, collection, family, edit, by_upload=False)
        return [edited[number] for number in numbers]

    return collection.transact(attempt)


def edit_by_upload(
    collection: Collection, number: int, label: str | None, metadata: Metadata, *, keep_edits: bool
) -> DocumentRecord:
    """For a document that is sent again."""

    def attempt(transaction: Transaction) -> DocumentRecord:
        family = _with_parts(transaction, collection, [number])
        edit = Edit(metadata=metadata)
        if keep_edits and any(one.is_edited for one in family):
            held = {key for one in family for key in one.metadata}
            edit["metadata"] = {key: value for key, value in metadata.items() if key not in held}
        elif label not in (None, family[0].label):
            edit["label"] = label
        return _stage_edit(transaction, collection, family, edit, by_upload=True)[number]

    return collection.transact(attempt)


def _with_parts(
    transaction: Transaction, collection: Collection, numbers: Sequence[int]
) -> list[DocumentRecord]:
    documents = Documents(collection)
    named = {number: documents.get(number, transaction) for number in numbers}
    parts = documents.find((n for document in named.values() for n in document.parts), transaction)
    return list((named | parts).values())


def _stage_edit(
    transaction: Transaction,
    collection: Collection,
    family: Sequence[DocumentRecord],
    edit: Edit,
    *,
    by_upload: bool,
) -> dict[int, DocumentRecord]:
    check_spread(edit.get("metadata", {}), len(family))
    documents, edited = Documents(collection), {}
    for old in family:
        new = _edited(transaction, collection, old, edit)
        if (new.label, new.metadata) != (old.label, old.metadata):
            new = replace(new, edited=old.is_edited or not by_upload)
        documents.stage(transaction, old, new)
        edited[old.number] = new
    return edited


def _edited(
    transaction: Transaction, collection: Collection, old: DocumentRecord, edit: Edit
) -> DocumentRecord:
    label = edit.get("label", old.label)
    document = replace(
        old,
        label=label,
        metadata=merge(old.metadata, edit.get("metadata", {})),
        example=edit.get("example", old.example),
    )
    if label != old.label:
        document = replace(document, prediction=None, labelled_at=int(time.time()) if label else 0)
    classified = old.indexed and old.kind == "page" and not old.parts
    if classified and label and "label" in edit:
        document = replace(document, review=None)
        if old.review or label != old.sorted_as:
            document = stage_correction(transaction, collection, document, old.sorted_as)
    elif old.label and not label:
        # From here on it is like any document that came without a label.
        document = stage_correction(transaction, collection, document, old.label)
        document = replace(document, routable=True, told={})
        if classified:
            document = replace(document, status="processing", review=None)
            collection.stage_job(transaction, "advance", old.number, 1)
    return replace(document, review=None) if "review" in edit else document


def retry_document(collection: Collection, number: int) -> DocumentRecord:
    """Decode again the pages that failed, and classify by the examples that there are now."""
    documents = Documents(collection)

    def attempt(transaction: Transaction) -> None:
        document = documents.get(number, transaction)
        if document.pending:
            return
        stage_reopening(transaction, collection, document)

    collection.transact(attempt)
    return documents.get(number)


def stage_reopening(
    transaction: Transaction, collection: Collection, document: DocumentRecord
) -> None:
    """Send a document through the workers again, with its parts or with its stack."""
    documents, pages = Documents(collection), Pages(collection)
    for row, state in zip(document.rows, pages.get(document.rows, transaction), strict=True):
        if state.failed:
            pages.stage(transaction, row, state, PageState())
    related = documents.find([document.parent] if document.parent else document.parts, transaction)
    for old in (document, *related.values()):
        documents.stage(transaction, old, replace(old, status="queued", error=None))
    collection.stage_job(transaction, "advance", document.original, 1)
