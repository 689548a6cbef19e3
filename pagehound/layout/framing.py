"""Straighten a page and crop its margins (the paper's step 1, normalisation)."""

import math

import cv2
import numpy as np

from pagehound.layout.profiles import Strips
from pagehound.layout.shading import Pixels, Shading
from pagehound.layout.skew import skew_angle

PIXELS = 500_000
# The frame is set by the bulk of the ink, not by a stray note or by the paper's outline.
# Several shares are averaged, as any one of them can jump a gap between paragraphs.
_OUTLYING_INK = np.linspace(0.002, 0.04, 20)  # on each side
_ALLOWANCE = 1.08  # takes most of that ink in again
_THINNEST_BULK = np.ones((1, 9), np.uint8)
# Cropping undoes the shift of a feeder and the shrinking of a printer. Cropping any deeper would
# lose where on the sheet the content stands, which tells a letter from a label.
_LEAST_KEPT = 0.7
# Till rolls come cut to size, and what is scribbled on their ends would move the frame.
_SHEET_ASPECT, _ROLL_ASPECT = 1.65, 1.9


def straighten(shading: Shading) -> Pixels:
    """The blurred darkness, deskewed, cropped and scaled to about `PIXELS`.

    Its sides are multiples of four, so that the pyramid's regions turn with the page.
    """
    height, width = shading.blurred.shape
    strips = Strips.cut(shading.blurred > shading.threshold)
    angle = skew_angle(strips)
    aspect = max(height, width) / min(height, width)
    kept = float(np.interp(aspect, (_SHEET_ASPECT, _ROLL_ASPECT), (_LEAST_KEPT, 1)))
    middle, extent = np.transpose(
        [_span(strips[0], angle, width, kept), _span(strips[1], angle, height, kept)]
    )
    size = 4 * np.rint(extent * math.sqrt(PIXELS / extent.prod()) / 4).astype(int)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn = np.array([[cos, -sin], [sin, cos]])
    linear = turn * extent / size
    origin = ((width - 1) / 2, (height - 1) / 2) + turn @ middle - linear @ (size - 1) / 2
    return cv2.warpAffine(
        shading.blurred,
        np.column_stack([linear, origin]),
        size.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )


def _span(strips: Strips, angle: float, side: int, kept: float) -> tuple[float, float]:
    """The frame's middle, from the page's centre, and its extent, along one straightened axis."""
    profile = strips.profiles(np.array([angle]))
    ink = np.cumsum(cv2.morphologyEx(profile, cv2.MORPH_OPEN, _THINNEST_BULK))
    if ink[-1] == 0:
        return 0, side
    first, last = np.searchsorted(
        ink, (_OUTLYING_INK * ink[-1], (1 - _OUTLYING_INK) * ink[-1])
    ).mean(axis=1)
    scale = math.cos(math.radians(angle))  # the profile was sheared, not turned
    middle = scale * (first + last + 1 - len(ink)) / 2
    extent = scale * (last - first + 1) * _ALLOWANCE
    if extent >= kept * side:
        return middle, extent
    # The two margins keep their proportions.
    return middle * (1 - kept) * side / (side - extent), kept * side
