"""What the search benchmarks share: labelled pages, an index in memory, the baseline and mAP."""

from collections import defaultdict
from functools import cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from pagehound.imaging.files import open_pages
from pagehound.words.folding import fold
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.reader import Reader
from pagehound.words.reduction.iterative import reduce_page
from pagehound.words.search.corpus import Corpus
from pagehound.words.search.matching import find
from pagehound.words.search.query import parse_query
from pagehound.words.search.segment import build_segments

DEPTH = 100
TUNING, REPORTING = slice(99), slice(99, None)


class Index:
    """Pages as the service stores and searches them, without the trip through Redis."""

    def __init__(self, texts, lexicon=None):
        reduced = [reduce_page(text, lexicon) for text in texts]
        self.pages = {row: PackedPage(pack_page(text)) for row, text in enumerate(reduced)}
        self.corpus = Corpus(build_segments(enumerate(map(PageTerms.of, reduced))))
        self.allowed = np.ones(len(reduced), bool)

    def search(self, query, **options):
        return self.find(parse_query(query), **options)

    def find(self, query, limit=DEPTH, **options):
        options = {"allowed": self.allowed, **options}
        return find(query, self.corpus, lambda _: self.pages, limit=limit, **options)[0]


@cache
def funsd_words(data):
    """{file name: [(folded label, box)]}, by name."""
    words = defaultdict(list)
    for line in (data / "funsd" / "words.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        file, text, *box = line.split("\t")
        words[file].append((fold(text), tuple(map(int, box))))
    return dict(sorted(words.items()))


def funsd_readings(data, files):
    reader = Reader()
    for file in files:
        with open_pages(data / "funsd" / file) as pages:
            yield reader.read_page(pages.page(0))


def relevant_rows(labels_by_row, shortest):
    """{query: the rows whose labels hold it}"""
    rows = defaultdict(set)
    for row, labels in enumerate(labels_by_row):
        for label in labels:
            if len(label) >= shortest:
                rows[label].add(row)
    return dict(sorted(rows.items()))


def fuzzy_search(readings_by_row):
    """The OCR + fuzzy baseline, as a function from a query to [(row, edits)], nearest first."""
    pairs = [(row, fold(text)) for row, texts in enumerate(readings_by_row) for text in texts]
    words = [word for _, word in pairs]

    def search(query):
        reach = 1 if len(query) <= 5 else 2
        near = process.extract(
            query, words, scorer=Levenshtein.distance, score_cutoff=reach, limit=DEPTH
        )
        return [(pairs[index][0], edits) for _, edits, index in near]

    return search


def mean_average_precision(ranked, relevant):
    """In percent. `ranked` gives each query's rows, of which only the first mention counts."""
    precisions = []
    for query, rows in relevant.items():
        right = np.array([row in rows for row in dict.fromkeys(ranked[query])], bool)
        ranks = np.flatnonzero(right) + 1
        precisions.append((np.arange(1, len(ranks) + 1) / ranks).sum() / min(len(rows), DEPTH))
    return 100 * float(np.mean(precisions))


def top_precision(ranked, relevant):
    firsts = [bool(ranked[query]) and ranked[query][0] in rows for query, rows in relevant.items()]
    return 100 * float(np.mean(firsts))
