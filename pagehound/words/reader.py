"""From a page to its lines, words and lattices."""

import re
from pathlib import Path

import cv2
import numpy as np

from pagehound.imaging.page import Page
from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.model_files import model_file
from pagehound.words.page_text import Box, Line, PageText, Word
from pagehound.words.recogniser import Recogniser, open_network, planes


def _line(lattice: Lattice, box: Box, pattern: str) -> Line:
    best = lattice.symbols[lattice.starts[:-1]]
    certainty = lattice.probabilities[lattice.starts[:-1]]
    step = (box[2] - box[0]) / len(lattice)
    words = []
    for match in re.finditer(pattern, "".join(map(chr, best))):
        start, stop = match.span()
        inked = start + np.flatnonzero(best[start:stop] != BLANK)
        if text := lattice.cut(start, stop).reading().strip():
            left, right = box[0] + step * max(inked[0] - 1, 0), box[0] + step * (inked[-1] + 1)
            place = int(left), box[1], int(right), box[3]
            words.append(Word(text, place, (start, stop), float(certainty[inked].mean())))
    return Line(tuple(words), lattice)


def _text(lines: list[Line]) -> PageText:
    confidences = [word.confidence for line in lines for word in line.words]
    return PageText(tuple(lines), 0, float(np.mean(confidences or [0])))


class Reader:
    def __init__(self, model_folder: Path | None = None, threads: int = 1) -> None:
        self._detector = open_network(model_file("det", model_folder), threads)
        self._recogniser = Recogniser(model_folder, threads)

    def warm(self) -> None:
        self._recogniser.read(np.zeros((48, 48), np.uint8))

    def read_word(self, page: Page) -> PageText:
        size = max(32, round(48 * page.width / page.height)), 48
        lattice = self._recogniser.read(cv2.resize(page.picture(), size))
        return _text([_line(lattice, (0, 0, page.width, page.height), ".+")])

    def read_page(self, page: Page) -> PageText:
        picture = page.picture()
        scale = min(1, 1000 / max(page.width, page.height))
        size = [max(32, round(side * scale / 32) * 32) for side in (page.width, page.height)]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        mask = self._detector.run(None, {"x": planes(small)})[0][0, 0] > 0.3
        across, down = page.width / size[0], page.height / size[1]
        lines = []
        for x, y, w, h, _ in cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:]:
            grow = 1.6 * w * h / (2 * (w + h)) + 0.5
            x0, y0 = max(0, int((x - grow) * across)), max(0, int((y - grow) * down))
            x1 = min(page.width, int((x + w + grow) * across) + 1)
            y1 = min(page.height, int((y + h + grow) * down) + 1)
            size_of_strip = max(16, round(48 * (x1 - x0) / (y1 - y0))), 48
            lattice = self._recogniser.read(cv2.resize(picture[y0:y1, x0:x1], size_of_strip))
            lines.append(_line(lattice, (x0, y0, x1, y1), "[^ ]+"))
        return _text([line for line in lines if line.words])
