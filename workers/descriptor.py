"""The descriptor worker: pages to codes, and documents to their next step."""

import math
import time
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from pagehound.sandbox import tasks
from pagehound.sandbox.faults import LASTING_FAULTS
from pagehound.sandbox.pool import Sandbox
from pagehound.sandbox.process import Limits
from pagehound.sandbox.self_test import check_formats
from pagehound.sandbox.warmup import warm_layout
from pagehound.service.caches import Caches
from pagehound.service.finishing import Finisher, stage_failure
from pagehound.service.refitting import wants_refit
from pagehound.store.codes import Codes
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents, original_name
from pagehound.store.jobs import Queue
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.store.transaction import Transaction
from workers import upkeep
from workers.document_jobs import (
    Outcome,
    batch_job,
    lane_job,
    on_stored_pages,
    stage_advance,
    stage_outcomes,
    undescribed,
)
from workers.running import BULK_NICENESS, Duties, Workplace

_PAGES_A_PIECE = 8
_LESSON_WAIT_SECONDS = 0.2


def duties(workplace: Workplace) -> Duties:
    store, worker = workplace.store, DescriptorWorker(workplace)
    handlers = {
        "advance": batch_job(store, worker.advance),
        "describe": lane_job(store, worker.describe_lane),
        **upkeep.handlers(store, worker.sandbox),
    }
    # One slot more than processes, so that they have work while a job commits.
    slots: dict[Queue, int] = {"descriptor": store.settings.worker_processes + 1, "upkeep": 4}
    return Duties(handlers, slots, worker.sandbox.close)


class DescriptorWorker:
    def __init__(self, workplace: Workplace) -> None:
        settings = workplace.store.settings
        self._slots = workplace.slots
        self._caches = Caches(workplace.store)
        self.sandbox = Sandbox(
            settings.worker_processes,
            warm_layout,
            Limits.of(settings),
            niceness=BULK_NICENESS,
        )
        self.sandbox.start()
        self.sandbox.wait_until_ready()
        check_formats(self.sandbox, tasks.describe)

    def advance(self, collection: Collection, numbers: range) -> float | None:
        """Take each document as far as it can go now: described, handed on, or finished."""
        pending = [d for d in Documents(collection).find(numbers).values() if d.pending]
        opened = [d if d.page_count else self._open_again(collection, d) for d in pending]
        short = [
            document
            for document in opened
            if document.kind == "page" and not document.parent
            if document.page_count <= _PAGES_A_PIECE
        ]
        states = Pages(collection).get_many([document.rows for document in short])
        self._describe(collection, zip(short, map(undescribed, states), strict=True))
        waiting = collection.transact(partial(self._stage_next_steps, collection, numbers))
        return time.time() + _LESSON_WAIT_SECONDS if waiting else None

    def describe_lane(
        self, collection: Collection, document: DocumentRecord, lane: int, lanes: int
    ) -> float | None:
        pages = Pages(collection)
        own = [
            i for i in undescribed(pages.get(document.rows)) if i // _PAGES_A_PIECE % lanes == lane
        ]
        self._describe(collection, [(document, own[:_PAGES_A_PIECE])])
        if len(own) > _PAGES_A_PIECE:
            return time.time()
        if not undescribed(pages.get(document.rows)):
            stage_advance(collection, document.number)
        return None

    def _describe(
        self, collection: Collection, work: Iterable[tuple[DocumentRecord, list[int]]]
    ) -> None:
        """A document at a time, so that only one is in memory."""
        describe = partial(on_stored_pages, collection, self.sandbox, tasks.describe)
        if outcomes := [outcome for pages in work for outcome in describe(pages)]:
            collection.transact(partial(_stage_descriptions, collection, outcomes))

    def _stage_next_steps(
        self, collection: Collection, numbers: range, transaction: Transaction
    ) -> bool:
        """True if a document waits for examples that were uploaded before it."""
        documents, waiting = Documents(collection), False
        coming_lesson = documents.first_coming_lesson()
        collection.reload()  # so that the classifier has every example that is no longer coming
        finisher = Finisher(transaction, collection, self._caches.of(collection))
        pending = [d for d in documents.find(numbers, transaction).values() if d.pending]
        all_states = Pages(collection).get_many([d.rows for d in pending], transaction)
        for document, states in zip(pending, all_states, strict=True):
            if self._stage_lanes(transaction, collection, document, states):
                documents.stage(transaction, document, replace(document, status="processing"))
            elif not document.label and coming_lesson < document.number:
                waiting = True
            else:
                finisher.finish(document, states)
        return waiting

    def _stage_lanes(
        self,
        transaction: Transaction,
        collection: Collection,
        document: DocumentRecord,
        states: Sequence[PageState],
    ) -> bool:
        """Owe the jobs that its pages still need. False if they need none."""
        to_describe = bool(undescribed(states))
        if document.kind == "word" and to_describe:
            collection.stage_job(transaction, "read-words", document.number, 1)
            return True
        queue: Queue
        if to_describe:
            name, queue, pieces = "describe", "descriptor", math.ceil(len(states) / _PAGES_A_PIECE)
        elif collection.record.read_text and any(state.unread for state in states):
            name, queue, pieces = "read", "crf", len(states)
        else:
            return False
        if document.parent:
            # Its bytes are its stack's, whose jobs then finish it too.
            stack = Documents(collection).get(document.parent, transaction)
            Documents(collection).stage(transaction, stack, replace(stack, status="processing"))
            collection.stage_job(transaction, "advance", stack.number, 1)
            return True
        lanes = min(pieces, max(self._slots.get(queue, 0), 2))
        for lane in range(lanes):
            collection.stage_job(transaction, name, document.number, lane, lanes)
        return True

    def _open_again(self, collection: Collection, unopened: DocumentRecord) -> DocumentRecord:
        """For a document that is retried after its file could not be opened."""
        documents, number, count, fault = Documents(collection), unopened.number, 0, ""
        try:
            with collection.store.blobs.source(original_name(collection.id, number)) as source:
                count = self.sandbox.call(tasks.count_pages, source)
        except LASTING_FAULTS as error:
            fault = str(error)
        _, rows = collection.allocate(rows=count)

        def attempt(transaction: Transaction) -> None:
            for document in documents.find([number], transaction).values():
                if fault:
                    stage_failure(transaction, collection, document, fault)
                elif document.page_count == 0:
                    Pages(collection).stage_new(transaction, rows)
                    opened = replace(document, first_row=rows.start, page_count=count)
                    documents.stage(transaction, document, opened)

        collection.transact(attempt)
        return documents.find([number]).get(number, unopened)


def _stage_descriptions(
    collection: Collection,
    outcomes: Sequence[Outcome[tasks.Described]],
    transaction: Transaction,
) -> None:
    descriptors, described = Descriptors(collection), {}

    def stage(row: int, old: PageState, page: tasks.Described) -> PageState:
        width, height, layout = page
        if not layout.blank:
            descriptors.stage(transaction, row, layout.descriptor)
            described[row] = layout.descriptor
        return PageState(width, height, layout.rotation, described=True, blank=bool(layout.blank))

    stage_outcomes(transaction, collection, outcomes, lambda page: page.undescribed, stage)
    if not described:
        return
    # Encoded from what is stored, so that a refit would give the same codes.
    stored = np.array(list(described.values()), np.float16).astype(np.float32)
    for codes in Codes.in_use(collection):
        for row, code in zip(described, codes.embedding.encode(stored), strict=True):
            codes.column.stage(transaction, row, code[np.newaxis])
    collection.stage_count(transaction, "described", len(described))
    if descriptors.need_packing():
        collection.stage_job(transaction, "pack")
    if wants_refit(collection, coming=len(described)):
        collection.stage_job(transaction, "refit")
