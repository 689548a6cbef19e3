"""Word search over one collection."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.store.word_store import WordStore
from pagehound.words.folding import fold
from pagehound.words.matching import page_matches
from pagehound.words.page_text import Box, PageText
from pagehound.words.query import Match, parse_query


@dataclass(frozen=True, slots=True)
class WordMatch:
    row: int
    box: Box
    text: str
    line: str
    score: float


class WordSearch:
    def __init__(self, store: WordStore, readable: frozenset[str]) -> None:
        self._store = store

    def refresh(self) -> None:
        self._rows = sorted(self._store.rows())

    def search(
        self,
        query: str,
        *,
        allowed: NDArray[np.bool_],
        match: Match = "auto",
        limit: int = 20,
        min_score: float | None = None,
        cursor: str | None = None,
    ) -> tuple[list[WordMatch], str | None]:
        parsed = parse_query(query)
        self.refresh()
        rows = [row for row in self._rows if row < len(allowed) and allowed[row]]
        hits = [
            WordMatch(row, word.box, word.text, line.text, word.confidence)
            for row, page in zip(rows, self._store.pages(rows), strict=True)
            if page and page_matches(parsed, page)
            for line in page.lines
            for word in line.words
            if any(clause.text in fold(word.text) for clause in parsed.clauses)
        ]
        start = int(cursor or 0)
        return hits[start : start + limit], str(start + limit) if hits[start + limit :] else None

    def search_image(
        self,
        text: PageText,
        *,
        allowed: NDArray[np.bool_],
        match: Match = "auto",
        limit: int = 20,
        min_score: float | None = None,
        cursor: str | None = None,
    ) -> tuple[list[WordMatch], str | None]:
        return self.search(text.text, allowed=allowed, match=match, limit=limit, cursor=cursor)
