"""What the rest of the engine sees of a file: pages, whatever their format."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

from pagehound.imaging.scaling import Pixels, Size, Window, size_with_area

USUAL_DPI = 200.0

Glyph = tuple[str, int, int]
"""The character that a shape stands for, and the shape's width and height, which identify it."""


class EmbeddedWord(NamedTuple):
    text: str
    box: tuple[int, int, int, int]
    """`x0, y0, x1, y1` around its ink, in pixels of the page."""
    glyphs: frozenset[Glyph]
    """Those that print it. None do if it is invisible, or if something lies on top of it."""
    lacks_font: bool = False
    """Boxes show in place of some of its characters, so the page's picture cannot confirm it."""


class Page(ABC):
    """A page as a viewer shows it: turned as its file asks, with square pixels, on white.

    Nothing is decoded until pixels are asked for, which may raise `UnreadablePage`. Every array
    that it returns is the caller's own.
    """

    width: int
    height: int
    dpi: float

    @abstractmethod
    def draw(self, window: Window, size: Size, *, colour: bool) -> Pixels:
        """A window of the page at the given size. A grey page is grey even with `colour`."""

    def grey(self, pixels: int) -> Pixels:
        """The whole page, scaled up or down to about so many pixels."""
        size = size_with_area(self.width, self.height, pixels)
        return self.draw((0, 0, self.width, self.height), size, colour=False)

    def picture(self, max_pixels: int | None = None) -> Pixels:
        """The whole page at its own size, or scaled down to fit `max_pixels`."""
        factor = min(1, math.sqrt((max_pixels or math.inf) / (self.width * self.height)))
        size = max(1, int(self.width * factor)), max(1, int(self.height * factor))
        return self.draw((0, 0, self.width, self.height), size, colour=True)

    def embedded_lines(self) -> list[list[EmbeddedWord]]:
        """The text that the file itself holds, which need not match what the page shows."""
        return []

    def lacks_fonts(self) -> bool:
        """Whether boxes show in place of characters, for lack of their font."""
        return False


class PageFile(ABC):
    """An open file. Use its pages before closing it."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _load(self, index: int) -> Page: ...

    @abstractmethod
    def close(self) -> None: ...

    def page(self, index: int) -> Page:
        """Count from 0. `UnreadablePage` says nothing about the other pages."""
        if not 0 <= index < len(self):
            raise IndexError(f"no page {index} in a file of {len(self)}")
        return self._load(index)

    def __iter__(self) -> Iterator[Page]:
        return map(self._load, range(len(self)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
