"""Where a line lies on a picture, and its pixels as an upright strip."""

import cmath
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pagehound.imaging.scaling import Pixels


@dataclass(frozen=True, slots=True)
class Rectangle:
    """Coordinates run along pixel edges: the first pixel's centre is (0.5, 0.5)."""

    x: float
    y: float
    """Its centre."""
    length: float
    thickness: float
    angle: float
    """Degrees clockwise from left-to-right to the direction of reading."""

    @property
    def aspect(self) -> float:
        return self.length / self.thickness

    @property
    def rotation(self) -> int:
        """The angle to the nearest quarter turn."""
        return round(self.angle / 90) % 4 * 90

    def facing(self, rotation: int) -> "Rectangle":
        """The same area, read in the direction nearest to `rotation`."""
        turn = rotation - self.rotation
        if turn % 180 == 0:
            return replace(self, angle=self.angle + turn)
        return Rectangle(self.x, self.y, self.thickness, self.length, self.angle + turn)

    def part(self, start: float, stop: float) -> "Rectangle":
        """The stretch between two shares of its length."""
        x, y = self.points([(start + stop) / 2, 0.5]).tolist()
        return replace(self, x=x, y=y, length=(stop - start) * self.length)

    def points(self, shares: ArrayLike) -> NDArray[np.float64]:
        """Picture coordinates (..., 2) of points given as shares of the length and thickness."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        axes = np.array([[cos, sin], [-sin, cos]]) * [[self.length], [self.thickness]]
        return np.asarray((np.asarray(shares) - 0.5) @ axes + (self.x, self.y), np.float64)

    def corners(self) -> NDArray[np.float64]:
        """(4, 2), clockwise from the top left as it is read."""
        return np.array([(corner.real, corner.imag) for corner in self._corners()])

    def _corners(self) -> list[complex]:
        direction = cmath.rect(0.5, math.radians(self.angle))
        along, down = direction * self.length, direction * self.thickness * 1j
        centre = complex(self.x, self.y)
        return [
            centre - along - down,
            centre + along - down,
            centre + along + down,
            centre - along + down,
        ]

    def strip(self, picture: Pixels, width: int, height: int) -> Pixels:
        """What it covers, upright and at this size. The picture's edge is continued outwards."""
        corners = self._corners()
        left, right = _span([corner.real for corner in corners], picture.shape[1])
        top, bottom = _span([corner.imag for corner in corners], picture.shape[0])
        area = picture[top:bottom, left:right]
        if (shrink := min(self.thickness / height, self.length / width)) > 1.2:
            # Warping only samples, and would miss thin strokes.
            reduced = math.ceil((right - left) / shrink), math.ceil((bottom - top) / shrink)
            area = np.asarray(cv2.resize(area, reduced, interpolation=cv2.INTER_AREA))
        along, down = (corners[1] - corners[0]) / width, (corners[3] - corners[0]) / height
        first = corners[0] + (along + down) / 2 - complex(left, top)
        wider, taller = area.shape[1] / (right - left), area.shape[0] / (bottom - top)
        matrix = np.array(
            [
                [along.real * wider, down.real * wider, first.real * wider - 0.5],
                [along.imag * taller, down.imag * taller, first.imag * taller - 0.5],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        strip = cv2.warpAffine(area, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)
        return np.asarray(strip, np.uint8)


def _span(coordinates: list[float], side: int) -> tuple[int, int]:
    """The pixels round these, with one to spare. Never empty."""
    start = min(max(math.floor(min(coordinates)) - 1, 0), side - 1)
    return start, min(max(math.ceil(max(coordinates)) + 1, start + 1), side)


def main_angle(rectangles: list[Rectangle]) -> float:
    """The angle, from -45 to 135, along which most of the rectangles' length runs."""
    angles = np.array([rectangle.angle for rectangle in rectangles])
    weights = np.array([max(rectangle.aspect - 1, 0) + 1e-6 for rectangle in rectangles])
    mean = np.degrees(np.angle(np.sum(weights * np.exp(2j * np.radians(angles))))) / 2
    offsets = (angles - mean + 90) % 180 - 90
    median = np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf")
    return float((mean + median + 45) % 180 - 45)
