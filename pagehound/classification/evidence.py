"""What the classifier knows of one page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pagehound.words.page_text import Box, PageText


class WordBoxes(NamedTuple):
    """Where a page's words stand."""

    lines: Sequence[Sequence[tuple[str, Box]]]
    rotation: int = 0
    """Degrees clockwise by which the text lies turned from upright."""


@dataclass(frozen=True, slots=True)
class PageEvidence:
    descriptor: NDArray[np.floating]
    """The run-length descriptor, (1512,)."""
    text: str | None = None
    """The page's lines in reading order, or None if the page was not read."""
    boxes: Callable[[], WordBoxes] = lambda: WordBoxes([])
    """Fetches the places of the words. This may cost I/O, and few examples are asked."""

    @classmethod
    def of(cls, descriptor: NDArray[np.floating], text: PageText | None) -> Self:
        if text is None:
            return cls(descriptor)
        lines = [[(word.text, word.box) for word in line.words] for line in text.lines]
        return cls(descriptor, text.text, partial(WordBoxes, lines, text.rotation))
