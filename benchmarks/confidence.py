"""Whether a recognition's confidence means what it says, and the weights that make it so."""

import random
import string

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from benchmarks.report import table
from benchmarks.word_sets import TITLES, crops, labels, large_words, readings
from pagehound.words.folding import fold
from pagehound.words.reduction import confidence
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.reduction.recognition import RECOGNITION, best_words, recognize
from pagehound.words.reduction.word_model import WordModel

TUNING = "icdar2015-train"


def trials(data, name):
    """(label, PageText, Lexicon), where a third of the lexicons lack the true word.

    Of the small ones that lack it, a third hold a look-alike in its place, one letter off.
    """
    draw = random.Random(0)
    for size in (50, 1000):
        for _, label, text, words, lexicon in crops(data, name, size):
            if label and draw.random() < 1 / 3:
                at = draw.randrange(len(label))
                alike = label[:at] + draw.choice(string.ascii_lowercase) + label[at + 1 :]
                others = {*words, alike} if draw.random() < 1 / 3 else set(words)
                lexicon = Lexicon.from_words(others - {label})
            yield label, text, lexicon
    truth = sorted(set(labels(data, name).values()))
    absent = set(draw.sample(truth, len(truth) // 3))
    lexicon = Lexicon.from_words(set(large_words(data, name)) - absent)
    for file, label in labels(data, name).items():
        yield label, readings(data, name)[file], lexicon


def fit_with_lexicon(data):
    terms, answers = [], []
    for label, text, lexicon in trials(data, TUNING):
        model = WordModel(text.lines[0].lattice, RECOGNITION)
        words, _ = best_words(model, lexicon)
        terms.append(confidence.softmax_terms(model, words, len(lexicon)))
        answers.append(words.index(label) if label in words else -1)
    terms = np.array(terms)

    def loss(weights):
        return -log_softmax(terms @ weights, axis=1)[np.arange(len(terms)), answers].mean()

    return minimize(loss, confidence.WITH_LEXICON).x


def fit_without_lexicon(data):
    odds, signs = [], []
    for file, text in readings(data, TUNING).items():
        if reading := fold(text.text):
            model = WordModel(text.lines[0].lattice, RECOGNITION)
            odds.append((confidence.log_odds(model.log_likelihoods([reading])[0]), 1))
            signs.append(1 if reading == labels(data, TUNING)[file] else -1)
    odds = np.array(odds)
    return minimize(lambda weights: -np.log(expit(odds @ weights * signs)).mean(), (1, 0)).x


def reliability(cases):
    """The expected calibration error over ten bins, and how right the surest and least sure are."""
    answers = [(label, recognize(text, lexicon)) for label, text, lexicon in cases]
    sure = np.array([answer.confidence for _, answer in answers])
    right = np.array([fold(answer.text) == label for label, answer in answers])
    error = np.abs(np.bincount((sure * 10).astype(int), sure - right)).sum() / len(sure)
    high, low = sure >= 0.9, sure < 0.5
    return [100 * share for share in (error, high.mean(), right[high].mean(), low[~right].mean())]


def run(data):
    table(
        "Calibration weights, in use and as fitted now on the tuning set",
        ["Weights", "In use", "Fitted"],
        [
            ["with a lexicon", list(confidence.WITH_LEXICON), fit_with_lexicon(data).round(2)],
            ["without", list(confidence.WITHOUT_LEXICON), fit_without_lexicon(data).round(2)],
        ],
    )
    rows = []
    for name in ("svt", "svt-perspective", "icdar2003"):
        alone = [(label, readings(data, name)[f], None) for f, label in labels(data, name).items()]
        rows.append([TITLES[name], "a third lack the word", *reliability(trials(data, name))])
        rows.append([TITLES[name], "none", *reliability(alone)])
    table(
        "Confidence of recognition, %",
        [
            "Set",
            "Lexicons",
            "Calibration error",
            "Answers at 0.9 or more",
            "Right among those",
            "Wrong answers below 0.5",
        ],
        rows,
    )
