"""Scaling by true area: each new pixel is the mean of exactly the old ones that it covers."""

import math
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit

Pixels = NDArray[np.uint8]
"""`(height, width)` grey or `(height, width, 3)` RGB."""
Size = tuple[int, int]
"""`width, height`."""
Window = tuple[float, float, float, float]
"""`x0, y0, x1, y1`, which may cut through pixels."""

_BAND_PIXELS = 2**20


class Rows(Protocol):
    """Pixels, which need not all be in memory."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Pixels: ...


def size_with_area(width: float, height: float, pixels: float) -> Size:
    """The size of the same shape that has about so many pixels."""
    factor = math.sqrt(pixels / (width * height))
    return max(1, round(width * factor)), max(1, round(height * factor))


def scale(pixels: Rows, window: Window, size: Size, *, black: int = 0, white: int = 255) -> Pixels:
    """Scale a window of `pixels`, in which `black` and `white` stand for 0 and 255.

    Averaging whole rows suits vector instructions, so columns are averaged as the rows of the
    transposed image. That is done in bands, which stay in the processor's cache.
    """
    (x0, y0, x1, y1), (width, height) = window, size
    left, step = max(0, math.floor(x0) - 1), (y1 - y0) / height
    scaled = np.empty((height, width, *pixels.shape[2:]), np.uint8)
    rows = math.ceil(_BAND_PIXELS / max(pixels.shape[1] * step, width))
    for row in range(0, height, rows):
        count = min(rows, height - row)
        start, stop = y0 + row * step, y0 + (row + count) * step
        top = max(0, math.floor(start) - 1)
        band = pixels[top : math.ceil(stop) + 1][:, left : math.ceil(x1) + 1]
        band = _scale_rows(band, start - top, stop - top, count, black, white)
        if (x0, x1) != (left, left + width) or band.shape[1] != width:
            band = transpose(_scale_rows(transpose(band), x0 - left, x1 - left, width, 0, 255))
        scaled[row : row + count] = band
    return scaled


def transpose(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.transpose(pixels), np.uint8)


def _scale_rows(
    pixels: Pixels, start: float, stop: float, count: int, black: int, white: int
) -> Pixels:
    if (start % 1, stop - start, black, white) == (0, count, 0, 255):
        return pixels[int(start) : int(stop)]
    source = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    source.flags.writeable = False  # so that one compiled signature serves every caller
    scaled = np.empty((count, source.shape[1]), np.uint8)
    sums = np.empty(source.shape[1], np.float32)
    gain = 255 / (white - black)
    _average_rows(source, float(start), float(stop), gain, -black * gain, sums, scaled)
    return scaled.reshape(count, *pixels.shape[1:])


@jit
def _average_rows(
    source: Pixels,
    start: float,
    stop: float,
    gain: float,
    offset: float,
    sums: NDArray[np.float32],
    scaled: Pixels,
) -> None:
    step = (stop - start) / len(scaled)
    # When enlarging, a box one source row high amounts to linear interpolation.
    reach = max(step, 1.0) / 2
    for row in range(len(scaled)):
        centre = start + (row + 0.5) * step
        top, bottom = max(centre - reach, 0.0), min(centre + reach, float(len(source)))
        rounded_offset = np.float32(offset + 0.5)
        for x in range(len(sums)):
            sums[x] = rounded_offset
        for y in range(int(top), math.ceil(bottom)):
            weight = np.float32(gain * (min(y + 1.0, bottom) - max(float(y), top)) / (bottom - top))
            line = source[y]
            for x in range(len(sums)):
                sums[x] += weight * np.float32(line[x])
        result = scaled[row]
        for x in range(len(sums)):
            result[x] = np.int32(sums[x])
