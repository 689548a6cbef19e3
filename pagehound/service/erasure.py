"""Deleting a document.

One transaction removes its record, after which no job can commit anything for it. The `erase`
job then clears its pages and bytes, however many there are. A part's bytes are in its stack's
original, from which the `redact` job takes them.
"""

from contextlib import suppress

from msgspec.structs import replace
from redis import RedisError

from pagehound.errors import PagehoundError
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.deliveries import Deliveries
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents, original_name
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.store.transaction import Transaction
from pagehound.store.word_store import WordStore

_ROWS_AT_ONCE = 50


def delete_document(collection: Collection, number: int) -> None:
    """A stack takes its parts with it, and goes itself with the last of them."""
    documents = Documents(collection)

    def attempt(transaction: Transaction) -> DocumentRecord:
        document = documents.get(number, transaction)
        if document.parent:
            stack = documents.get(document.parent, transaction)
            if others := tuple(part for part in stack.parts if part != number):
                documents.stage(transaction, stack, replace(stack, parts=others, incomplete=True))
                at = collection.store.next_erasure_round()
                collection.stage_job(transaction, "redact", stack.number, at=at)
            else:
                document = stack
        for record in (document, *documents.find(document.parts, transaction).values()):
            stage_record_removal(transaction, collection, record)
        Pages(collection).stage_disown(transaction, document.rows)
        extent = document.number, document.first_row, document.page_count
        collection.stage_job(transaction, "erase", *extent)
        return document

    gone = collection.transact(attempt)
    if gone.page_count <= _ROWS_AT_ONCE:
        # The document is deleted whatever happens here, and the job finishes what is left.
        with suppress(PagehoundError, RedisError):
            erase(collection, gone.number, gone.rows)


def stage_record_removal(
    transaction: Transaction, collection: Collection, document: DocumentRecord
) -> None:
    """Remove the record and its events, and leave the pages."""
    deliveries = Deliveries(collection)
    for delivery in deliveries.find(deliveries.possible_ids(document), transaction):
        deliveries.stage(transaction, delivery, None)
    Documents(collection).stage(transaction, document, None)
    collection.store.stage_compaction(transaction)


def erase(collection: Collection, number: int, rows: range) -> None:
    for batch in batches(rows, _ROWS_AT_ONCE):
        collection.transact(lambda transaction: _stage_rows(transaction, collection, batch))  # noqa: B023
    collection.store.delete_blobs([original_name(collection.id, number)])


def _stage_rows(transaction: Transaction, collection: Collection, rows: range) -> None:
    pages = Pages(collection)
    states = pages.get(rows, transaction)
    if all(state.erased for state in states):
        return
    for row, state in zip(rows, states, strict=True):
        pages.stage(transaction, row, state, PageState(erased=True))
    read = [row for row, state in zip(rows, states, strict=True) if state.read]
    if read:
        WordStore(collection.redis, collection.prefix).stage_removal(transaction, read)
    Descriptors(collection).stage_erasure(transaction, rows)
    for codes in Codes.in_use(collection):
        codes.column.stage_zeros(transaction, rows)
    collection.stage_count(transaction, "erasures", 1)
    at = collection.store.next_erasure_round()
    collection.stage_job(transaction, "pack", "erased", at=at)
    collection.store.stage_compaction(transaction)
