"""The CRF worker: pages and word images to lattices and reduced lexicons."""

import time
from collections.abc import Sequence
from functools import partial

from pagehound.memory import release_freed_memory
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.sandbox.process import Limits
from pagehound.sandbox.self_test import check_formats
from pagehound.sandbox.warmup import warm_reading, warm_reduction
from pagehound.service.caches import Caches
from pagehound.service.finishing import Finisher
from pagehound.service.indexing import stage_text
from pagehound.service.revising import revise
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.ledger import Run
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.store.transaction import Transaction
from pagehound.words.page_text import PageText
from workers.document_jobs import (
    Outcome,
    batch_job,
    lane_job,
    on_stored_pages,
    stage_advance,
    stage_outcomes,
    undescribed,
)
from workers.running import BULK_NICENESS, Duties, Workplace, in_thread

_WORDS_A_PIECE = 64


def duties(workplace: Workplace) -> Duties:
    store, worker = workplace.store, CrfWorker(workplace)

    def revise_some(run: Run) -> float | None:
        return None if revise(Collection(store, run.job.collection)) else time.time()

    handlers = {
        "read": lane_job(store, worker.read_lane),
        "read-words": batch_job(store, worker.read_words),
        "revise": in_thread(revise_some),
    }
    # One slot more than processes, so that they have work while a job commits.
    return Duties(handlers, {"crf": store.settings.worker_processes + 1}, worker.sandbox.close)


class CrfWorker:
    def __init__(self, workplace: Workplace) -> None:
        settings = workplace.store.settings
        self._caches = Caches(workplace.store)
        self._read_page = partial(tasks.read_page, settings.model_dir)
        self._read_word = partial(tasks.read_word, settings.model_dir)
        warm = partial(warm_reading, settings.model_dir)
        self.sandbox = Sandbox(
            settings.worker_processes, warm, Limits.of(settings), niceness=BULK_NICENESS
        )
        self.sandbox.start()
        warm_reduction()
        release_freed_memory()
        self.sandbox.wait_until_ready()
        check_formats(self.sandbox, self._read_page)

    def read_lane(
        self, collection: Collection, document: DocumentRecord, lane: int, lanes: int
    ) -> float | None:
        own = [index for index in _unread(collection, document) if index % lanes == lane]
        if read := on_stored_pages(collection, self.sandbox, self._read_page, (document, own[:1])):
            collection.transact(partial(_stage_pages, collection, read))
        if len(own) > 1:
            return time.time()
        if not _unread(collection, document):
            stage_advance(collection, document.number)
        return None

    def read_words(self, collection: Collection, numbers: range) -> float | None:
        pending = [d for d in Documents(collection).find(numbers).values() if d.pending]
        all_states = Pages(collection).get_many([document.rows for document in pending])
        work, room = [], _WORDS_A_PIECE
        for document, states in zip(pending, all_states, strict=True):
            work.append((document, indices := undescribed(states)[:room]))
            room -= len(indices)
        read = on_stored_pages(collection, self.sandbox, self._read_word, *work)
        collection.transact(partial(_stage_words, collection, read))
        done = collection.transact(partial(self._stage_finishing, collection, numbers))
        return None if done else time.time()

    def _stage_finishing(
        self, collection: Collection, numbers: range, transaction: Transaction
    ) -> bool:
        """True if every document is finished."""
        finisher, done = Finisher(transaction, collection, self._caches.of(collection)), True
        found = Documents(collection).find(numbers, transaction).values()
        pending = [document for document in found if document.pending and document.page_count]
        all_states = Pages(collection).get_many([d.rows for d in pending], transaction)
        for document, states in zip(pending, all_states, strict=True):
            if undescribed(states):
                done = False
            else:
                finisher.finish(document, states)
        return done


def _unread(collection: Collection, document: DocumentRecord) -> list[int]:
    states = Pages(collection).get(document.rows) if collection.record.read_text else []
    return [index for index, state in enumerate(states) if state.unread]


def _stage_pages(
    collection: Collection, outcomes: Sequence[Outcome[PageText]], transaction: Transaction
) -> None:
    if collection.record.read_text:
        index = partial(stage_text, transaction, collection)
        stage_outcomes(transaction, collection, outcomes, lambda page: page.unread, index)


def _stage_words(
    collection: Collection,
    outcomes: Sequence[Outcome[tasks.WordImage]],
    transaction: Transaction,
) -> None:
    def stage(row: int, old: PageState, word: tasks.WordImage) -> PageState:
        new = PageState(word.width, word.height, described=True, blank=bool(word.blank))
        return new if word.blank else stage_text(transaction, collection, row, new, word.text)

    stage_outcomes(transaction, collection, outcomes, lambda page: page.undescribed, stage)
