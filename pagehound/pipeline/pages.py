"""What the steps that decode pages have in common."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.documents.next_step import Step, next_step
from pagehound.errors import NotFound
from pagehound.imaging.page import Page
from pagehound.jobs.types import DocumentJob, Finish, PagesJob
from pagehound.records import DocumentRecord
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents, original_name
from pagehound.store.pages import Pages, PageState

T = TypeVar("T")
J = TypeVar("J", bound=DocumentJob, covariant=True)

_NEARBY_PAGES = 32


@dataclass(frozen=True, slots=True)
class Work(Generic[J]):
    """A job on documents, as a step gets it. A step returns when to run it again, or None."""

    collection: Collection
    job: J
    since: float
    """Its place in line, which the jobs that follow from it inherit."""


class PageResult(NamedTuple, Generic[T]):
    document: int
    row: int
    result: T | Exception


def pending_documents(
    work: Work[DocumentJob], lifecycle: Lifecycle | None = None
) -> list[tuple[DocumentRecord, list[PageState]]]:
    """With their pages. The transaction of `lifecycle` is made to depend on them."""
    transaction = lifecycle.transaction if lifecycle else None
    found = Documents(work.collection).find(work.job.numbers, transaction).values()
    pending = [document for document in found if document.pending]
    pages = Pages(work.collection).get_many([document.rows for document in pending], transaction)
    return list(zip(pending, pages, strict=True))


def pages_in_slice(
    work: Work[PagesJob], wanted: Callable[[PageState], bool]
) -> tuple[DocumentRecord | None, list[int]]:
    """The document, if it is still pending, and those of the job's pages that are `wanted`."""
    job = work.job
    document = Documents(work.collection).find([job.first]).get(job.first)
    if document is None or not document.pending:
        return None, []
    states = Pages(work.collection).get(document.rows[job.start : job.stop])
    return document, [index for index, state in enumerate(states, job.start) if wanted(state)]


def on_stored_pages(
    collection: Collection,
    sandbox: Sandbox,
    task: Callable[[Page], T],
    *wanted: tuple[DocumentRecord, Sequence[int]],
) -> list[PageResult[T]]:
    """`wanted` holds documents, each with the indices of some of its pages."""
    results: dict[int, list[T | Exception]] = {}
    with ExitStack() as stack:
        files = {}
        for document, indices in (pages for pages in wanted if pages[1]):
            source = collection.store.blobs.source(original_name(collection.id, document.original))
            in_original = [document.pages[index] for index in indices]
            try:
                files[document.number] = stack.enter_context(source), in_original
            except NotFound as error:
                results[document.number] = [error] * len(indices)
        found = tasks.on_files_apart(sandbox, task, list(files.values()))
        results.update(zip(files, found, strict=True))
    return [
        PageResult(document.number, document.rows[index], result)
        for document, indices in wanted
        for index, result in zip(indices, results.get(document.number, ()), strict=True)
    ]


def stage_results(
    lifecycle: Lifecycle,
    results: Sequence[PageResult[T]],
    wanted: Callable[[PageState], bool],
    stage: Callable[[int, PageState, T], PageState],
) -> None:
    """Record what became of the pages whose document is still there and that are still `wanted`.

    `stage` takes a row, its state and its result, and returns the new state.
    """
    transaction, pages = lifecycle.transaction, lifecycle.pages
    present = lifecycle.documents.expect_present(transaction, {one.document for one in results})
    olds = pages.at([one.row for one in results], transaction)
    for (number, row, result), old in zip(results, olds, strict=True):
        if number not in present or not wanted(old):
            continue
        if isinstance(result, Exception):
            pages.stage(transaction, row, old, replace(old, failed=True), str(result))
        else:
            pages.stage(transaction, row, old, stage(row, old, result))


def move_on(work: Work[DocumentJob], *, unless_at: Step | None = None) -> bool:
    """Enqueue each document's next jobs. False if one was left alone, since it is `unless_at`."""
    return change(work.collection, partial(_schedule, work, unless_at))


def move_on_after_slice(
    work: Work[PagesJob], document: DocumentRecord, step: Step, wanted: Callable[[PageState], bool]
) -> None:
    """The slice that ends last does this. Most see from their neighbours that they are not it."""
    nearby = document.rows[max(work.job.start - _NEARBY_PAGES, 0) : work.job.stop + _NEARBY_PAGES]
    if not any(map(wanted, Pages(work.collection).get(nearby))):
        move_on(work, unless_at=step)


def _schedule(work: Work[DocumentJob], unless_at: Step | None, lifecycle: Lifecycle) -> bool:
    collection, job = work.collection, work.job
    pending = pending_documents(work, lifecycle)
    steps = [next_step(document, pages, collection.record) for document, pages in pending]
    for (document, pages), step in zip(pending, steps, strict=True):
        if step not in (unless_at, Step.FINISH):
            lifecycle.schedule(lifecycle.start(document), pages, job.priority, since=work.since)
    if Step.FINISH in steps:
        together = Finish(collection.id, job.priority, job.first, job.count)
        collection.enqueue(lifecycle.transaction, together, at=work.since)
    return unless_at not in steps
