"""From a page to its lines, words and lattices."""

import math
from pathlib import Path

import numpy as np

from pagehound.imaging.page import Page, Pixels
from pagehound.words.certainty import characters
from pagehound.words.line_finder import LineFinder
from pagehound.words.line_reading import LineReader, Reading
from pagehound.words.page_text import Line, PageText, Word
from pagehound.words.reading_order import reading_order
from pagehound.words.recogniser import Recogniser
from pagehound.words.rectangles import Rectangle
from pagehound.words.small_print import add_small_print
from pagehound.words.word_boxes import split_words

_MOST_PIXELS = 40_000_000
_FIRST_SEARCH_PIXELS = 750_000


class Reader:
    def __init__(self, model_folder: Path | None = None, threads: int = 1) -> None:
        self._finder = LineFinder(model_folder, threads)
        self._recogniser = Recogniser(model_folder, threads)

    def warm(self) -> None:
        self._recogniser.read(np.zeros((48, 48), np.uint8))

    def read_word(self, page: Page) -> PageText:
        w, h = page.width, page.height
        strip = Rectangle(w / 2, h / 2, w, h, 0).strip(
            page.picture(), 8 * max(6, round(7 * w / h)), 48
        )
        lattice = self._recogniser.read(strip)
        read = characters(lattice)
        word = Word(read.text.strip(), (0, 0, w, h), (0, len(lattice)), read.sureness())
        return PageText((Line((word,) if word.text else (), lattice),), 0, read.sureness())

    def read_page(self, page: Page) -> PageText:
        picture = page.picture(_MOST_PIXELS)
        limits = np.array([picture.shape[1::-1], (page.width, page.height)], np.float64)
        reader = LineReader(self._recogniser, picture)
        readings = self._read_pixels(picture, reader)
        lines = [
            split_words(line.lattice, line.characters, line.ink, line.rectangle, limits)
            for line in readings
        ]
        order = reading_order([line.rectangle for line in readings], reader.rotation)
        weights = [line.rectangle.aspect for line in readings]
        confidence = (
            np.average([line.share_read() for line in readings], weights=weights) if readings else 0
        )
        return PageText(
            tuple(lines[i] for i in order if lines[i].words), reader.rotation, float(confidence)
        )

    def _read_pixels(self, picture: Pixels, reader: LineReader) -> list[Reading]:
        scale = min(math.sqrt(_FIRST_SEARCH_PIXELS / math.prod(picture.shape[:2])), 1.5)
        readings = reader.read_all(self._finder.find(picture, scale))
        return add_small_print(readings, picture, scale, self._finder, reader)
