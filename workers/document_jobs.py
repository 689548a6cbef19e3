"""What the jobs that work on documents have in common."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from pagehound.errors import NotFound
from pagehound.imaging.page import Page
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.service.finishing import stage_failure
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents, original_name
from pagehound.store.ledger import Run
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction
from workers.running import Handler, in_thread

T = TypeVar("T")

_BATCH_ATTEMPTS = 2
_ATTEMPTS = 6


class Outcome(NamedTuple, Generic[T]):
    """What became of one page."""

    document: int
    row: int
    result: T | Exception


def batch_job(store: Store, work: Callable[[Collection, range], float | None]) -> Handler:
    """A job on a run of documents. One that keeps failing is split, to find the one at fault."""

    def handle(run: Run) -> float | None:
        collection = Collection(store, run.job.collection)
        first, count = map(int, run.job.arguments)
        numbers = range(first, first + count)

        def split(transaction: Transaction) -> None:
            for number in numbers:
                collection.stage_job(transaction, run.job.name, number, 1)

        if count > 1 and run.attempt > _BATCH_ATTEMPTS:
            return collection.transact(split)
        if run.attempt <= _ATTEMPTS:
            return work(collection, numbers)
        _give_up(collection, first)
        return None

    return in_thread(handle)


def lane_job(
    store: Store, work: Callable[[Collection, DocumentRecord, int, int], float | None]
) -> Handler:
    """A job on every n-th piece of one document.

    It does one piece and goes to the end of the queue. So a long file keeps as many workers busy
    as it has lanes, and yet no other upload waits behind more than one piece of it.
    """

    def handle(run: Run) -> float | None:
        collection = Collection(store, run.job.collection)
        number, lane, lanes = map(int, run.job.arguments)
        document = Documents(collection).find([number]).get(number)
        if document is None or not document.pending:
            return None
        if run.attempt <= _ATTEMPTS:
            return work(collection, document, lane, lanes)
        _give_up(collection, number)
        return None

    return in_thread(handle)


def undescribed(states: Sequence[PageState]) -> list[int]:
    return [index for index, state in enumerate(states) if state.undescribed]


def stage_advance(collection: Collection, number: int) -> None:
    collection.transact(lambda transaction: collection.stage_job(transaction, "advance", number, 1))


def on_stored_pages(
    collection: Collection,
    sandbox: Sandbox,
    step: Callable[[Page], T],
    *work: tuple[DocumentRecord, Sequence[int]],
) -> list[Outcome[T]]:
    """`work` holds documents, each with the indices of some of its pages."""
    results: dict[int, list[T | Exception]] = {}
    with ExitStack() as stack:
        files = {}
        for document, indices in (pages for pages in work if pages[1]):
            source = collection.store.blobs.source(original_name(collection.id, document.number))
            try:
                files[document.number] = stack.enter_context(source), indices
            except NotFound as error:
                results[document.number] = [error] * len(indices)
        found = tasks.on_files_apart(sandbox, step, list(files.values()))
        results.update(zip(files, found, strict=True))
    return [
        Outcome(document.number, document.rows[index], result)
        for document, indices in work
        for index, result in zip(indices, results.get(document.number, ()), strict=True)
    ]


def stage_outcomes(
    transaction: Transaction,
    collection: Collection,
    outcomes: Sequence[Outcome[T]],
    wanted: Callable[[PageState], bool],
    stage: Callable[[int, PageState, T], PageState],
) -> None:
    """Record what became of the pages whose document is still there and that are still `wanted`.

    `stage` takes a row, its state and its result, and returns the new state.
    """
    pages = Pages(collection)
    present = Documents(collection).expect_present(transaction, {o.document for o in outcomes})
    olds = pages.get_many([range(o.row, o.row + 1) for o in outcomes], transaction)
    for (number, row, result), (old,) in zip(outcomes, olds, strict=True):
        if number not in present or not wanted(old):
            continue
        if isinstance(result, Exception):
            pages.stage(transaction, row, old, replace(old, failed=True), str(result))
        else:
            pages.stage(transaction, row, old, stage(row, old, result))


def _give_up(collection: Collection, number: int) -> None:
    error = f"Processing broke down {_ATTEMPTS} times; the worker's log says why. Retry it later."

    def attempt(transaction: Transaction) -> None:
        for document in Documents(collection).find([number], transaction).values():
            stage_failure(transaction, collection, document, error)

    collection.transact(attempt)
