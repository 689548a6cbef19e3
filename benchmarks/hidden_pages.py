"""FUNSD's reporting pages, hidden among synthetic ones, and whether their misreadings are found."""

from typing import NamedTuple

import numpy as np

from benchmarks import searching
from pagehound.words.packing.pages import pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.reduction.iterative import reduce_page

SPREAD = 65_536
"""They lie evenly among this many of the last rows, where a tie goes against them."""


class Findings(NamedTuple):
    queries: int
    misread: int
    found: int
    false: int
    """Inexact hits on any other page. Some are synthetic misreadings of the very word."""


class HiddenPages:
    def __init__(self, data):
        files = list(searching.funsd_words(data))[searching.REPORTING]
        texts = list(searching.funsd_readings(data, files))
        reduced = [reduce_page(text, None) for text in texts]
        self._stored = [(pack_page(text), PageTerms.of(text)) for text in reduced]
        labels = ([label for label, _ in searching.funsd_words(data)[file]] for file in files)
        self._holders = searching.relevant_rows(labels, 4)

        alone = searching.Index(texts)
        self.misread = {}
        """{label: the pages that hold it, on which only an inexact match finds it}"""
        for label, pages in self._holders.items():
            found, read = ({h.row for h in alone.search(label, match=m)} for m in ("auto", "exact"))
            if misread := pages & found - read:
                self.misread[label] = misread

    def among(self, rows):
        """{row: (page record, PageTerms)}"""
        places = np.linspace(max(rows.start, rows.stop - SPREAD), rows.stop - 1, len(self._stored))
        return dict(zip(places.astype(int).tolist(), self._stored, strict=True))

    def rarer_than(self, count, search):
        """The misread labels that have fewer literal hits than `count`."""
        return [q for q in self.misread if len(search(q, match="exact", limit=count)) < count]

    def judge(self, search, rows, *, rare, limit):
        """Of labels with fewer than `rare` literal hits. `search` gives the rows of the hits."""
        page_at = {row: page for page, row in enumerate(self.among(rows))}
        labels = self.rarer_than(rare, search)
        misread = found = false = 0
        for label in labels:
            literal = set(search(label, match="exact", limit=limit))
            pages = [page_at.get(row) for row in search(label, limit=limit) if row not in literal]
            misread += len(self.misread[label])
            found += len(self.misread[label] & set(pages))
            false += sum(page not in self._holders[label] for page in pages)
        return Findings(len(labels), misread, found, false)
