"""Which way up a page lies, as far as its layout shows without reading it."""

import cv2
import numpy as np

from pagehound.layout.shading import CELL, Pixels

_LEAST_INK = 0.03  # share of the page; on less, a stamp along the edge would decide
_SIDEWAYS = 1.5  # how much more the ink must change from left to right than from top to bottom
_UPSIDE_DOWN = -0.06
_STRIP = 32  # pixels: about a word


def estimate_rotation(darkness: Pixels, threshold: int) -> int:
    """Degrees clockwise from upright of a straightened page, or 0 if there is little evidence."""
    ink = cv2.threshold(darkness, threshold, 1, cv2.THRESH_BINARY)[1]
    if cv2.countNonZero(ink) < _LEAST_INK * ink.size:
        return 0
    if _lines_run_down(darkness, threshold):
        # A page turned by 270 degrees has its top on the left, and transposing puts that on top.
        return 270 if _uprightness(ink) > 0 else 90
    return 180 if _uprightness(cv2.transpose(ink)) < _UPSIDE_DOWN else 0


def _lines_run_down(darkness: Pixels, threshold: int) -> bool:
    """At low resolution letters merge into bars, whose edges run along the lines."""
    cells = cv2.resize(darkness, None, fx=1 / CELL, fy=1 / CELL)
    bars = cv2.min(cv2.blur(cells, (2, 2)), 3 * threshold // 2)
    across = cv2.norm(bars[:, 1:], bars[:, :-1], cv2.NORM_L1)
    return across > _SIDEWAYS * cv2.norm(bars[1:], bars[:-1], cv2.NORM_L1)


def _uprightness(ink: Pixels) -> float:
    """From -1 to 1, for lines that run down the image; positive if their tops are on the left.

    Small letters end together on the baseline, but begin in two steps: ascenders, then the rest.
    """
    strips = ink[: len(ink) // _STRIP * _STRIP].reshape(-1, _STRIP, ink.shape[1])
    steps = np.diff(strips.sum(axis=1, dtype=np.uint8).astype(np.float32))
    return float(-np.vdot(steps, np.abs(steps)) / (np.vdot(steps, steps) + 1))
