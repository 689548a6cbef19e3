"""Tell ink from paper under uneven light (the paper's step 2, pixel quantisation)."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

CELL = 4  # pixels a side; the paper's level is estimated once a cell
_WIDEST_STROKE = np.ones((9, 9), np.uint8)  # cells; anything wider is a shadow or a dark border
_DARKEST_PAPER = 96  # dividing by less would turn the noise of black areas into ink
_FAINTEST_INK = 14
# Hairlines and dotted leaders come and go near Otsu's threshold, with the scanner's settings.
# Well below it they are always ink, and specks, once blurred, still are not.
_SHARE_OF_OTSU = 0.45


@dataclass(frozen=True, slots=True)
class Shading:
    paper: Pixels  # (h / CELL, w / CELL): the grey level of the bare paper
    darkness: Pixels  # (h, w): from 0 for paper to 255 for black
    blurred: Pixels  # the darkness over 3 x 3 pixels, which hides the scan's own sharpness
    threshold: float  # of `blurred`; what is darker is ink


def shade(grey: Pixels) -> Shading:
    height, width = grey.shape
    cells = cv2.resize(cv2.blur(grey, (3, 3)), (width // CELL, height // CELL))
    paper = cv2.morphologyEx(cells, cv2.MORPH_CLOSE, _WIDEST_STROKE)
    level = cv2.resize(paper, (width, height))
    darkness = cv2.divide(cv2.subtract(level, grey), cv2.max(level, _DARKEST_PAPER), scale=255)
    blurred = cv2.blur(darkness, (3, 3))
    sample = cv2.resize(blurred, paper.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    otsu, _ = cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)
    return Shading(paper, darkness, blurred, max(_FAINTEST_INK, _SHARE_OF_OTSU * otsu))
