"""Classifying pages by a collection's examples, whether they are stored or were just sent."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pagehound.classification.classifier import PAGES_CONSULTED, Classifier
from pagehound.classification.evidence import PageEvidence
from pagehound.classification.verdict import Verdict
from pagehound.errors import Conflict
from pagehound.indexes.caches import CollectionCache
from pagehound.indexes.examples import stored_evidence
from pagehound.queries.presenter import Presenter
from pagehound.queries.views import Classification
from pagehound.records import DocumentRecord, Prediction
from pagehound.store.collection import Collection
from pagehound.store.pages import Pages, PageState

_CANDIDATES = 5
_NEIGHBOURS = 3
_NEGLIGIBLE = 0.001


class Judgement(NamedTuple):
    prediction: Prediction
    rotation: int | None
    """How the first page lies, if its layout is so like an example's as to show that."""


def classifier_of(collection: Collection, cache: CollectionCache) -> Classifier:
    return cache.examples.classifier(collection) or Classifier()


def classify(
    collection: Collection,
    cache: CollectionCache,
    pages: Sequence[PageEvidence],
    read: Callable[[], Sequence[PageEvidence]] | None = None,
) -> Judgement:
    """`read` gives the pages with their text, and is called only if they leave the class open."""
    by_text = collection.record.classifies_by_text
    classifier = classifier_of(collection, cache)
    verdict = classifier.classify(pages)
    if read and not verdict.settled:
        verdict = classifier.classify(read())
    candidates = [(label, float(confidence)) for label, confidence in verdict.candidates]
    runners_up = [entry for entry in candidates[2:_CANDIDATES] if entry[1] >= _NEGLIGIBLE]
    owners = cache.catalogue.rows["document"]
    prediction = Prediction(
        label=verdict.label(collection.record.min_confidence),
        candidates=(*candidates[:2], *runners_up),
        stranger=bool(verdict.stranger),
        used_text=bool(verdict.used_text),
        nearest=tuple(
            (int(owners[row]), int(row), float(distance))
            for row, distance in verdict.nearest[:_NEIGHBOURS]
        ),
        text_allowed=by_text,
    )
    return Judgement(prediction, _rotation(collection, verdict))


def evidence_of(collection: Collection, rows: Sequence[int]) -> list[PageEvidence]:
    """Without text while reading is off or has not reached the examples, though some be stored."""
    pages = stored_evidence(collection, rows)
    if collection.record.classifies_by_text:
        return pages
    return [replace(page, text=None) for page in pages]


def classify_stored(
    collection: Collection, cache: CollectionCache, rows: range, pages: Sequence[PageState]
) -> Judgement:
    content = [row for row, page in zip(rows, pages, strict=True) if page.has_content]
    return classify(collection, cache, evidence_of(collection, content[:PAGES_CONSULTED]))


def classify_document(
    collection: Collection, cache: CollectionCache, document: DocumentRecord
) -> Classification:
    if not document.indexed or document.kind != "page":
        raise Conflict("It cannot be classified: it is a word image, unreadable, or not ready yet.")
    pages = Pages(collection).get(document.rows)
    prediction, _ = classify_stored(collection, cache, document.rows, pages)
    rotation = next((page.rotation for page in pages if page.has_content), 0)
    presenter = Presenter(collection)
    return presenter.classification(
        prediction, presenter.examples([prediction]), len(pages), rotation
    )


def _rotation(collection: Collection, verdict: Verdict) -> int | None:
    if verdict.stranger or not verdict.settled or not verdict.nearest:
        return None
    (example,) = Pages(collection).at([int(verdict.nearest[0][0])])
    return (example.rotation + int(verdict.rotation)) % 360
