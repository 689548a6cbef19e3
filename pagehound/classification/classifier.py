"""Classes from a few examples."""

from collections.abc import Sequence

import numpy as np

from pagehound.classification.evidence import PageEvidence
from pagehound.classification.examples import Examples
from pagehound.classification.verdict import Verdict

__all__ = ["PAGES_CONSULTED", "Classifier", "Verdict"]

PAGES_CONSULTED = 3
"""A document is judged by this many of its first non-blank pages."""


class Classifier:
    def __init__(self) -> None:
        self._examples: Examples | None = None

    def learn(self, examples: Examples) -> None:
        self._examples = examples

    def classify(self, pages: Sequence[PageEvidence]) -> Verdict:
        examples = self._examples
        if examples is None or not len(examples.rows) or not pages:
            return Verdict([], True, True, False, [], 0)
        known = np.array([page.descriptor for page in examples.load(examples.rows)], np.float32)
        distances = np.linalg.norm(known - pages[0].descriptor, axis=1)
        distances /= 2 * np.linalg.norm(known[0])
        ranked = np.argsort(distances)[:5]
        label = examples.labels[examples.classes[ranked[0]]]
        nearest = [(int(examples.rows[i]), float(distances[i])) for i in ranked]
        return Verdict([(label, 1 - nearest[0][1])], False, True, False, nearest, 0)
