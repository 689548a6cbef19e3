"""Deleting documents.

One transaction removes its record, after which no job can commit anything for it. The `Erase`
job then clears its pages and bytes, however many there are. A part's bytes are in its stack's
original, from which the `Redact` job takes them.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from redis import RedisError

from pagehound.conditions import ALWAYS, Condition
from pagehound.documents import editing
from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.errors import PagehoundError
from pagehound.jobs.types import Erase, Redact, Repack
from pagehound.records import DocumentRecord
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import original_name
from pagehound.store.pages import Pages, PageState
from pagehound.store.text.word_store import WordStore
from pagehound.store.transaction import Transaction

_ROWS_AT_ONCE = 50
_DOCUMENTS_AT_ONCE = 50


def delete_document(
    collection: Collection, number: int, condition: Condition = ALWAYS, actor: str | None = None
) -> None:
    """A stack takes its parts with it, and goes itself with the last of them."""

    def attempt(lifecycle: Lifecycle) -> list[DocumentRecord]:
        documents, transaction = lifecycle.documents, lifecycle.transaction
        document = documents.get(number, transaction)
        editing.check(documents, document, documents.find(document.parts, transaction), condition)
        return _remove([number], lifecycle)

    for gone in change(collection, attempt, actor=actor):
        if gone.number == number and gone.page_count <= _ROWS_AT_ONCE:
            # The document is deleted whatever happens here, and the job finishes what is left.
            with suppress(PagehoundError, RedisError):
                erase(collection, gone.number, gone.rows)


def delete_documents(collection: Collection, numbers: Sequence[int], actor: str | None) -> int:
    """Those that are gone already are passed over. Returns how many documents went."""
    deleted = 0
    for batch in batches(range(len(numbers)), _DOCUMENTS_AT_ONCE):
        attempt = partial(_remove, numbers[batch.start : batch.stop])
        deleted += sum(not gone.parts for gone in change(collection, attempt, actor=actor))
    return deleted


def _remove(numbers: Sequence[int], lifecycle: Lifecycle) -> list[DocumentRecord]:
    collection, transaction = lifecycle.collection, lifecycle.transaction
    gone = lifecycle.documents.with_parts(numbers, transaction)
    parents = {one.parent for one in gone.values() if one.parent} - gone.keys()
    for stack in lifecycle.documents.find(parents, transaction).values():
        if kept := [part for part in stack.parts if part not in gone]:
            lifecycle.lose_parts(stack, kept)
            at = collection.store.next_erasure_round()
            collection.enqueue(transaction, Redact(collection.id, stack.number), at=at)
        else:
            gone[stack.number] = stack
    for document in gone.values():
        lifecycle.remove(document)
        if document.parent not in gone:
            lifecycle.pages.stage_disown(transaction, document.rows)
            extent = document.number, document.first_row, document.page_count
            collection.enqueue(transaction, Erase(collection.id, *extent))
    return list(gone.values())


def erase(collection: Collection, number: int, rows: range) -> None:
    for batch in batches(rows, _ROWS_AT_ONCE):
        collection.transact(partial(_stage_rows, collection, batch))
    collection.store.delete_blobs([original_name(collection.id, number)])


def _stage_rows(collection: Collection, rows: range, transaction: Transaction) -> None:
    pages = Pages(collection)
    states = pages.get(rows, transaction)
    if all(state.erased for state in states):
        return
    for row, state in zip(rows, states, strict=True):
        pages.stage(transaction, row, state, PageState(erased=True))
    read = [row for row, state in zip(rows, states, strict=True) if state.read]
    if read:
        WordStore(collection).stage_removal(transaction, read)
    Descriptors(collection).stage_erasure(transaction, rows)
    for codes in Codes.in_use(collection):
        codes.column.stage_zeros(transaction, rows)
    collection.stage_count(transaction, "erasures", 1)
    at = collection.store.next_erasure_round()
    collection.enqueue(transaction, Repack(collection.id), at=at)
    collection.store.stage_compaction(transaction)
