"""Scores as probabilities. `python -m benchmarks.classes_fit DATA` fits the public constants."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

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

# What about one stranger in a hundred reaches, by `python -m benchmarks class_strangers`.
_STRANGER_ODDS = 0.2  # of its ridge score, for each example of the class and for two more
_STRANGER_COSINE = 0.15  # with the text of the nearest quarter of those examples
_SHARED_OUT = 0.17  # the power of the number of varied classes by which both fall
_TITLED = 0.6  # of both, which is enough for a page that has the class's title
_MEMBER_SLOPE = 5.0  # logits gained by a page that reaches twice as much

UNCONFIRMED = 0.8
"""The highest confidence where a name or a title that would decide has not been seen."""

# Another name rules a template out, however much else agrees.
_NAME_CHANGED_KEPT = 0.55, 0.85


class Support(NamedTuple):
    """What speaks for a class, when a page is on none of its templates."""

    score: float
    """From the ridge regression."""
    examples: int
    """The documents of the class that the regression was fitted on."""
    cosine: float
    """The mean, between the page's text and that of the nearest quarter of the examples."""
    titled: bool
    """The page has the title that the class bears on each of several templates."""


def sharpness(documents: int, classes: int, *, text: bool) -> float:
    return float(SHARPNESS[text] * crowding(classes) * (documents / classes) ** -SHARPNESS_DECAY)


def crowding(classes: int) -> float:
    """The best of many wrong scores grows as the root of the logarithm of their number."""
    return float(np.sqrt(np.log2(max(classes, 2))))


def member(support: Support, classes: float) -> float:
    """The probability that a page is of one of so many varied `classes`, rather than a stranger.

    It is 0.9 where strangers seldom reach. A class's own examples cannot show where that is,
    since any two pages of prose are somewhat alike. With more examples every page's score nears
    1, and then only the likeness of its text can tell.
    """
    odds = _STRANGER_ODDS * (support.examples + 2)
    reached = min(support.score * (1 + odds) / odds, support.cosine / _STRANGER_COSINE)
    excess = reached * classes**_SHARED_OUT / (_TITLED if support.titled else 1) - 1
    # The more varied classes there are, the less likely a low-scoring page is a stranger.
    return float(expit(logit(0.9) + excess * _MEMBER_SLOPE / (1 if excess > 0 else classes)))


def layout_match(distance: float) -> float:
    """The probability that two pages whose arrangements lie so far apart share a template."""
    return float(expit(np.dot(LAYOUT_MATCH, (1, distance))))


def text_match(recall: Recall, *, lone: bool) -> float:
    """The probability that a page with this much of a template's wording is on that template."""
    weights = LONE_TEXT_MATCH if lone else TEXT_MATCH
    log_odds = np.dot(weights, (1, recall.head, recall.whole, recall.numbers))
    return float(expit(log_odds) * np.interp(recall.name, _NAME_CHANGED_KEPT, (0, 1)))
