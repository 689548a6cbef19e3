"""From a page to its lines, words and lattices."""

import math
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pagehound.errors import UnreadablePage
from pagehound.imaging.page import Page
from pagehound.imaging.scaling import Pixels
from pagehound.memory import release_freed_memory, reuse_freed_memory
from pagehound.words.alphabet import readable_characters
from pagehound.words.certainty import characters
from pagehound.words.lines.embedded_text import EmbeddedLine, believed_lines, without
from pagehound.words.lines.glyphs import find_glyphs
from pagehound.words.lines.line_finder import LineFinder, rescale
from pagehound.words.lines.line_reading import LineReader
from pagehound.words.lines.reading_order import reading_order
from pagehound.words.lines.rectangles import Rectangle
from pagehound.words.lines.small_print import read_at_every_scale
from pagehound.words.lines.word_boxes import split_words
from pagehound.words.page_text import Line, PageText, Word
from pagehound.words.recogniser import Recogniser
from pagehound.words.word_images import read_word_image

_MOST_PIXELS = 40_000_000  # An A0 sheet at 160 dpi, or an A2 one at 320.
_MOST_COLOUR_PIXELS = 16_000_000  # Beyond this, colour would take too much memory.
_FIRST_SEARCH_PIXELS = 560_000  # Enough for 8-point print on an A4 page.
_GREATEST_ENLARGEMENT = 1.5
_LEAST_SIDE = 6  # In pixels. No letter fits in less.
_WORD_PIXELS = 1_000_000
_LONGEST_WORD = 300  # In heights.


class Reader:
    """Holds the two networks. It keeps nothing from one page to the next."""

    def __init__(self, model_folder: Path | None = None, threads: int = 1) -> None:
        cv2.setNumThreads(threads)
        reuse_freed_memory()
        self._finder = LineFinder(model_folder, threads)
        self._recogniser = Recogniser(model_folder, threads)
        self._readable = readable_characters(model_folder)
        release_freed_memory()

    def warm(self) -> None:
        """Compile and load all that the first page would otherwise wait for."""
        picture = np.full((64, 192), 255, np.uint8)
        cv2.putText(picture, "warm up", (16, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, [0], 2)
        self._read(picture, [], np.array([picture.shape[::-1]] * 2, np.float64))

    def read_word(self, page: Page) -> PageText:
        """One line, of one word that may hold spaces, or of none if nothing could be read."""
        if max(page.width, page.height) > _LONGEST_WORD * min(page.width, page.height):
            raise UnreadablePage(
                f"At {page.width} x {page.height} pixels, this image is too thin to be a word."
                " Send it as a page."
            )
        lattice, rotation = read_word_image(page.picture(_WORD_PIXELS), self._recogniser)
        read = characters(lattice)
        box = 0, 0, page.width, page.height
        word = Word(" ".join(read.text.split()), box, (0, len(lattice)), read.confidence())
        return PageText((Line((word,) if word.text else (), lattice),), rotation, read.sureness)

    def read_page(self, page: Page) -> PageText:
        area = page.width * page.height
        is_large = area > _MOST_COLOUR_PIXELS
        picture = page.grey(min(area, _MOST_PIXELS)) if is_large else page.picture()
        sizes = np.array([picture.shape[1::-1], (page.width, page.height)], np.float64)
        embedded = []
        if claimed := page.embedded_lines():
            checker = LineReader(self._recogniser, picture)
            scale = sizes[0] / sizes[1]
            embedded = believed_lines(claimed, picture, scale, checker, self._readable)
            picture = without(picture, embedded)
        return self._read(picture, embedded, sizes)

    def _read(
        self, picture: Pixels, embedded: list[EmbeddedLine], sizes: NDArray[np.float64]
    ) -> PageText:
        """`picture` shows what `embedded` leaves. `sizes` are its own and then the page's."""
        if min(picture.shape[:2]) < _LEAST_SIDE:
            return PageText((), 0, 1.0)
        reader = LineReader(self._recogniser, picture)
        for line in embedded:
            reader.count(line.rectangle.rotation, len(line.text))
        scale = _first_scale(picture)
        readings = read_at_every_scale(picture, scale, self._finder, reader)
        if not embedded and not readings:
            is_blank = len(find_glyphs(rescale(picture, scale), 6, 100)) < 5
            return PageText((), 0, float(is_blank))

        rectangles = [line.rectangle for line in embedded] + [line.rectangle for line in readings]
        shares = [1.0] * len(embedded) + [line.share_read for line in readings]
        confidence = np.average(shares, weights=[max(line.aspect, 1) for line in rectangles])
        lines = [line.as_line() for line in embedded] + [
            split_words(line.lattice, line.characters, line.ink, line.rectangle, sizes)
            for line in readings
        ]
        rotation = _direction(rectangles, shares)
        ordered = [lines[index] for index in reading_order(rectangles, rotation)]
        along = [line for line in readings if line.rectangle.rotation == rotation]
        if along and reader.is_stacked(max(along, key=lambda line: line.characters.evidence)):
            rotation = (rotation - 90) % 360
        return PageText(tuple(filter(_is_writing, ordered)), rotation, min(float(confidence), 1))


def _direction(rectangles: list[Rectangle], shares_read: list[float]) -> int:
    """The way that most of the well-read writing runs. Upright, if there is next to none."""
    lengths = {0: 1.5, 90: 0.0, 180: 0.0, 270: 0.0}
    for rectangle, share in zip(rectangles, shares_read, strict=True):
        lengths[rectangle.rotation] += rectangle.aspect * share * (share > 0.5)
    return max(lengths, key=lengths.__getitem__)


def _is_writing(line: Line) -> bool:
    """A blot or a punched hole is read as a character or two, unsurely."""
    return len(line.text) > 2 or any(word.confidence > 0.4 for word in line.words)


def _first_scale(picture: Pixels) -> float:
    pixels = math.prod(picture.shape[:2])
    return min(math.sqrt(_FIRST_SEARCH_PIXELS / pixels), _GREATEST_ENLARGEMENT)
