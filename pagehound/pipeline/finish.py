"""Once a document's pages are done: split it, or classify and route it, and make it ready.

All that takes time is planned first. The transaction then commits a plan only if what it was made
from still holds.
"""

import dataclasses
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pagehound.classification.splitting import split_stack
from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.documents.next_step import Step, next_step
from pagehound.documents.stacks import new_parts
from pagehound.documents.text_matches import TextMatches
from pagehound.indexes.caches import Caches, CollectionCache
from pagehound.jobs.types import Finish
from pagehound.pipeline.pages import Work, pending_documents
from pagehound.queries.classify import classifier_of, classify_stored, evidence_of
from pagehound.records import CollectionRecord, DocumentRecord, Prediction
from pagehound.store.collection import Collection
from pagehound.store.columns import batches
from pagehound.store.documents import Documents
from pagehound.store.labels import Labels
from pagehound.store.pages import PageState

_PARTS_A_JOB = 16
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 5
_PATIENCE_SECONDS = 10
"""For how long an upload waits for the examples to be read, after reading was turned on. Then it
is classified by its layout, and once more when they have been read."""


class _Plan(NamedTuple):
    basis: tuple[object, ...]
    cuts: Sequence[range] = ()
    prediction: Prediction | None = None
    rotation: int | None = None
    """How the first page with content lies, as its nearest example shows."""


def finish(caches: Caches, work: Work[Finish]) -> float | None:
    collection = work.collection
    coming_example = Documents(collection).first_coming_example()
    collection.reload()  # so that the classifier has every example that is no longer coming
    plans, matches, waiting = {}, TextMatches(collection), []
    for document, pages in pending_documents(work):
        if next_step(document, pages, collection.record) is not Step.FINISH:
            continue
        if _waits_for_examples(document, coming_example, collection.record):
            waiting.append(document)
            continue
        plans[document.number] = plan = _plan(collection, caches.of(collection), document, pages)
        if document.routable and document.kind == "page" and not plan.cuts:
            matches.of(document)
    if change(collection, partial(_commit, work, plans), matches=matches):
        return None
    if not waiting:
        return work.since
    waited = time.time() - max(document.updated_at for document in waiting)
    return time.time() + min(max(waited / 20, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)


def _waits_for_examples(
    document: DocumentRecord, coming_example: float, settings: CollectionRecord
) -> bool:
    if document.label or document.kind != "page":
        return False
    is_new = time.time() - document.created_at < _PATIENCE_SECONDS
    return coming_example < document.original or (settings.examples_unread and is_new)


def _basis(
    document: DocumentRecord, pages: list[PageState], settings: CollectionRecord
) -> tuple[object, ...]:
    return document.label is None, pages, settings.classifies_by_text, settings.min_confidence


def _plan(
    collection: Collection, cache: CollectionCache, document: DocumentRecord, pages: list[PageState]
) -> _Plan:
    basis = _basis(document, pages, collection.record)
    if document.kind != "page" or _has_failed(document, pages):
        return _Plan(basis)
    if len(cuts := _cuts(collection, cache, document, pages)) > 1:
        return _Plan(basis, cuts)
    if document.label or cache.examples.classifier(collection) is None:
        return _Plan(basis)
    prediction, rotation = classify_stored(collection, cache, document.rows, pages)
    return _Plan(basis, prediction=prediction, rotation=rotation)


def _has_failed(document: DocumentRecord, pages: list[PageState]) -> bool:
    """A part that is all unreadable waits for review with the rest of its stack."""
    return all(page.failed for page in pages) and not document.parent


def _cuts(
    collection: Collection, cache: CollectionCache, document: DocumentRecord, pages: list[PageState]
) -> list[range]:
    """A file is split once, and never after a person has cut or joined it."""
    is_cut = document.parent or document.indexed or document.replaces
    if document.split == "none" or is_cut or len(pages) == 1:
        return []
    if document.split == "page":
        return batches(range(len(pages)), 1)
    evidence = zip(evidence_of(collection, document.rows), pages, strict=True)
    shown = [one if page.has_content else None for one, page in evidence]
    return split_stack(classifier_of(collection, cache), shown)


def _commit(work: Work[Finish], plans: dict[int, _Plan], lifecycle: Lifecycle) -> bool:
    """False if a document is left, because it waits or its plan is out of date."""
    settings, done = lifecycle.collection.record, True
    for document, pages in pending_documents(work, lifecycle):
        plan = plans.get(document.number)
        if next_step(document, pages, settings) is not Step.FINISH:
            lifecycle.schedule(
                lifecycle.start(document), pages, work.job.priority, since=work.since
            )
        elif not (plan and plan.basis == _basis(document, pages, settings)):
            done = False
        elif _has_failed(document, pages):
            (error,) = lifecycle.pages.errors(document.rows[:1]).values()
            lifecycle.fail(document, error)
        elif plan.cuts:
            _split(work, lifecycle, document, plan.cuts)
        elif _names_a_class(lifecycle, plan.prediction):
            lifecycle.finish(document, _turned(lifecycle, document, pages, plan), plan.prediction)
        else:
            done = False
    return done


def _names_a_class(lifecycle: Lifecycle, prediction: Prediction | None) -> bool:
    """False if its label has been renamed, or has lost its examples, since it was made."""
    if prediction is None or prediction.label is None:
        return True
    renaming = lifecycle.collection.record.renaming
    if renaming and prediction.label in (renaming.old, renaming.new):
        return True
    return Labels(lifecycle.collection).is_given(prediction.label, lifecycle.transaction)


def _split(
    work: Work[Finish], lifecycle: Lifecycle, stack: DocumentRecord, cuts: Sequence[range]
) -> None:
    collection = lifecycle.collection
    parts = new_parts(collection, [(stack, cut) for cut in cuts], stack)
    numbers = [lifecycle.create(part).number for part in parts]
    lifecycle.split(stack, numbers)
    for batch in batches(range(numbers[0], numbers[-1] + 1), _PARTS_A_JOB):
        job = Finish(collection.id, work.job.priority, batch.start, len(batch))
        collection.enqueue(lifecycle.transaction, job, at=work.since)


def _turned(
    lifecycle: Lifecycle, document: DocumentRecord, pages: list[PageState], plan: _Plan
) -> list[PageState]:
    """The pages, with the plan's rotation for a first one that reading has not shown it for."""
    index = next((at for at, page in enumerate(pages) if page.has_content), None)
    if index is None or plan.rotation is None or pages[index].read:
        return pages
    turned = dataclasses.replace(pages[index], rotation=plan.rotation)
    lifecycle.pages.stage(lifecycle.transaction, document.rows[index], pages[index], turned)
    return [*pages[:index], turned, *pages[index + 1 :]]
