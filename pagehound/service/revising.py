"""Carrying a change of settings to the documents that are stored already."""

import dataclasses
import time
from functools import partial

from msgspec.structs import replace

from pagehound.classification.verdict import Verdict
from pagehound.service.editing import stage_reopening
from pagehound.service.finishing import stage_prediction
from pagehound.service.indexing import stage_text
from pagehound.store.collection import Collection, stage_record
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.store.transaction import Transaction
from pagehound.store.word_store import WordStore

_DOCUMENTS_AT_ONCE = 100
_SLICE_SECONDS = 1


def revise(collection: Collection) -> bool:
    """Work for about a second, so that uploads get their turn. True once all is done."""
    deadline, settings = time.monotonic() + _SLICE_SECONDS, collection.record.page_settings
    while time.monotonic() < deadline and collection.record.page_settings == settings:
        done, last = collection.counters("revised_to", "last_document")
        numbers = range(done + 1, min(done + _DOCUMENTS_AT_ONCE, last) + 1)
        uploads = [d for d in Documents(collection).find(numbers).values() if not d.parent]
        all_states = Pages(collection).get_many([document.rows for document in uploads])
        for document, states in zip(uploads, all_states, strict=True):
            for row, state in zip(document.rows, states, strict=True):
                if _is_outdated(collection, document, state):
                    collection.transact(partial(_stage_page, collection, document, row))
                    if time.monotonic() > deadline:
                        return False
        collection.transact(partial(_stage_documents, collection, settings, numbers))
        if not numbers:
            return True
        collection.reload()
    return False


def _is_outdated(collection: Collection, document: DocumentRecord, state: PageState) -> bool:
    unwanted = document.kind == "page" and not collection.record.read_text
    return state.read and (unwanted or state.lexicon_version != collection.record.lexicon_version)


def _stage_page(
    collection: Collection, document: DocumentRecord, row: int, transaction: Transaction
) -> None:
    pages, words = Pages(collection), WordStore(collection.redis, collection.prefix)
    (old,) = pages.get(range(row, row + 1), transaction)
    if not _is_outdated(collection, document, old):
        return
    wanted = document.kind == "word" or collection.record.read_text
    if wanted and (text := words.pages([row])[0]):
        new = stage_text(transaction, collection, row, old, text)
    else:
        words.stage_removal(transaction, [row])
        new = dataclasses.replace(old, read=False, confidence=0, words=0, lexicon_version=0)
        collection.stage_count(transaction, "rereadings", 1)
        collection.store.stage_compaction(transaction)
    pages.stage(transaction, row, old, new)


def _stage_documents(
    collection: Collection, settings: tuple[object, ...], numbers: range, transaction: Transaction
) -> None:
    if collection.record.page_settings != settings:
        return
    documents = Documents(collection)
    found = documents.find(numbers, transaction)
    retrying = collection.record.reconsidering is not None
    ready = [d for d in found.values() if d.status == "ready" or (retrying and not d.pending)]
    all_states = Pages(collection).get_many([document.rows for document in ready])
    reopened: set[int] = set()
    for document, states in zip(ready, all_states, strict=True):
        unread = collection.record.read_text and any(state.unread for state in states)
        broken = document.status == "failed" or any(state.failed for state in states)
        if not document.parent and (unread or (retrying and broken)):
            stage_reopening(transaction, collection, document)
            reopened.add(document.number)
        elif document.parent in reopened:
            continue
        elif collection.record.reconsidering and _is_unsorted(document):
            documents.stage(transaction, document, replace(document, status="queued"))
            collection.stage_job(transaction, "advance", document.number, 1)
        elif old := document.prediction:
            verdict = Verdict(list(old.candidates), old.stranger, True, old.used_text, [], 0)
            new = replace(old, label=verdict.label(collection.record.min_confidence))
            if new != old:
                decided = stage_prediction(transaction, collection, document, states, new)
                documents.stage(transaction, document, decided)
    for document in found.values():
        # Its lanes may have ended while reading was off.
        if document.status == "processing" and not document.parent:
            collection.stage_job(transaction, "advance", document.number, 1)
    if numbers:
        collection.stage_counter(transaction, "revised_to", numbers[-1])
        collection.stage_count(transaction, "revising", -len(found))
    else:
        collection.stage_counter(transaction, "revising", 0)
        stage_record(transaction, replace(collection.record, reconsidering=None))


def _is_unsorted(document: DocumentRecord) -> bool:
    unsorted = document.sorted_as is None or document.review == "no_route"
    return unsorted and document.kind == "page" and not document.parts
