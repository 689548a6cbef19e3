"""The result of reading a page or a word image."""

from dataclasses import dataclass

from pagehound.words.lattice import Lattice

Box = tuple[int, int, int, int]
"""`x0, y0, x1, y1` in pixels of the page as a viewer shows it."""

HARDLY_READ = 0.7
"""A page whose `confidence` is below this counts as hardly read."""


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """As read, never corrected to a lexicon."""
    box: Box
    frames: tuple[int, int]
    """Its `start:stop` in the line's lattice."""
    confidence: float
    reduced_lexicon: tuple[str, ...] = ()
    """Folded terms, best first; empty until the word has been through lexicon reduction."""


@dataclass(frozen=True, slots=True)
class Line:
    words: tuple[Word, ...]
    lattice: Lattice

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


@dataclass(frozen=True, slots=True)
class PageText:
    lines: tuple[Line, ...]
    """In reading order."""
    rotation: int
    """Degrees clockwise by which the text lies turned from upright: 0, 90, 180 or 270."""
    confidence: float
    """How much of the writing on the page was read well, from 0 to 1."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)
