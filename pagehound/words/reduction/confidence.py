"""How probable it is that a picture shows a given word, rather than another or none of them."""

from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import NDArray

from pagehound.words.reduction.word_model import WordModel


class Calibration(NamedTuple):
    """Weights of a softmax over the lexicon's nearest words and `none of them`."""

    shortfall: float
    """How much worse a word fits than the best one does."""
    likelihood: float
    length: float
    lexicon_size: float
    elsewhere: float
    """The likelihood that is left for all other strings."""
    unlisted_reading: float
    """How sure the network is of a reading that is not among the words."""
    bias: float


# Both are fitted by `python -m benchmarks confidence`, which prints them.
WITH_LEXICON = Calibration(2.42, 0.32, 1.44, 0.28, 0.49, 0.45, -2.51)
WITHOUT_LEXICON = (0.63, -0.12)
"""The slope and intercept that take a reading's log-odds to those of its being right."""

_LEAST_DOUBT = 1e-4
"""A lattice leaves out about this much, so that it cannot show more certainty."""


def softmax_terms(model: WordModel, words: Sequence[str], lexicon_size: int) -> NDArray[np.float64]:
    """(words + 1, weights): what `Calibration` weighs, for each word and then for none of them."""
    likelihoods, fits = model.log_likelihoods(words), model.fits(words)
    best = int(fits.argmax())
    terms = np.zeros((len(words) + 1, len(WITH_LEXICON)))
    # The network is far too sure of what it rules out, so large shortfalls are compressed.
    terms[:-1, 0] = -np.log1p(fits[best] - fits)
    # A long word, or one of few, is less likely to fit by chance.
    terms[:-1, 1:4] = likelihoods[best], log(_length(words[best])), -log(lexicon_size)
    unlisted = model.reading and model.reading not in words
    terms[-1, 4:] = (
        log(max(1 - np.exp(likelihoods).sum(), _LEAST_DOUBT)),
        -_log_doubt(model.log_likelihoods([model.reading])[0]) if unlisted else 0,
        1,
    )
    return terms


def word_probabilities(model: WordModel, words: Sequence[str], lexicon_size: int) -> list[float]:
    """For each of a lexicon's nearest words. They sum to little if none of them fits."""
    scores = softmax_terms(model, words, lexicon_size) @ WITH_LEXICON
    odds = np.exp(scores - scores.max())
    probabilities: list[float] = (odds[:-1] / odds.sum()).tolist()
    return probabilities


def log_odds(log_likelihood: float) -> float:
    return log_likelihood - _log_doubt(log_likelihood)


def reading_probability(log_likelihood: float) -> float:
    """That a reading is right, with no lexicon to check it against."""
    slope, intercept = WITHOUT_LEXICON
    odds = exp(slope * log_odds(log_likelihood) + intercept)
    return odds / (1 + odds)


def _length(word: str) -> int:
    """In Latin letters, of which it takes three to say as much as one Chinese character."""
    return sum(3 if east_asian_width(letter) == "W" else 1 for letter in word)


def _log_doubt(log_likelihood: float) -> float:
    return log(max(1 - exp(log_likelihood), _LEAST_DOUBT))
