"""Once a document's pages are done: split it, classify it, route it, and make it ready."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from pagehound.classification.classifier import Classifier
from pagehound.classification.splitting import split_stack
from pagehound.service.caches import CollectionCache
from pagehound.service.events import stage_outcome
from pagehound.service.stacks import new_parts
from pagehound.service.teaching import judge_stored, predict, rotation_by_example, stored_evidence
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord, Prediction, Review
from pagehound.store.transaction import Transaction


def stage_failure(
    transaction: Transaction, collection: Collection, old: DocumentRecord, error: str
) -> None:
    """Fail a document, and those of its parts that were waiting with it."""
    documents = Documents(collection)
    for record in (old, *documents.find(old.parts, transaction).values()):
        if record.pending:
            failed = replace(record, status="failed", error=error, review=None, prediction=None)
            if not failed.parts:
                states = Pages(collection).get(failed.rows)
                failed = stage_outcome(transaction, collection, failed, states)
            documents.stage(transaction, record, failed)


def stage_prediction(
    transaction: Transaction,
    collection: Collection,
    document: DocumentRecord,
    states: Sequence[PageState],
    prediction: Prediction | None,
) -> DocumentRecord:
    """Returns the document as it must be stored, with its review and its events."""
    decided = replace(document, prediction=prediction, review=_review(prediction, states))
    return stage_outcome(transaction, collection, decided, states)


def _review(prediction: Prediction | None, states: Sequence[PageState]) -> Review | None:
    if any(state.failed for state in states):
        return "unreadable_page"
    if prediction is None or prediction.label is not None:
        return None
    if not any(state.has_content for state in states):
        return "blank"
    return "unlike_examples" if prediction.stranger else "unsure"


class Finisher:
    """Stages into one transaction, which must depend on the records and states passed in."""

    def __init__(
        self, transaction: Transaction, collection: Collection, cache: CollectionCache
    ) -> None:
        self._transaction = transaction
        self._collection = collection
        self._cache = cache
        self._documents = Documents(collection)
        self._pages = Pages(collection)

    def finish(self, document: DocumentRecord, states: Sequence[PageState]) -> None:
        if all(state.failed for state in states) and not document.parent:
            (error,) = self._pages.errors(document.rows[:1]).values()
            stage_failure(self._transaction, self._collection, document, error)
        elif document.parts or document.split != "none":
            self._finish_stack(document, states)
        else:
            self._documents.stage(self._transaction, document, self._decide(document, states))

    def _finish_stack(self, stack: DocumentRecord, states: Sequence[PageState]) -> None:
        stored = self._documents.find(stack.parts, self._transaction)
        parts = list(stored.values()) or new_parts(
            self._collection, [(stack, pages) for pages in self._cut(stack, states)], stack
        )
        for part in parts:
            if part.pending:
                decided = self._decide(part, states[part.offset : part.offset + part.page_count])
                self._documents.stage(self._transaction, stored.get(part.number), decided)
        numbers = tuple(part.number for part in parts)
        ready = replace(stack, status="ready", indexed=True, error=None, parts=numbers)
        self._documents.stage(self._transaction, stack, ready)

    def _cut(self, stack: DocumentRecord, states: Sequence[PageState]) -> list[range]:
        if stack.split == "page":
            return [range(index, index + 1) for index in range(len(states))]
        evidence = stored_evidence(self._collection, stack.rows)
        pages = [page if s.has_content else None for page, s in zip(evidence, states, strict=True)]
        return split_stack(self._cache.teacher.classifier(self._collection) or Classifier(), pages)

    def _decide(self, old: DocumentRecord, states: Sequence[PageState]) -> DocumentRecord:
        transaction, collection = self._transaction, self._collection
        is_page = old.kind == "page"
        self._pages.stage_owner(transaction, old.rows, old.number, states, comparable=is_page)
        document = replace(old, status="ready", indexed=True, error=None)
        if not is_page:
            return document
        if document.label is None:
            prediction, states = self._classify(document, list(states))
            return stage_prediction(transaction, collection, document, states, prediction)
        collection.stage_count(transaction, "rereadings", int(old.teaches))
        if old.indexed and old.review is None:
            return document  # A person has dealt with it.
        unreadable = None if old.review == "no_route" else _review(None, states)
        return stage_outcome(transaction, collection, replace(document, review=unreadable), states)

    def _classify(
        self, document: DocumentRecord, states: list[PageState]
    ) -> tuple[Prediction | None, list[PageState]]:
        """The prediction, and the states with the rotation that the nearest example shows."""
        collection = self._collection
        if (classifier := self._cache.teacher.classifier(collection)) is None:
            return None, states
        places = [at for at, state in enumerate(states) if state.has_content]
        verdict = judge_stored(collection, classifier, document.rows, states)
        if places and not (first := states[places[0]]).read:
            rotation = rotation_by_example(collection, verdict)
            if rotation not in (None, first.rotation):
                states[places[0]] = dataclasses.replace(first, rotation=rotation or 0)
                row = document.rows[places[0]]
                self._pages.stage(self._transaction, row, first, states[places[0]])
        return predict(collection, self._cache.catalogue, verdict), states
