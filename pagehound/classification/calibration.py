"""Every fitted constant. `python -m benchmarks.classes_fit DATA` prints them."""

import numpy as np
from scipy.special import expit

from pagehound.classification.wording import Recall

LAYOUT_MATCH = (-13.9, 18.4)
"""Logistic regression on the cosine of two arrangements: intercept, slope."""
TEXT_MATCH = (-28.4, 10.1, 10.1, 5.3, 7.5)
"""Logistic regression on a `Recall` of wording that several examples share."""
LONE_TEXT_MATCH = (-21.5, 23.1, 4.1, 0.0, 0.8)
"""The same for a single example, which cannot show what part of its wording is fixed."""
SHARPNESS = {False: 6.9, True: 23.0}
"""What multiplies ridge scores into logits, without and with text, until examples say otherwise."""


def layout_match(cosine: float) -> float:
    """The probability that two pages with so alike an arrangement show the same face."""
    return float(expit(np.dot(LAYOUT_MATCH, (1, cosine))))


def text_match(recall: Recall, *, lone: bool) -> float:
    """The probability that a page with this much of a face's wording shows that face."""
    return float(expit(np.dot(LONE_TEXT_MATCH if lone else TEXT_MATCH, (1, *recall))))
