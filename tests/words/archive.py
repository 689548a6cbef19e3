"""Pages that are searched as the service does it, but kept in memory."""

import numpy as np

from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.search.corpus import Corpus, Selection
from pagehound.words.search.matching import find
from pagehound.words.search.query import parse_query
from pagehound.words.search.segment import Scope, Segment, build_segments
from tests.words.written import written

EVERYTHING = np.ones(5000, bool)


class Archive:
    """Each call of `add` makes segments of its own, which are read back from their bytes."""

    def __init__(self, *texts):
        self.scopes, self.pages = [], {}
        self.add(*texts)

    @property
    def corpus(self):
        return Corpus(self.scopes)

    @property
    def selection(self):
        return Selection.of(self.corpus, EVERYTHING)

    def add(self, *texts, first=0):
        pages = {row: written(t) if type(t) is str else t for row, t in enumerate(texts, first)}
        self.remove(*pages)
        self.pages |= {row: PackedPage(pack_page(page)) for row, page in pages.items()}
        built = build_segments((row, PageTerms.of(page)) for row, page in pages.items())
        self.scopes += [Scope(Segment.from_buffer(s.to_bytes()), kept) for s, kept in built]

    def remove(self, *rows):
        self.scopes = [Scope(s, kept & ~np.isin(s.rows, rows)) for s, kept in self.scopes]

    def search(self, query, allowed=EVERYTHING, limit=20, **options):
        corpus, pages = self.corpus, self.pages
        return find(query, corpus, lambda _: pages, allowed=allowed, limit=limit, **options)

    def hits(self, query, allowed=EVERYTHING, **options):
        return self.search(parse_query(query), allowed, **options)[0]

    def rows(self, query, **options):
        return [hit.row for hit in self.hits(query, **options)]

    def paged(self, query, limit, **options):
        cursor = None
        while True:
            hits, cursor = self.search(parse_query(query), limit=limit, cursor=cursor, **options)
            yield from hits
            if cursor is None:
                return
