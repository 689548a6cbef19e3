"""A page that is one stored image, which may lie turned and have oblong pixels."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from pagehound.imaging.limits import check_pixels
from pagehound.imaging.page import USUAL_DPI, Page
from pagehound.imaging.scaling import Pixels, Rows, Size, Window, scale, transpose
from pagehound.imaging.streaming import Flawed, is_huge, streamed

# Decoders shrink by powers of two with filters of their own. With this many of their pixels left
# along each one wanted, the result is close to scaling by true area throughout.
_OVERSAMPLING = 1.5

T = TypeVar("T")


class Orientation(NamedTuple):
    """What a viewer does to the stored image, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_exif(cls, value: object) -> "Orientation":
        return cls(value in (5, 6, 7, 8), value in (2, 3, 6, 7), value in (3, 4, 7, 8))

    def flipped(self, pixels: Pixels) -> Pixels:
        return pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]

    def undone(self, shown: Pixels) -> Pixels:
        return self.flipped(shown).swapaxes(0, int(self.transpose))


class Raster(NamedTuple):
    """Decoded pixels, as stored."""

    pixels: Rows
    reduction: int = 1
    """The stored pixels along the side of each of these."""
    shift: float = 0
    """Where the stored image's corner lies among these."""
    black: int = 0
    white: int = 255
    whole: "Callable[[], Raster] | None" = None
    """Decodes them all at once, should streamed pixels prove flawed."""

    def scaled(self, window: Window, size: Size) -> Pixels:
        """`window` is in stored pixels."""
        x0, y0, x1, y1 = (edge / self.reduction + self.shift for edge in window)
        try:
            return scale(self.pixels, (x0, y0, x1, y1), size, black=self.black, white=self.white)
        except Flawed:
            if self.whole is None:
                raise
        return self.whole().scaled(window, size)


def in_bands(data: bytes, format: str, colour: bool, whole: Callable[[], Raster]) -> Raster:
    """A huge image, as far as it can be streamed."""
    rows = streamed(data, format, colour=colour)
    return Raster(rows, whole=whole) if rows else whole()


Decoder = Callable[[int, bool], Raster]
"""Takes the greatest reduction allowed, a power of two, and whether colour is wanted."""


def kept_if_small(size: Size, load: Callable[[], T]) -> Callable[[], T]:
    """A page is often drawn twice, but a huge one must not hold its memory while it is read."""
    return load if is_huge(size) else functools.cache(load)


class Frame(NamedTuple):
    """The page as shown."""

    width: int
    height: int
    dpi: float


def frame_of(size: Size, resolution: tuple[float, float], orientation: Orientation) -> Frame:
    """Stretch oblong pixels, such as a fax's 204 x 98 an inch, to square ones."""
    (width, height), (across, down) = size, resolution
    dpi = USUAL_DPI
    if 50 <= across <= 4800 and 50 <= down <= 4800 and 1 / 4.5 < across / down < 4.5:
        dpi = max(across, down)
        if abs(across / down - 1) > 0.01:
            width, height = round(width * dpi / across), round(height * dpi / down)
    check_pixels(width, height)
    return Frame(height, width, dpi) if orientation.transpose else Frame(width, height, dpi)


class RasterPage(Page):
    def __init__(
        self, decode: Decoder, stored_size: Size, orientation: Orientation, frame: Frame
    ) -> None:
        self.width, self.height, self.dpi = frame
        self._decode = decode
        self._stored_size = stored_size
        self._orientation = orientation

    def draw(self, window: Window, size: Size, *, colour: bool) -> Pixels:
        turn = self._orientation
        across = _mirrored(window[0] / self.width, window[2] / self.width, turn.flip_x)
        down = _mirrored(window[1] / self.height, window[3] / self.height, turn.flip_y)
        if turn.transpose:
            across, down, size = down, across, (size[1], size[0])
        x0, x1 = (share * self._stored_size[0] for share in across)
        y0, y1 = (share * self._stored_size[1] for share in down)

        spare = min((x1 - x0) / size[0], (y1 - y0) / size[1]) / _OVERSAMPLING
        raster = self._decode(1 << max(0, int(spare).bit_length() - 1), colour)
        pixels = raster.scaled((x0, y0, x1, y1), size)
        return np.ascontiguousarray(turn.flipped(transpose(pixels) if turn.transpose else pixels))


def _mirrored(start: float, stop: float, flip: bool) -> tuple[float, float]:
    return (1 - stop, 1 - start) if flip else (start, stop)
