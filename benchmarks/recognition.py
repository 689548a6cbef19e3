"""Word recognition with small, medium and large lexicons."""

import numpy as np

from benchmarks.report import table
from benchmarks.word_sets import LARGE, crops, heading, picture
from pagehound.words.folding import fold
from pagehound.words.reduction.recognition import recognize

# The set, the lexicon's size, the poster's accuracy and the target.
CASES = [
    ("iiit5k", 50, 71.6, 99.8),
    ("iiit5k", 1000, 62.9, 99.5),
    ("iiit5k", LARGE, 45.3, 98.0),
    ("svt", 50, 76.4, 99.0),
    ("icdar2003", 50, 85.5, 99.4),
    ("svt", LARGE, 51.4, "-"),
    ("icdar2003", LARGE, 66.5, "-"),
]


def nearest_word(text, lexicon):
    """The baseline: the first word at the least edit distance from the best reading."""
    return lexicon.nearest([fold(text.text)], 1)[0]


def run(data):
    rows = []
    for name, size, poster, target in CASES:
        right = [
            (
                fold(text.text) == label,
                nearest_word(text, lexicon) == label,
                fold(recognize(text, lexicon, picture(data, name, file)).text) == label,
            )
            for file, label, text, _, lexicon in crops(data, name, size)
        ]
        rows.append([heading(name, size), str(poster), *100 * np.mean(right, axis=0), str(target)])
    table(
        "Word recognition, accuracy %",
        ["Set and lexicon", "Poster", "Best reading", "+ nearest word", "Pagehound", "Target"],
        rows,
    )
