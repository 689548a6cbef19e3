"""A line's words: split at its spaces, each in a box that is snapped to its ink."""

import re

import cv2
import numpy as np
from numpy.typing import NDArray

from pagehound.imaging.scaling import Pixels
from pagehound.jit import jit
from pagehound.words.certainty import Characters
from pagehound.words.lattice import Lattice
from pagehound.words.lines.rectangles import Rectangle
from pagehound.words.page_text import Box, Line, Word

_WORD = re.compile(r"\S+")


def ink_of(strip: Pixels) -> Pixels:
    """1 on the strokes of a line, be they darker or lighter than their ground."""
    grey = strip if strip.ndim == 2 else cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
    light = np.asarray(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1], np.uint8)
    # The ground is what fills most of the strip, and its margins above all.
    margins = (np.count_nonzero(light[0]) + np.count_nonzero(light[-1])) * len(light) / 2
    return 1 - light if np.count_nonzero(light) + margins > light.size else light


def split_words(
    lattice: Lattice,
    read: Characters,
    ink: Pixels,
    rectangle: Rectangle,
    sizes: NDArray[np.float64],
) -> Line:
    """`ink` is that of the strip cut at `rectangle`. See `page_boxes` for `sizes`."""
    spans = np.array([match.span() for match in _WORD.finditer(read.text)], np.intp).reshape(-1, 2)
    firsts, lasts = spans[:, 0], spans[:, 1] - 1
    # A word's frames reach to the spaces on either side, where a dropped letter may linger.
    starts = np.append(0, read.stops)[firsts]
    stops = np.append(read.starts, len(lattice))[lasts + 1]
    peaks = np.column_stack([read.starts[firsts], read.stops[lasts]]) * ink.shape[1] // len(lattice)
    shares = _snap(ink, peaks) / np.tile(ink.shape[::-1], 2)
    corners = rectangle.points(shares[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
    places = zip(spans.tolist(), page_boxes(corners, sizes), starts, stops, strict=True)
    words = (
        Word(read.text[a:b], box, (int(start), int(stop)), read.confidence(a, b))
        for (a, b), box, start, stop in places
    )
    return Line(tuple(words), lattice)


def page_boxes(corners: NDArray[np.float64], sizes: NDArray[np.float64]) -> list[Box]:
    """Boxes round corners (n, 4, 2). `sizes` is the picture's size, then the page's."""
    corners = corners * sizes[1] / sizes[0]
    low = np.clip(np.rint(corners.min(axis=1)), 0, sizes[1] - 1)
    high = np.clip(np.rint(corners.max(axis=1)), low + 1, sizes[1])
    return [tuple(box) for box in np.hstack([low, high]).astype(int).tolist()]


@jit
def _snap(ink: Pixels, peaks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Boxes (n, 4) on a strip, for words whose first and last letters peak at `peaks` (n, 2)."""
    height, width = ink.shape
    inked = np.zeros(width, np.int64)
    for y in range(height // 4, height - height // 3):  # Clear of underlines and other lines.
        for x in range(width):
            inked[x] |= ink[y, x]
    boxes = np.zeros((len(peaks), 4), np.int64)
    rows = np.zeros(height, np.int64)
    left = max(peaks[0, 0] - height // 2, 0) if len(peaks) else 0
    for word in range(len(peaks)):
        first, last = peaks[word, 0], peaks[word, 1]
        # The word ends in the widest gap before the next one.
        right = min(last + height // 2, width)
        if word + 1 < len(peaks):
            right, gap, widest = (last + peaks[word + 1, 0]) // 2, 0, 0
            for x in range(last - 2, min(peaks[word + 1, 0] + 2, width)):
                gap = 0 if inked[x] else gap + 1
                if gap > widest:
                    right, widest = x - gap // 2, gap
        x0, x1 = max(left, first - height // 2), min(right, last + height // 2)
        left = right
        while x0 < first and not inked[x0]:
            x0 += 1
        while x1 > last and not inked[x1 - 1]:
            x1 -= 1
        for y in range(height):
            rows[y] = 0
            for x in range(x0, x1):
                rows[y] += ink[y, x]
            if x1 - x0 > height and rows[y] > 0.95 * (x1 - x0):  # A ruled line.
                rows[y] = 0
        y0, y1 = height * 2 // 5, height * 3 // 5
        while y0 > 0 and rows[y0 - 1]:
            y0 -= 1
        while y1 < height and rows[y1]:
            y1 += 1
        boxes[word, 0], boxes[word, 1], boxes[word, 2], boxes[word, 3] = x0, y0, x1, y1
    return boxes
