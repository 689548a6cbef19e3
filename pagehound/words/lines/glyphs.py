"""Marks that look like letters, found without a network, to tell where it should look again."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pagehound.imaging.scaling import Pixels

Glyphs = NDArray[np.float64]
"""(n, 4): the centre's x and y, the shorter side and the longer side."""

_TILE = 1024  # Labelling takes four bytes a pixel.
_LEAST_CONTRAST = 40


def find_glyphs(picture: Pixels, smallest: int, largest: int) -> Glyphs:
    """Letters of a size in this range, dark or light, and runs of such letters that touch."""
    found = [np.empty((0, 4))]
    height, width = picture.shape[:2]
    for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
        marks = _marks(picture[top : top + _TILE, left : left + _TILE])
        x, y, across, down, area = cv2.connectedComponentsWithStats(marks)[2][1:].T
        short, long = np.minimum(across, down), np.maximum(across, down)
        letter = (long >= smallest) & (long <= largest) & (2.5 * short >= long)
        run = (short >= smallest) & (short <= largest) & (long <= 12 * short)
        # Specks and dots are solid, and boxes are hollow.
        kept = (letter | run) & (area < 0.8 * short * long) & (area > 0.2 * short * long)
        found.append(
            np.column_stack([left + x + across / 2, top + y + down / 2, short, long])[kept]
        )
    return np.concatenate(found)


def letters_in_rows(glyphs: Glyphs) -> NDArray[np.float64]:
    """How many letters each glyph is taken for: none, unless it is a run or stands in a row."""
    centres, short, long = glyphs[:, :2], glyphs[:, 2], glyphs[:, 3]
    letters = np.where(long >= 2.5 * short, long / short / 2, 0)
    if len(glyphs) >= 3:
        distances, nearest = KDTree(centres).query(centres, k=[2, 3])
        bend = np.linalg.norm((centres[nearest] - centres[:, None]).sum(axis=1), axis=1)
        letters += (distances[:, 1] < 2 * long) & (bend < 0.7 * long)
    return letters


def _marks(picture: Pixels) -> Pixels:
    """1 on strokes: pixels past the middle of their surroundings' range, away from the ground."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    window = np.ones((7, 7), np.uint8)
    darkest, lightest = cv2.erode(grey, window), cv2.dilate(grey, window)
    middle = cv2.addWeighted(darkest, 0.5, lightest, 0.5, 0)
    on_paper = cv2.blur(grey, (25, 25)) > middle
    marks = ((grey < middle) == on_paper) & (lightest - darkest > _LEAST_CONTRAST)
    return np.asarray(marks).view(np.uint8)
