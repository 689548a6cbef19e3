"""Projection profiles of a page's ink, at any small angle."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.layout.shading import Pixels

STRIP = 16  # pixels; within a strip this wide, a skewed line counts as level
Counts = NDArray[np.int16]


@dataclass(frozen=True, slots=True)
class Strips:
    """A page cut into parallel strips, with the ink counted at each pixel along each."""

    counts: Counts  # (strips, length), centred on the page
    slant: int  # +1 if clockwise skew moves a line forward from one strip to the next, else -1

    @classmethod
    def cut(cls, ink: NDArray[np.bool_]) -> tuple[Self, Self]:
        """Strips for profiles along x, and along y.

        The outermost pixels are left out: a scanner's edges say nothing of how the paper lay.
        """
        inner = ink[STRIP:-STRIP, STRIP:-STRIP].view(np.uint8)
        return cls(_count(inner), -1), cls(_count(cv2.transpose(inner)), 1)

    def profiles(self, angles: NDArray[np.float64]) -> Counts:
        """(angles, n): the ink along lines skewed by each angle, centred on the page."""
        strips, length = self.counts.shape
        slopes = self.slant * STRIP * np.tan(np.radians(angles))
        reach = math.ceil(np.abs(slopes).max() * strips / 2)
        profiles = np.zeros((len(angles), length + 2 * reach), np.int16)
        _add_sheared(self.counts, slopes, profiles)
        return profiles


def _count(ink: Pixels) -> Counts:
    strips, spare = divmod(len(ink), STRIP)
    rows = ink[spare // 2 :][: strips * STRIP].reshape(strips, STRIP, -1)
    return np.asarray(rows.sum(axis=1, dtype=np.uint8), np.int16)


@jit
def _add_sheared(counts: Counts, slopes: NDArray[np.float64], profiles: Counts) -> None:
    strips, length = counts.shape
    reach = (profiles.shape[1] - length) // 2
    for angle in range(len(slopes)):
        for strip in range(strips):
            shift = int(np.rint((strip - (strips - 1) / 2) * slopes[angle]))
            source, target = counts[strip], profiles[angle, reach - shift :]
            for position in range(length):
                target[position] += source[position]
