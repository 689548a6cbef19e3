"""A collection's classifier: it keeps the examples in use, and fits itself on first use."""

import threading
from collections.abc import Sequence

import numpy as np

from pagehound.classification.cascade import Cascade
from pagehound.classification.evidence import PageEvidence
from pagehound.classification.examples import Examples
from pagehound.classification.features import Features
from pagehound.classification.gallery import Exemplar
from pagehound.classification.selection import select
from pagehound.classification.verdict import Verdict

__all__ = ["PAGES_CONSULTED", "Classifier", "Verdict"]

PAGES_CONSULTED = 3
"""A document is judged by this many of its first non-blank pages."""


class Classifier:
    """Safe for threads."""

    def __init__(self) -> None:
        self._examples: Examples | None = None
        self._fitted: Examples | None = None
        self._cascade: Cascade | None = None
        self._features: dict[int, Features] = {}
        self._lock = threading.Lock()

    def learn(self, examples: Examples) -> None:
        """Replace the examples. They are loaded and fitted when the next document is classified."""
        self._examples = examples

    def classify(self, pages: Sequence[PageEvidence]) -> Verdict:
        """Judge a document by its non-blank pages."""
        if not pages or (cascade := self.cascade()) is None:
            return Verdict([], stranger=True, settled=True, used_text=False, nearest=[], rotation=0)
        return cascade.classify([Features(page) for page in pages[:PAGES_CONSULTED]])

    def cascade(self) -> Cascade | None:
        """The cascade over the current examples, if there are any."""
        with self._lock:
            examples = self._examples
            if examples is not None and examples is not self._fitted:
                exemplars = _without_repeats(self._load(examples))
                self._cascade = Cascade(exemplars) if exemplars else None
                self._fitted = examples
            return self._cascade

    def class_sizes(self) -> dict[str, int]:
        """Labelled documents by class, whether or not they are among the examples in use."""
        if (examples := self._examples) is None:
            return {}
        firsts = np.unique(examples.documents, return_index=True)[1]
        classes, sizes = np.unique(examples.classes[firsts], return_counts=True)
        return {examples.labels[at]: int(size) for at, size in zip(classes, sizes, strict=True)}

    def _load(self, examples: Examples) -> list[Exemplar]:
        chosen = select(examples)
        rows = examples.rows[chosen].tolist()
        if missing := sorted(set(rows) - self._features.keys()):
            loaded = map(Features, examples.load(np.array(missing)))
            self._features.update(zip(missing, loaded, strict=True))
        self._features = {row: self._features[row] for row in rows}
        columns = examples.documents[chosen], examples.positions[chosen], examples.classes[chosen]
        return [
            Exemplar(row, int(document), int(position), examples.labels[at], self._features[row])
            for row, document, position, at in zip(rows, *columns, strict=True)
            # A page that was erased while it was being fetched comes back as zeros.
            if self._features[row].digest is not None
        ]


def _without_repeats(latest_first: list[Exemplar]) -> list[Exemplar]:
    """Keep the latest of identical documents. Copies would make a class seem not to vary."""
    documents: dict[int, list[Exemplar]] = {}
    for page in latest_first:
        documents.setdefault(page.document, []).append(page)
    distinct: dict[tuple[int | None, ...], list[Exemplar]] = {}
    for pages in documents.values():
        distinct.setdefault(tuple(page.features.digest for page in pages), pages)
    return [page for pages in distinct.values() for page in pages]
