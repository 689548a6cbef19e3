"""The time taken by the CRF and lexicon reduction, on one core, without the network."""

from time import process_time

import numpy as np

from benchmarks.report import table
from benchmarks.word_sets import large_words, picture, readings
from pagehound.imaging.files import open_pages
from pagehound.words.reader import Reader
from pagehound.words.reduction.edit_distance import group_edit_distances
from pagehound.words.reduction.iterative import reduce_page
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.reduction.recognition import RECOGNITION, recognize
from pagehound.words.reduction.word_model import WordModel


def milliseconds(function, cases):
    """For each case, after one call that loads the compiled loops."""
    function(*cases[0])
    times = []
    for case in cases:
        start = process_time()
        function(*case)
        times.append(1e3 * (process_time() - start))
    return np.array(times)


def forms(data):
    reader, texts = Reader(), []
    for path in sorted((data / "funsd").glob("*.png"))[-15:]:
        with open_pages(path) as pages:
            texts.append(reader.read_page(pages.page(0)))
    return texts


def run(data):
    source = (data / "lexicons" / "english-466k.txt").read_bytes()
    lexicon, words = Lexicon.parse(source), large_words(data, "svt")
    texts = readings(data, "svt")
    pictured = [(text, lexicon, picture(data, "svt", file)) for file, text in texts.items()]
    groups = [
        (WordModel(text.lines[0].lattice, RECOGNITION).solutions(lexicon.letter_pairs),)
        for text in texts.values()
    ]

    def load(stored):
        return recognize(pictured[0][0], Lexicon.from_bytes(stored))

    steps = [
        ("CRF and reduction of an SVT word", recognize, [case[:2] for case in pictured], 2),
        ("The same with component nodes", recognize, pictured, 2),
        ("First pass alone, nearest 200", lambda group: lexicon.nearest(group, 200), groups, "-"),
        ("RapidFuzz over all words", lambda g: group_edit_distances(words, g), groups[:50], "-"),
        ("Parsing the lexicon", Lexicon.parse, [(source,)] * 2, "-"),
        ("Loading it, and a first word", load, [(lexicon.to_bytes(),)] * 3, "-"),
    ]
    rows = []
    for name, function, cases, target in steps:
        times = milliseconds(function, cases)
        rows.append([name, times.mean(), np.percentile(times, 99), target])
    table(
        f"Against {len(lexicon):,} words, ms", ["Step", "Mean", "99th percentile", "Target"], rows
    )

    pages, rows = forms(data), []
    for name, given in (("None", None), (f"{len(lexicon):,} words", lexicon)):
        total = milliseconds(reduce_page, [(page, given) for page in pages]).sum()
        lines = [line for page in pages for line in reduce_page(page, given).lines]
        sizes = [len(word.reduced_lexicon) for line in lines for word in line.words]
        rows.append([name, 200 * total / len(sizes), np.mean(sizes)])
    table("Reducing FUNSD pages", ["Lexicon", "ms for 200 words", "Terms a word"], rows)
