"""Pages to descriptors and binary codes."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.documents.next_step import PAGES_DESCRIBED_AT_ONCE, Step, next_step
from pagehound.jobs.types import Describe, DescribePages, Pack, Refit
from pagehound.pipeline import pages
from pagehound.pipeline.pages import PageResult, Work
from pagehound.pipeline.refit import wants_refit
from pagehound.records import DocumentRecord
from pagehound.sandbox import tasks
from pagehound.sandbox.faults import LASTING_FAULTS
from pagehound.sandbox.pool import Sandbox
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import original_name
from pagehound.store.pages import PageState


def describe(sandbox: Sandbox, work: Work[Describe]) -> None:
    short = []
    for document, states in pages.pending_documents(work):
        step = next_step(document, states, work.collection.record)
        if step is Step.OPEN:
            _open_again(work.collection, sandbox, document)
        elif step is Step.DESCRIBE and len(states) <= PAGES_DESCRIBED_AT_ONCE:
            short.append((document, [at for at, state in enumerate(states) if state.undescribed]))
    _describe(work.collection, sandbox, short)
    pages.move_on(work)


def describe_pages(sandbox: Sandbox, work: Work[DescribePages]) -> float | None:
    document, indices = pages.pages_in_slice(work, _undescribed)
    if document:
        _describe(work.collection, sandbox, [(document, indices[:PAGES_DESCRIBED_AT_ONCE])])
        if len(indices) > PAGES_DESCRIBED_AT_ONCE:
            return work.since
        pages.move_on_after_slice(work, document, Step.DESCRIBE, _undescribed)
    return None


def _undescribed(page: PageState) -> bool:
    return page.undescribed


def _describe(
    collection: Collection, sandbox: Sandbox, wanted: Iterable[tuple[DocumentRecord, list[int]]]
) -> None:
    """A document at a time, so that only one is in memory."""
    decode = partial(pages.on_stored_pages, collection, sandbox, tasks.describe)
    if results := [result for one in wanted for result in decode(one)]:
        change(collection, partial(_stage_descriptions, results))


def _open_again(collection: Collection, sandbox: Sandbox, unopened: DocumentRecord) -> None:
    number, count, fault = unopened.number, 0, ""
    try:
        with collection.store.blobs.source(original_name(collection.id, number)) as source:
            count = sandbox.call(tasks.count_pages, source)
    except LASTING_FAULTS as error:
        fault = str(error)
    _, rows = collection.allocate(rows=count)

    def attempt(lifecycle: Lifecycle) -> None:
        for document in lifecycle.documents.find([number], lifecycle.transaction).values():
            if document.pending and fault:
                lifecycle.fail(document, fault)
            elif document.pending and not document.page_count:
                lifecycle.open(document, rows)

    change(collection, attempt)


def _stage_descriptions(
    results: Sequence[PageResult[tasks.Described]], lifecycle: Lifecycle
) -> None:
    collection, transaction = lifecycle.collection, lifecycle.transaction
    descriptors, described = Descriptors(collection), {}

    def stage(row: int, old: PageState, page: tasks.Described) -> PageState:
        width, height, layout = page
        if not layout.blank:
            descriptors.stage(transaction, row, layout.descriptor)
            described[row] = layout.descriptor
        return PageState(width, height, layout.rotation, described=True, blank=bool(layout.blank))

    pages.stage_results(lifecycle, results, _undescribed, stage)
    if not described:
        return
    # Encoded from what is stored, so that a refit would give the same codes.
    stored = np.array(list(described.values()), np.float16).astype(np.float32)
    for codes in Codes.in_use(collection):
        for row, code in zip(described, codes.embedding.encode(stored), strict=True):
            codes.column.stage(transaction, row, code[np.newaxis])
    collection.stage_count(transaction, "described", len(described))
    if descriptors.need_packing():
        collection.enqueue(transaction, Pack(collection.id))
    if wants_refit(collection, coming=len(described)):
        collection.enqueue(transaction, Refit(collection.id))
