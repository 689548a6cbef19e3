"""Scores as probabilities. `python -m benchmarks.classes_fit DATA` fits the public constants."""

import numpy as np
from scipy.special import expit

from pagehound.classification.wording import Recall

LAYOUT_MATCH = (6.6, -25.3)
"""Logistic regression on the distance between two arrangements: intercept, slope."""
TEXT_MATCH = (-23.6, 14.1, 4.7, 12.0)
"""Logistic regression on the recall of shared wording: intercept, head, whole, numbers."""
LONE_TEXT_MATCH = (-20.3, 27.0, 3.7, 0.0)
"""The same for a single example, which cannot show what part of its wording is fixed."""
SHARPNESS = {False: 4.55, True: 16.2}
"""What multiplies ridge scores into logits, without and with text, for two lone examples."""
SHARPNESS_DECAY = 0.18
"""Scores grow with the examples a class, so sharpness falls as this power of their number."""

# Another name rules a face out, however much else agrees.
_NAME_CHANGED_KEPT = 0.55, 0.85


def sharpness(documents: int, classes: int, *, text: bool) -> float:
    return float(SHARPNESS[text] * crowding(classes) * (documents / classes) ** -SHARPNESS_DECAY)


def crowding(classes: int) -> float:
    """The best of many wrong scores grows as the root of the logarithm of their number."""
    return float(np.sqrt(np.log2(max(classes, 2))))


def layout_match(distance: float) -> float:
    """The probability that two pages whose arrangements lie so far apart show the same face."""
    return float(expit(np.dot(LAYOUT_MATCH, (1, distance))))


def text_match(recall: Recall, *, lone: bool) -> float:
    """The probability that a page with this much of a face's wording shows that face."""
    weights = LONE_TEXT_MATCH if lone else TEXT_MATCH
    logit = np.dot(weights, (1, recall.head, recall.whole, recall.numbers))
    return float(expit(logit) * np.interp(recall.name, _NAME_CHANGED_KEPT, (0, 1)))
