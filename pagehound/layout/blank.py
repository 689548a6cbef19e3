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
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
    corner, size = boxes[:, :2], boxes[:, 2:4]
    large = size.max(axis=1) > _SPECK
    large[0] = False  # the background
    outline = ((corner < _EDGE) | (corner + size > np.subtract(ink.shape[::-1], _EDGE))).any(axis=1)
    # Content may run off the page too, so what reaches inside the margins is kept.
    marks = np.zeros(ink.shape, np.uint8)
    _inside_margins(marks)[:] = 1
    at = np.flatnonzero(ink)
    inside, owners = marks.take(at), labels.take(at).astype(np.intp)
    marks[:] = 0
    marks.put(at, large[owners] & (inside | ~np.take(outline, owners)))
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
