"""Marks that look like letters, found without a network, to tell where it should look again."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pagehound.imaging.page import Pixels

_TILE = 2048  # Labelling takes four bytes a pixel.
_CONTRAST = 25


def find_glyphs(picture: Pixels, smallest: int, largest: int) -> NDArray[np.float64]:
    """(n, 3): x, y and size of the marks, dark or light, whose longer side is in this range."""
    found = [np.empty((0, 3))]
    height, width = picture.shape[:2]
    window = (2 * largest + 1,) * 2
    for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
        tile = picture[top : top + _TILE, left : left + _TILE]
        grey = tile if tile.ndim == 2 else cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY)
        ground = cv2.blur(grey, window)
        # Against a dark ground, it is the light marks that count.
        dark = cv2.subtract(ground, grey) > _CONTRAST
        light = cv2.subtract(grey, ground) > _CONTRAST
        marks = (dark & (ground >= 100)) | (light & (ground < 100))
        x, y, across, down, area = cv2.connectedComponentsWithStats(marks.view(np.uint8))[2][1:].T
        size = np.maximum(across, down)
        # Specks and dots are solid, and pieces of rules are thin.
        kept = (size >= smallest) & (size <= largest) & (area < 0.8 * across * down)
        kept &= 2.5 * np.minimum(across, down) >= size
        found.append(np.column_stack([left + x + across / 2, top + y + down / 2, size])[kept])
    return np.concatenate(found)


def in_rows(glyphs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Those that stand in a straight row between their two nearest, as letters do."""
    if len(glyphs) < 3:
        return glyphs[:0]
    centres, sizes = glyphs[:, :2], glyphs[:, 2]
    distances, nearest = KDTree(centres).query(centres, k=[2, 3])
    bend = np.linalg.norm((centres[nearest] - centres[:, None]).sum(axis=1), axis=1)
    return np.asarray(glyphs[(distances[:, 1] < 1.8 * sizes) & (bend < 0.6 * sizes)])
