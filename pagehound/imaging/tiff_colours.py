"""What a TIFF's samples mean, at any depth (TIFF 6.0, sections 3 to 6, 16, 18 and 23)."""

from enum import IntEnum
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from pagehound.errors import UnreadablePage
from pagehound.imaging.colours import eight_bits, on_white
from pagehound.imaging.failures import BAD_PAGE
from pagehound.imaging.raster import Raster
from pagehound.imaging.scaling import Pixels
from pagehound.imaging.tiff_directories import Directory


class Photometric(IntEnum):
    WHITE_IS_ZERO = 0
    BLACK_IS_ZERO = 1
    RGB = 2
    PALETTE = 3
    CMYK = 5
    YCBCR = 6
    LAB = 8


_COLOUR_SAMPLES: dict[int, int] = {
    Photometric.RGB: 3,
    Photometric.CMYK: 4,
    Photometric.YCBCR: 3,
    Photometric.LAB: 3,
}
_UNSPECIFIED, _PREMULTIPLIED_ALPHA, _ALPHA = 0, 1, 2
_SEPARATE_PLANES = 2


class SampleLayout(NamedTuple):
    photometric: int
    bits: int
    channels: int
    planar: bool
    extra: int
    """What the sample after the colours is, if there is one."""
    colour_map: list[int]

    @classmethod
    def of(cls, directory: Directory) -> "SampleLayout":
        channels = directory.first(Tag.SamplesPerPixel, 1)
        layout = cls(
            directory.first(Tag.PhotometricInterpretation, Photometric.WHITE_IS_ZERO),
            directory.first(Tag.BitsPerSample, 1),
            channels,
            channels > 1 and directory.first(Tag.PlanarConfiguration) == _SEPARATE_PLANES,
            directory.first(Tag.ExtraSamples, _ALPHA),
            directory.integers(Tag.ColorMap),
        )
        if layout.photometric not in list(Photometric):
            raise UnreadablePage(
                "The page's colours are not grey, palette, RGB, CMYK, YCbCr or Lab. "
                "Convert it to RGB."
            )
        return layout

    @property
    def colours(self) -> int:
        return _COLOUR_SAMPLES.get(self.photometric, 1)

    @property
    def is_grey(self) -> bool:
        return self.photometric <= Photometric.BLACK_IS_ZERO and self.channels == 1

    @property
    def is_usual(self) -> bool:
        """Whether every decoder reads it alike."""
        if self.channels == 1:
            return self.bits in (1, 2, 4, 8)
        has_alpha = self.extra == _ALPHA and self.photometric != Photometric.PALETTE
        return self.bits == 8 and (self.channels == self.colours or (has_alpha and not self.planar))


def raster_of(samples: NDArray[Any], layout: SampleLayout, colour: bool) -> Raster:
    """`samples` is (height, width, samples), with the values that the file holds."""
    if layout.channels < layout.colours:
        raise UnreadablePage(BAD_PAGE)
    if not layout.is_grey:
        return Raster(_Converted(samples, layout, colour))
    if samples.itemsize == 1:
        pixels, top = samples[..., 0].view(np.uint8), 2**layout.bits - 1
    else:
        grey = samples[..., 0]
        pixels, top = eight_bits(grey) if layout.bits >= 16 else _scaled(grey, layout.bits), 255
    if layout.photometric == Photometric.WHITE_IS_ZERO:
        return Raster(pixels, black=top, white=0)
    return Raster(pixels, black=0, white=top)


class _Converted:
    """Grey or RGB on white, a band at a time, since each step of a conversion makes a copy."""

    def __init__(self, samples: NDArray[Any], layout: SampleLayout, colour: bool) -> None:
        self._samples, self._layout = samples, layout
        has_colour = layout.colours > 1
        if layout.photometric == Photometric.PALETTE:
            if layout.bits > 16 or len(layout.colour_map) != 3 * 2**layout.bits:
                raise UnreadablePage(BAD_PAGE)
            self._palette = eight_bits(np.array(layout.colour_map)).reshape(3, -1).T
            has_colour = bool(np.ptp(self._palette, axis=1).any())
        self._colour = colour and has_colour
        self.shape = (*samples.shape[:2], 3) if self._colour else samples.shape[:2]

    def __getitem__(self, rows: slice) -> Pixels:
        layout, band = self._layout, self._samples[rows]
        pixels = self._colours_of(band[..., : layout.colours])
        if pixels.ndim == 3 and not self._colour:
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        if layout.channels == layout.colours or layout.extra == _UNSPECIFIED:
            return pixels
        alpha = _scaled(band[..., layout.colours], layout.bits).astype(np.uint16)
        alpha = alpha[..., None] if self._colour else alpha
        ink = pixels if layout.extra == _PREMULTIPLIED_ALPHA else pixels * alpha // 255
        return np.minimum(ink + (255 - alpha), 255).astype(np.uint8)

    def _colours_of(self, band: NDArray[Any]) -> Pixels:
        photometric = self._layout.photometric
        if photometric == Photometric.PALETTE:
            return self._palette.take(band[..., 0].astype(np.intp), axis=0, mode="wrap")
        pixels = _scaled(band, self._layout.bits)
        if photometric in (Photometric.CMYK, Photometric.LAB):
            mode = "CMYK" if photometric == Photometric.CMYK else "LAB"
            image = Image.frombytes(mode, (band.shape[1], len(band)), pixels.tobytes())
            return on_white(image, colour=self._colour)[:]
        if photometric == Photometric.RGB:
            return pixels
        return ~pixels[..., 0] if photometric == Photometric.WHITE_IS_ZERO else pixels[..., 0]


def _scaled(samples: NDArray[Any], bits: int) -> Pixels:
    """From the full range of so many bits to that of 8."""
    if samples.dtype.kind == "f":
        return np.asarray(np.nan_to_num(samples).clip(0, 1) * 255, np.uint8)
    if bits > 8:
        return np.asarray(samples >> (bits - 8), np.uint8)
    if bits == 8:
        return samples.view(np.uint8)
    return np.asarray(samples.astype(np.uint16) * 255 // (2**bits - 1), np.uint8)
