"""Whether a page holds anything but the traces of paper and scanner.

A blank page is never read or found, so any doubt counts as content. Sizes are in pixels of a page
scaled to 500,000, which for a sheet of office paper are about a point, or a third of a millimetre.
"""

import cv2
import numpy as np

from pagehound.layout.shading import Pixels, Shading

_MARK = 45  # darkness; print that shows through from the back stays below it
_MARGIN = 0.12  # of each side: where punch holes and the scanner's edges lie
_EDGE = 8  # a mark that comes this near to the image's edge is the paper's own outline
_PLAIN_CONTENT = 2500  # dark pixels inside the margins, too many to be dirt
_SPECK = 3  # longest side
_CREASE = 3.0  # greatest thickness of a fold, a streak or a staple
_HOLES = range(10, 41)  # diameters
_LETTER_GAP = np.ones((5, 5), np.uint8)
_WORD_LENGTH, _WORD_INK = 11, 28  # the least: two letters of small print
_SHAPE_EDGE = np.ones((9, 9), np.uint8)  # cells across which lighting changes by less than _MARK
_EVEN = 16  # grey levels


def is_blank(shading: Shading) -> bool:
    """For a sheet: specks, show-through, grain, creases, punch holes and dark edges are blank."""
    if np.count_nonzero(_inside_margins(shading.blurred) > _MARK) > _PLAIN_CONTENT:
        return False
    # Shapes wider than any stroke were taken for shading, and show as steps in the paper's level.
    steps = cv2.morphologyEx(_inside_margins(shading.paper), cv2.MORPH_GRADIENT, _SHAPE_EDGE)
    return bool(steps.max() <= _MARK) and not _holds_a_word(_marks(shading))


def is_even(grey: Pixels) -> bool:
    """For a cutting, such as one word, which has neither margins nor a known scale."""
    return bool(np.ptp(grey) < _EVEN)


def _inside_margins(image: Pixels) -> Pixels:
    top, left = (round(side * _MARGIN) for side in image.shape)
    return image[top:-top, left:-left]


def _marks(shading: Shading) -> Pixels:
    """1 where there is ink, but for specks and the paper's outline."""
    ink = (shading.darkness > _MARK) & (shading.blurred > _MARK // 2)
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    # Ink is sparse here, so its own pixels give the boxes sooner than OpenCV's pass over all.
    at = np.flatnonzero(ink)
    owners, marks = labels.take(at).astype(np.intp), np.zeros(ink.shape, np.uint8)
    large, outline = np.zeros((2, count), np.bool_)
    for places, side in zip(np.unravel_index(at, ink.shape), ink.shape, strict=True):
        first, last = np.full(count, side), np.zeros(count, np.intp)
        np.minimum.at(first, owners, places)
        np.maximum.at(last, owners, places)
        large |= last - first >= _SPECK
        outline |= (first < _EDGE) | (last >= side - _EDGE)
    # Content may run off the page too, so what reaches inside the margins is kept.
    _inside_margins(marks)[:] = 1
    inside = marks.take(at)
    marks[:] = 0
    marks.put(at, large.take(owners) & (inside | ~outline.take(owners)))
    return marks


def _holds_a_word(marks: Pixels) -> bool:
    joined = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, _LETTER_GAP)
    for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(contour)
        ink = np.count_nonzero(marks[top : top + height, left : left + width])
        if max(width, height) < _WORD_LENGTH or ink < _WORD_INK:
            continue
        (x, y), sides, _ = cv2.minAreaRect(contour)
        off_centre = max(abs(x / marks.shape[1] - 0.5), abs(y / marks.shape[0] - 0.5))
        round_ = width in _HOLES and height in _HOLES and min(sides) > 0.75 * max(sides)
        if min(sides) > _CREASE and not (round_ and off_centre > 0.5 - _MARGIN):
            return True
    return False
