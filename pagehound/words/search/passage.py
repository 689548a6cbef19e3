"""The stretch of a stored page that a match covers, and how a user is shown it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pagehound.words.lattice import Lattice, join
from pagehound.words.likelihood import fold_symbol
from pagehound.words.packing.pages import PackedPage
from pagehound.words.packing.terms import word_tokens
from pagehound.words.page_text import Box
from pagehound.words.tokens import is_unspaced


@dataclass(frozen=True, slots=True)
class WordMatch:
    row: int
    box: Box
    """Round the matched characters; for a match that runs over a line break, those before it."""
    text: str
    """The words that hold the match, as read."""
    line: str
    score: float
    boxes: tuple[Box, ...]
    """One for each line that the match touches."""


@dataclass(frozen=True, slots=True)
class Passage:
    page: PackedPage
    words: range
    reading: str
    """Those words, folded and joined. Offsets count its characters."""
    word_edges: list[int]
    token_edges: list[int]
    start: int
    stop: int

    @classmethod
    def at(
        cls, page: PackedPage, token: int, *, skip: int = 0, length: int = 0, words: int = 0
    ) -> Self | None:
        """`length` characters from `skip` into a token; or whole `words` from the token's own.

        None if the page ends too soon, as when it was replaced a moment ago.
        """
        first, earlier = page.locate(token)
        tokens: list[str] = []
        edges, start = [0], 0
        for word in range(first, len(page)):
            own = word_tokens(page.word_text(word))
            tokens += own
            edges.append(edges[-1] + sum(map(len, own)))
            if word == first and not words:
                start = sum(map(len, own[:earlier])) + skip
            if len(set(edges[1:])) >= words and edges[-1] >= start + length:
                stop = edges[-1] if words else start + length
                token_edges = [0, *accumulate(map(len, tokens))]
                reading = "".join(tokens)
                return cls(page, range(first, word + 1), reading, edges, token_edges, start, stop)
        return None

    @property
    def whole_tokens(self) -> tuple[int, int]:
        """`start:stop`, widened to the ends of tokens."""
        edges = self.token_edges
        return edges[bisect_right(edges, self.start) - 1], edges[bisect_left(edges, self.stop)]

    def lattice(self) -> Lattice:
        """The frames of its words, with the spaces between them."""
        parts = [
            self.page.lattice(line).cut(
                self.page.frames(words[0])[0], self.page.frames(words[-1])[1]
            )
            for line, words in self.lines()
        ]
        return parts[0] if len(parts) == 1 else join(parts)

    def lines(self) -> list[tuple[int, list[int]]]:
        return [(line, list(words)) for line, words in groupby(self.words, self.page.line_of)]

    def shown(self, row: int, score: float, *, prefix: bool) -> WordMatch:
        """A prefix is shown with the rest of its token."""
        stop = self.whole_tokens[1] if prefix else self.stop
        boxes, texts = [], []
        for _, words in (lines := self.lines()):
            parts = [self._part(word, stop) for word in words]
            x0, y0, x1, y1 = zip(*(box for box, _ in parts), strict=True)
            boxes.append((min(x0), min(y0), max(x1), max(y1)))
            texts += [text for _, text in parts]
        line = " ".join(self.page.line_text(line) for line, _ in lines)
        return WordMatch(row, boxes[0], " ".join(texts), line, round(score, 4), tuple(boxes))

    def _part(self, word: int, stop: int) -> tuple[Box, str]:
        box, text = self.page.box(word), self.page.word_text(word)
        before, after = self.word_edges[word - self.words.start :][:2]
        if self.start <= before and after <= stop:
            return box, text
        ends = list(accumulate(len(fold_symbol(ord(character))) for character in text))
        first = bisect_right(ends, self.start - before) if self.start > before else 0
        last = bisect_left(ends, stop - before) + 1 if stop < after else len(text)
        first, last = min(first, len(text) - 1), min(last, len(text))
        lattice = self.page.lattice(self.page.line_of(word)).cut(*self.page.frames(word))
        near, far = _character_edges(lattice, len(text))[[first, last]].tolist()
        # Without spaces a "word" is a whole sentence, and may be written downwards.
        unspaced = is_unspaced(text[first])
        upright_columns = unspaced and box[3] - box[1] > 2 * (box[2] - box[0])
        direction = 90 if upright_columns and not self.page.rotation else self.page.rotation
        return _slice(box, near, far, direction), text[first:last] if unspaced else text


def _character_edges(lattice: Lattice, count: int) -> NDArray[np.float64]:
    """Where a word's characters meet, from 0 to 1 along it."""
    centres = lattice.character_frames()
    if len(centres) != count or count < 2:
        return np.linspace(0, 1, count + 1)
    half = (centres[-1] - centres[0]) / (count - 1) / 2
    edges = np.hstack([centres[0] - half, (centres[1:] + centres[:-1]) / 2, centres[-1] + half])
    return np.asarray((edges - edges[0]) / (edges[-1] - edges[0]))


def _slice(box: Box, near: float, far: float, direction: int) -> Box:
    """Part of a box, along text that runs `direction` degrees clockwise from left to right."""
    x0, y0, x1, y1 = box
    if direction >= 180:
        near, far = 1 - far, 1 - near
    low, high = (y0, y1) if direction % 180 else (x0, x1)
    start = int(low + near * (high - low) + 1e-6)
    stop = min(high, max(start + 1, round(low + far * (high - low))))
    return (x0, start, x1, stop) if direction % 180 else (start, y0, stop, y1)
