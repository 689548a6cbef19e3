"""The lines at the top of a page, and which of them stand out as a title would."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import partial_ratio

from pagehound.classification.document_types import types_named
from pagehound.classification.evidence import WordBoxes
from pagehound.classification.widths import width
from pagehound.words.folding import fold
from pagehound.words.page_text import Box

_LARGE, HUGE = 1.2, 1.8  # times the size of the body text
_TOP, _BODY = 45, 25  # lines from the top that may hold the title, and that show the body size
_LONGEST, FEW_WORDS = 45, 3  # letters of any title, and words of one in small type
WORD = 4  # letters; fewer could be specks
_CLEAR = 1.3  # body sizes of white space above and below a line that is set apart
_ROW = 1.5  # the height of a line, as a multiple of its size
_SIZE_KEPT = 0.72  # the least that a line may measure in one scan, of what it does in another
_NUMBER = re.compile(r"[!-~]*\d[!-~]*")
_AMOUNT = re.compile(r"(?<![\d./-])\d+[.,]\d\d?(?![\d./-])")

_Words = Sequence[tuple[str, Box]]


@dataclass(frozen=True)
class Line:
    """Lengths are in units of the page's body text, so that the resolution does not matter."""

    text: str
    size: float
    left: float
    right: float
    middle: float
    """Its distance down the page."""
    set_apart: bool
    """It has its row to itself, with white space above and below."""
    among_items: bool
    """It stands beside an amount, or below several."""

    @cached_property
    def words(self) -> list[str]:
        """Folded, and without numbers or references, which change from copy to copy."""
        return [word for word in map(fold, _NUMBER.sub(" ", self.text).split()) if word]

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @cached_property
    def types(self) -> frozenset[str]:
        """The types of document that it names, such as "quotation"."""
        return types_named(self.words)

    @property
    def is_large(self) -> bool:
        return self.size >= _LARGE

    @cached_property
    def could_be_title(self) -> bool:
        if self.among_items and not (self.is_large and self.types):
            return self.size >= HUGE and WORD <= width(self.letters) <= _LONGEST
        return WORD <= width(self.letters) <= _LONGEST

    @cached_property
    def stands_out(self) -> bool:
        """As a title does, and an issuer's name too. A label such as "Order: 17" does not."""
        if not self.could_be_title:
            return False
        if self.is_large:
            return True
        if len(self.words) > FEW_WORDS or ":" in self.text:
            return False
        is_bare = len(self.words) < FEW_WORDS and not _NUMBER.search(self.text)
        return self.set_apart or (is_bare and bool(self.types))

    def reads_like(self, other: "Line", misread: float) -> bool:
        """Whether the two differ in at most this share of their letters, and by no whole word."""
        if abs(width(self.letters) - width(other.letters)) >= WORD:
            return False
        return Levenshtein.normalized_distance(self.letters, other.letters) <= misread


class Headings:
    def __init__(self, boxes: WordBoxes) -> None:
        self.lines = [line for line in _measured(boxes) if line.letters]
        self.prominent = [line for line in self.lines if line.stands_out]
        self.types = frozenset(name for line in self.prominent for name in line.types)
        counts = Counter(line.letters for line in self.lines)
        self._landmarks = {line.letters: line for line in self.lines if counts[line.letters] == 1}

    def has(self, line: Line) -> bool:
        """Whether this page has the other page's line, in about the same size."""
        return any(own.reads_like(line, 0.2) for own in self._as_large_as(line))

    def has_word(self, word: str, line: Line) -> bool:
        """Whether this page has a word of the other page's line, in about the same size."""
        return any(
            len(own.letters) >= len(word) - 1 and partial_ratio(word, own.letters) >= 80
            for own in self._as_large_as(line)
        )

    def in_place_of(self, line: Line, other: "Headings", rows: float = 0.8) -> list[Line]:
        """What stands here where `line` stands on the other page, or within so many rows of it.

        Scans are shifted and skewed, so places are taken from the nearest line that both have.
        """
        shared = [other._landmarks[key] for key in other._landmarks if key in self._landmarks]
        mark = min(
            shared,
            key=lambda mark: abs(mark.middle - line.middle) + abs(mark.left - line.left) / 8,
            default=None,
        )
        if mark is None:
            return []
        own = self._landmarks[mark.letters]
        across, down = own.left - mark.left, own.middle - mark.middle
        reach = rows * _ROW * line.size + 0.1 * abs(mark.middle - line.middle)
        return [
            found
            for found in self.lines
            if abs(found.middle - down - line.middle) <= reach
            and found.left - across < line.right
            and found.right - across > line.left
        ]

    def _as_large_as(self, line: Line) -> Iterator[Line]:
        return (own for own in self.lines if own.size >= _SIZE_KEPT * line.size)


def _measured(page: WordBoxes) -> Iterator[Line]:
    lines = _rejoined([_upright(words, page.rotation) for words in page.lines if words])
    if not lines:
        return
    texts = [" ".join(text for text, _ in words) for words in lines]
    # The area that a letter takes is steadier than a line's height, which descenders change.
    areas = [sum((x1 - x0) * (y1 - y0) for _, (x0, y0, x1, y1) in words) for words in lines]
    counts = np.array([max(width(text.replace(" ", "")), 1) for text in texts])
    sizes = np.sqrt(np.maximum(areas, 1) / counts)
    # The box of each line's first word, and then of its last.
    boxes = np.array([(*words[0][1], *words[-1][1]) for words in lines], float)
    downward = np.argsort(boxes[:, 1], kind="stable")
    # Small print at the foot would make all else seem large.
    body = np.median(sizes[downward[:_BODY]])
    boxes /= body
    tops, bottoms = boxes[:, [1, 5]].mean(axis=1), boxes[:, [3, 7]].mean(axis=1)
    middles = (tops + bottoms) / 2
    amounts = middles[[bool(_AMOUNT.search(text)) for text in texts]]
    # A speck that was read as a letter does not crowd a title.
    solid = counts > 2
    for at in downward[:_TOP]:
        near = (tops < bottoms[at] + _CLEAR) & (bottoms > tops[at] - _CLEAR) & solid
        near[at] = False
        below = middles[at] - amounts
        among_items = bool((abs(below) < _ROW).any() or (below > 0).sum() > 2)
        place = boxes[at, 0], boxes[at, 6], middles[at]
        yield Line(texts[at], sizes[at] / body, *place, not near.any(), among_items)


def _upright(words: _Words, rotation: int) -> _Words:
    for _ in range(rotation // 90):
        words = [(text, (y0, -x1, y1, -x0)) for text, (x0, y0, x1, y1) in words]
    return words


def _rejoined(lines: list[_Words]) -> list[_Words]:
    """Join the letters of a widely spaced title, which are read as a line each."""
    joined: list[_Words] = []
    for words in lines:
        if joined and len(words[0][0]) == 1 == len(joined[-1][-1][0]):
            (_, top, end, bottom), (start, y0, _, y1) = joined[-1][-1][1], words[0][1]
            if top < (y0 + y1) / 2 < bottom and 0 < start - end < 3 * (bottom - top):
                words = [*joined.pop(), *words]
        joined.append(words)
    return joined
