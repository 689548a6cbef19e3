"""A collection's classifier, kept in step with the documents that people have labelled."""

import threading
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np

from pagehound.classification.classifier import Classifier
from pagehound.classification.evaluation import Evaluation, evaluate
from pagehound.classification.evidence import PageEvidence, WordBoxes
from pagehound.classification.examples import Examples
from pagehound.indexes.catalogue import Catalogue
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Flag, label_code
from pagehound.store.labels import Labels
from pagehound.store.text.word_store import WordStore


def stored_evidence(collection: Collection, rows: Sequence[int]) -> list[PageEvidence]:
    words = WordStore(collection)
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


class ExampleIndex:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._classifier = Classifier()
        self._has_examples = False
        self._changes = self._readings = -1
        self._evaluated: tuple[tuple[int, int, float], Evaluation] | None = None
        self._lock = threading.Lock()

    def classifier(self, collection: Collection) -> Classifier | None:
        """None while there are no examples."""
        with self._lock:
            changes, readings = collection.counters("example_changes", "example_readings")
            if readings > self._readings:
                self._classifier = Classifier()
            if changes > self._changes or readings > self._readings:
                examples = self._examples(collection)
                self._classifier.learn(examples)
                self._has_examples = len(examples.rows) > 0
                self._changes, self._readings = changes, readings
            return self._classifier if self._has_examples else None

    def evaluation(self, collection: Collection) -> Evaluation:
        """Kept until the examples or `min_confidence` change."""
        threshold = collection.record.min_confidence
        changes, readings = collection.counters("example_changes", "example_readings")
        key, kept = (changes, readings, threshold), self._evaluated
        if kept is None or kept[0] != key:
            classifier = self.classifier(collection) or Classifier()
            kept = self._evaluated = key, evaluate(classifier, threshold)
        return kept[1]

    def _examples(self, collection: Collection) -> Examples:
        catalogue = self._catalogue.refresh(collection)
        teaching = catalogue.rows_of(catalogue.documents["flags"] & Flag.TEACHES.value != 0)
        rows = np.flatnonzero(teaching & catalogue.rows["findable"][: len(teaching)])
        documents = catalogue.rows["document"][rows]
        names = {label_code(name): name for name in Labels(collection).given()}
        # A label that changed a moment ago is left to the next round, which that change causes.
        codes = catalogue.documents["label"][documents]
        named = np.isin(codes, np.fromiter(names, np.uint64))
        rows, documents = rows[named], documents[named]
        used, places = np.unique(codes[named], return_inverse=True)
        # While a label is being merged into another, both are one class.
        current = [collection.record.current_name(names[code]) for code in used.tolist()]
        labels = {label: at for at, label in enumerate(dict.fromkeys(current))}
        classes = np.array([labels[label] for label in current], np.intp)[places]
        _, firsts, groups = np.unique(documents, return_index=True, return_inverse=True)
        return Examples(
            rows=rows,
            documents=documents,
            positions=np.arange(len(rows)) - firsts[groups],
            labels=list(labels),
            classes=classes,
            order=catalogue.documents["labelled_at"][documents].astype(np.int64) * 2**32
            + documents,
            load=lambda wanted: stored_evidence(collection, wanted.tolist()),
        )
