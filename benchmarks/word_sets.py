"""The sets of word crops, with their labels and lexicons."""

import random
from functools import cache

from pagehound.imaging.files import open_pages
from pagehound.words.folding import fold
from pagehound.words.reader import Reader
from pagehound.words.reduction.lexicon import Lexicon

LARGE = "large"
TITLES = {
    "iiit5k": "IIIT5K",
    "svt": "SVT",
    "icdar2003": "ICDAR 2003",
    "svt-perspective": "SVT-Perspective",
    "icdar2015-train": "ICDAR 2015 (tuning)",
}


def _rows(path):
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


@cache
def labels(data, name):
    """{file name: folded label}"""
    return {file: fold(text) for file, text in _rows(data / name / "labels.tsv")[1:]}


@cache
def readings(data, name):
    """{file name: PageText}"""
    reader = Reader()
    texts = {}
    for file in labels(data, name):
        with open_pages(data / name / file) as pages:
            texts[file] = reader.read_word(pages.page(0))
    return texts


def picture(data, name, file):
    with open_pages(data / name / file) as pages:
        return pages.page(0).picture()


@cache
def large_words(data, name):
    """The English list and the set's labels."""
    english = (data / "lexicons" / "english-466k.txt").read_text(encoding="utf-8").splitlines()
    return sorted({*map(fold, english), *labels(data, name).values()} - {""})


def word_lists(data, name, size):
    """Each crop's lexicon as folded words: the official one, or else a regenerated one."""
    truth = labels(data, name)
    official = data / name / f"lexicon{size}.tsv"
    if size == LARGE:
        yield from [large_words(data, name)] * len(truth)
    elif official.exists():
        lists = dict(_rows(official))
        yield from ([fold(word) for word in lists[file].split()] for file in truth)
    else:
        draw = random.Random(0)
        pool = sorted(set(truth.values()) - {""})
        for label in truth.values():
            drawn = draw.sample(pool, min(size, len(pool)))
            yield sorted(drawn if label in drawn else [label, *drawn[1:]])


def crops(data, name, size):
    """(file name, label, PageText, the lexicon's words, Lexicon) for each crop."""
    previous = lexicon = None
    texts = readings(data, name)
    for (file, label), words in zip(
        labels(data, name).items(), word_lists(data, name, size), strict=True
    ):
        if words is not previous:
            previous, lexicon = words, Lexicon.from_words(words)
        yield file, label, texts[file], words, lexicon


def heading(name, size):
    return f"{TITLES[name]} {'455k' if size == LARGE else f'{size:,}'}"
