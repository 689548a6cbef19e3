"""Tell ink from paper under uneven light (the paper's step 2, pixel quantisation)."""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

Pixels = MatLike  # (h, w) of uint8; OpenCV does not declare what its results hold

CELL = 4  # pixels a side; the paper's level is estimated once a cell
_WIDEST_STROKE = 9  # cells; anything wider is a shadow or a dark border
_DARKEST_PAPER = 96  # dividing by less would turn the noise of black areas into ink
_FAINTEST_INK = 6  # on smooth paper
_GRAIN_CLEARANCE = 4  # times the lower quartile of the darkness, which is bare paper's
_COARSEST_GRAIN = 20
# Hairlines and dotted leaders come and go near Otsu's threshold, with the scanner's settings.
# Well below it they are always ink, and specks, once blurred, still are not.
_SHARE_OF_OTSU = 0.45


@dataclass(frozen=True, slots=True)
class Shading:
    paper: Pixels  # (h / CELL, w / CELL): the grey level of the bare paper
    darkness: Pixels  # (h, w): from 0 for paper to 255 for black
    blurred: Pixels  # the darkness over 3 x 3 pixels, which hides the scan's own sharpness
    threshold: int  # of `blurred`; what is darker is ink


def shade(grey: Pixels) -> Shading:
    height, width = grey.shape
    cells = cv2.resize(cv2.blur(grey, (3, 3)), (width // CELL, height // CELL))
    if _is_light_on_dark(cells):
        grey, cells = cv2.bitwise_not(grey), cv2.bitwise_not(cells)
    paper = _paper_level(cells)
    level = cv2.resize(paper, (width, height))
    darkness = cv2.divide(cv2.subtract(level, grey), cv2.max(level, _DARKEST_PAPER), scale=255)
    blurred = cv2.blur(darkness, (3, 3))
    sample = cv2.resize(blurred, paper.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    otsu, _ = cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)
    levels = cv2.calcHist([sample], [0], None, [256], [0, 256])
    quartile = int(np.searchsorted(levels.cumsum(), sample.size / 4))
    grain = min(_FAINTEST_INK + _GRAIN_CLEARANCE * quartile, _COARSEST_GRAIN)
    return Shading(paper, darkness, blurred, max(grain, int(_SHARE_OF_OTSU * otsu)))


def _is_light_on_dark(cells: Pixels) -> bool:
    """A dark page may also be a dim photograph; ink is what stands out from its surroundings."""
    if cv2.mean(cells)[0] > 128:
        return False
    detail = cv2.subtract(cells, cv2.medianBlur(cells, _WIDEST_STROKE), dtype=cv2.CV_32F)
    return bool(np.vdot(detail, np.abs(detail)) > 0)


def _paper_level(cells: Pixels) -> Pixels:
    """A closing, which paints over strokes with the paper beside them.

    Padding makes a dark edge of any width count as wide. The erosion reaches one cell further than
    the dilation, or the rim of every dark area would be left as a line of ink.
    """
    pad = _WIDEST_STROKE
    padded = cv2.copyMakeBorder(cells, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    lightest = cv2.dilate(padded, np.ones((pad, pad), np.uint8))
    return cv2.erode(lightest, np.ones((pad + 2, pad + 2), np.uint8))[pad:-pad, pad:-pad]
