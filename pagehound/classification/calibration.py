"""Every fitted constant. `python -m benchmarks.classes_fit DATA` prints them."""

import numpy as np
from scipy.special import expit

from pagehound.classification.wording import Recall

LAYOUT_MATCH = (-25.2, 31.6)
"""Logistic regression on the cosine of two arrangements: intercept, slope."""
TEXT_MATCH = (-28.9, 14.9, 10.5, 10.4)
"""Logistic regression on the recall of shared wording: intercept, head, whole, numbers."""
LONE_TEXT_MATCH = (-19.4, 24.7, 3.8, 0.0)
"""The same for a single example, which cannot show what part of its wording is fixed."""
SHARPNESS = {False: 4.65, True: 16.3}
"""What multiplies ridge scores into logits, without and with text, for two lone examples."""
SHARPNESS_DECAY = 0.19
"""Scores grow with the examples a class, so sharpness falls as this power of their number."""

# Another name rules a face out, however much else agrees.
_NAME_CHANGED_KEPT = 0.55, 0.85


def sharpness(documents: int, classes: int, *, text: bool) -> float:
    return float(SHARPNESS[text] * crowding(classes) * (documents / classes) ** -SHARPNESS_DECAY)


def crowding(classes: int) -> float:
    """The best of many wrong scores grows as the root of the logarithm of their number."""
    return float(np.sqrt(np.log2(max(classes, 2))))


def layout_match(cosine: float) -> float:
    """The probability that two pages with so alike an arrangement show the same face."""
    return float(expit(np.dot(LAYOUT_MATCH, (1, cosine))))


def text_match(recall: Recall, *, lone: bool) -> float:
    """The probability that a page with this much of a face's wording shows that face."""
    weights = LONE_TEXT_MATCH if lone else TEXT_MATCH
    logit = np.dot(weights, (1, recall.head, recall.whole, recall.numbers))
    return float(expit(logit) * np.interp(recall.name, _NAME_CHANGED_KEPT, (0, 1)))
