"""Carrying a change of settings or classes to the documents that are stored already.

When reading was turned on, a first pass has the examples read, so that no document is judged
against unread ones. The second pass visits every document. Only a few are reopened at a time, so
the others stay ready, and uploads are not held up.
"""

import dataclasses
import time
from functools import partial

import numpy as np
from msgspec.structs import replace

from pagehound.classification.verdict import label_for
from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.jobs.queues import Priority
from pagehound.pipeline.read import ReducedText
from pagehound.records import CollectionRecord, DocumentRecord
from pagehound.store.collection import Collection, stage_record
from pagehound.store.columns import CHUNK
from pagehound.store.documents import Documents, Flag
from pagehound.store.labels import Labels
from pagehound.store.pages import Pages, PageState
from pagehound.store.text.word_store import WordStore
from pagehound.store.transaction import Transaction

_DOCUMENTS_AT_ONCE = 100
_REOPENED_AT_ONCE = 100
_RUN_SECONDS = 0.25
_PAUSE_SECONDS = 0.1


def reprocess(collection: Collection) -> float | None:
    """Work for a moment, so that uploads get their turn. Returns when to go on."""
    deadline = time.monotonic() + _RUN_SECONDS
    while token := collection.record.reprocessing:
        if time.monotonic() > deadline:
            return time.time()
        reopened, done, last = collection.counters("background", "reprocessed_to", "last_document")
        if reopened >= _REOPENED_AT_ONCE:
            return time.time() + _PAUSE_SECONDS
        if collection.record.examples_unread:
            if not change(collection, _read_examples):
                return time.time() + _PAUSE_SECONDS
        else:
            numbers = range(done + 1, min(done + _DOCUMENTS_AT_ONCE, last) + 1)
            if _update_texts(collection, numbers, deadline):
                change(collection, partial(_update_documents, token, numbers))
        collection.reload()
    return None


def _read_examples(lifecycle: Lifecycle) -> bool:
    """False while there is nothing to do but wait for those that are being read."""
    collection, transaction = lifecycle.collection, lifecycle.transaction
    reopened, done, last = collection.counters("background", "examples_read_to", "last_document")
    if not collection.record.examples_unread:
        return True
    if done == last:
        if not reopened:
            stage_record(transaction, replace(collection.record, examples_unread=False))
        return not reopened
    span = range(done + 1, min(done + CHUNK, last) + 1)
    flags = lifecycle.documents.summaries.read(span)["flags"]
    numbers = (span.start + np.flatnonzero(flags & Flag.TEACHES.value)).tolist()
    for example in lifecycle.documents.find(numbers[:_DOCUMENTS_AT_ONCE], transaction).values():
        if not example.pending and any(page.unread for page in lifecycle.pages.get(example.rows)):
            lifecycle.reopen(example, Priority.BACKGROUND, retry=False)
    reached = numbers[_DOCUMENTS_AT_ONCE - 1] if len(numbers) > _DOCUMENTS_AT_ONCE else span[-1]
    collection.stage_counter(transaction, "examples_read_to", reached)
    return True


def _update_texts(collection: Collection, numbers: range, deadline: float) -> bool:
    """Reduce them with the current lexicon, or erase them. False if time ran out."""
    words = WordStore(collection)
    uploads = [one for one in Documents(collection).find(numbers).values() if not one.parent]
    all_pages = Pages(collection).get_many([document.rows for document in uploads])
    for document, pages in zip(uploads, all_pages, strict=True):
        for row, page in zip(document.rows, pages, strict=True):
            if _is_outdated(collection.record, document, page):
                text = words.pages([row])[0] if _keeps_text(collection.record, document) else None
                reduced = ReducedText(collection, text) if text else None
                collection.transact(partial(_stage_text, collection, document, row, reduced))
                if time.monotonic() > deadline:
                    return False
    return True


def _keeps_text(settings: CollectionRecord, document: DocumentRecord) -> bool:
    return document.kind == "word" or settings.read_text


def _is_outdated(settings: CollectionRecord, document: DocumentRecord, page: PageState) -> bool:
    other_lexicon = page.lexicon_version != settings.lexicon_version
    return page.read and (other_lexicon or not _keeps_text(settings, document))


def _stage_text(
    collection: Collection,
    document: DocumentRecord,
    row: int,
    reduced: ReducedText | None,
    transaction: Transaction,
) -> None:
    pages = Pages(collection)
    (old,) = pages.at([row], transaction)
    if not _is_outdated(collection.record, document, old):
        return
    if not _keeps_text(collection.record, document):
        WordStore(collection).stage_removal(transaction, [row])
        unread = dataclasses.replace(old, read=False, confidence=0, words=0, lexicon_version=0)
        pages.stage(transaction, row, old, unread)
        collection.stage_count(transaction, "example_readings", 1)
        collection.store.stage_compaction(transaction)
    elif reduced:
        pages.stage(transaction, row, old, reduced.stage(transaction, row, old))


def _update_documents(token: str, numbers: range, lifecycle: Lifecycle) -> None:
    collection, transaction = lifecycle.collection, lifecycle.transaction
    if collection.record.reprocessing != token:
        return
    found = lifecycle.documents.find(numbers, transaction).values()
    documents = [document for document in found if not document.parts]
    all_pages = lifecycle.pages.get_many([document.rows for document in documents])
    for document, pages in zip(documents, all_pages, strict=True):
        _update(lifecycle, document, pages)
    if numbers:
        collection.stage_counter(transaction, "reprocessed_to", numbers[-1])
        collection.stage_count(transaction, "to_reprocess", -len(documents))
    else:
        ended = replace(collection.record, reprocessing=None, retrying=False, dissolved=())
        stage_record(transaction, ended)
        collection.stage_counter(transaction, "to_reprocess", 0)


def _update(lifecycle: Lifecycle, document: DocumentRecord, pages: list[PageState]) -> None:
    settings, old = lifecycle.collection.record, document.prediction
    is_broken = document.status == "failed" or any(page.failed for page in pages)
    if document.pending:
        if document.status == "processing":  # Pages that it had read may have been erased since.
            lifecycle.schedule(document, pages, Priority.BACKGROUND)
    elif settings.retrying and is_broken:
        lifecycle.reopen(document, Priority.BACKGROUND, retry=True)
    elif document.status == "ready" and _needs_judging(settings, document, pages):
        lifecycle.reopen(document, Priority.BACKGROUND, retry=False)
    elif old:
        label = label_for(old.candidates, old.stranger, settings.min_confidence)
        if label == old.label:
            return
        if label is None or Labels(lifecycle.collection).is_given(label, lifecycle.transaction):
            lifecycle.predict(document, pages, replace(old, label=label))
        else:
            lifecycle.reopen(document, Priority.BACKGROUND, retry=False)


def _needs_judging(
    settings: CollectionRecord, document: DocumentRecord, pages: list[PageState]
) -> bool:
    if document.kind != "page":
        return False
    by_layout_alone = document.prediction is not None and not document.prediction.text_allowed
    if settings.read_text and (by_layout_alone or any(page.unread for page in pages)):
        return True
    is_unsorted = document.sorted_as is None or document.review == "no_route"
    predicted, dissolved = document.predicted_label, map(settings.current_name, settings.dissolved)
    is_dissolved = predicted is not None and settings.current_name(predicted) in dissolved
    return (settings.retrying and is_unsorted) or is_dissolved
