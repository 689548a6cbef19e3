"""A collection's classifier, kept in step with the documents that people have labelled."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from pagehound.classification.classifier import PAGES_CONSULTED, Classifier
from pagehound.classification.evaluation import Evaluation, evaluate
from pagehound.classification.evidence import PageEvidence, WordBoxes
from pagehound.classification.examples import Examples
from pagehound.classification.verdict import Verdict
from pagehound.service.mirrors import Catalogue
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents, Flag, label_code
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import Prediction
from pagehound.store.word_store import WordStore

_CANDIDATES = 5
_NEIGHBOURS = 3
_NEGLIGIBLE = 0.001

ReadPages = Callable[[], Sequence[PageEvidence]]


def stored_evidence(collection: Collection, rows: Sequence[int]) -> list[PageEvidence]:
    words = WordStore(collection.redis, collection.prefix)
    boxes = (partial(_stored_boxes, words, row) for row in rows)
    return list(
        map(PageEvidence, Descriptors(collection).read(rows), words.plain_texts(rows), boxes)
    )


def _stored_boxes(words: WordStore, row: int) -> WordBoxes:
    (page,) = words.packed_pages([row])
    if page is None:
        return WordBoxes([])
    lines = groupby(range(len(page)), page.line_of)
    boxes = [[(page.word_text(word), page.box(word)) for word in line] for _, line in lines]
    return WordBoxes(boxes, page.rotation)


class Teacher:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._classifier = Classifier()
        self._has_examples = False
        self._lessons = self._rereadings = 0
        self._evaluated: tuple[tuple[int, int, float], Evaluation] | None = None
        self._lock = threading.Lock()

    def classifier(self, collection: Collection) -> Classifier | None:
        """None while there are no examples."""
        with self._lock:
            lessons, rereadings = collection.counters("lessons", "rereadings")
            if rereadings > self._rereadings:
                self._classifier = Classifier()
            if lessons > self._lessons or rereadings > self._rereadings:
                examples = self._examples(collection)
                self._classifier.learn(examples)
                self._has_examples = len(examples.rows) > 0
                self._lessons, self._rereadings = lessons, rereadings
            return self._classifier if self._has_examples else None

    def evaluation(self, collection: Collection) -> Evaluation:
        """Kept until the examples or `min_confidence` change."""
        threshold = collection.record.min_confidence
        lessons, rereadings = collection.counters("lessons", "rereadings")
        key, kept = (lessons, rereadings, threshold), self._evaluated
        if kept is None or kept[0] != key:
            classifier = self.classifier(collection) or Classifier()
            kept = self._evaluated = key, evaluate(classifier, threshold)
        return kept[1]

    def _examples(self, collection: Collection) -> Examples:
        catalogue = self._catalogue.refresh(collection)
        teaching = catalogue.rows_of(catalogue.documents["flags"] & Flag.TEACHES.value != 0)
        rows = np.flatnonzero(teaching & catalogue.rows["findable"][: len(teaching)])
        documents = catalogue.rows["document"][rows]
        names = {label_code(name): name for name in Documents(collection).label_counts()}
        # A label that changed a moment ago is left to the next round, which that change causes.
        codes = catalogue.documents["label"][documents]
        named = np.isin(codes, np.fromiter(names, np.uint64))
        rows, documents = rows[named], documents[named]
        used, classes = np.unique(codes[named], return_inverse=True)
        _, firsts, groups = np.unique(documents, return_index=True, return_inverse=True)
        return Examples(
            rows=rows,
            documents=documents,
            positions=np.arange(len(rows)) - firsts[groups],
            labels=[names[code] for code in used.tolist()],
            classes=classes,
            order=catalogue.documents["taught"][documents].astype(np.int64) * 2**32 + documents,
            load=lambda wanted: stored_evidence(collection, wanted.tolist()),
        )


def judge(classifier: Classifier, pages: Sequence[PageEvidence], read: ReadPages | None) -> Verdict:
    """The cascade: layout alone if that settles it, else with `read`, which may be costly."""
    verdict = classifier.classify(_unread(pages))
    return verdict if verdict.settled or read is None else classifier.classify(read())


def judge_stored(
    collection: Collection, classifier: Classifier, rows: range, states: Sequence[PageState]
) -> Verdict:
    content = [row for row, state in zip(rows, states, strict=True) if state.has_content]
    pages = stored_evidence(collection, content[:PAGES_CONSULTED])
    # With reading switched off, text lingers only until it has been erased.
    return classifier.classify(pages if collection.record.read_text else _unread(pages))


def _unread(pages: Sequence[PageEvidence]) -> list[PageEvidence]:
    return [replace(page, text=None) for page in pages]


def predict(collection: Collection, catalogue: Catalogue, verdict: Verdict) -> Prediction:
    candidates = [(label, float(confidence)) for label, confidence in verdict.candidates]
    runners_up = [entry for entry in candidates[2:_CANDIDATES] if entry[1] >= _NEGLIGIBLE]
    owners = catalogue.rows["document"]
    return Prediction(
        label=verdict.label(collection.record.min_confidence),
        candidates=(*candidates[:2], *runners_up),
        stranger=bool(verdict.stranger),
        used_text=bool(verdict.used_text),
        nearest=tuple(
            (int(owners[row]), int(row), float(distance))
            for row, distance in verdict.nearest[:_NEIGHBOURS]
        ),
    )


def rotation_by_example(collection: Collection, verdict: Verdict) -> int | None:
    """How the first page lies, if its layout is so like an example's as to show that."""
    if verdict.stranger or not verdict.settled or not verdict.nearest:
        return None
    row = int(verdict.nearest[0][0])
    (example,) = Pages(collection).get(range(row, row + 1))
    return (example.rotation + int(verdict.rotation)) % 360
