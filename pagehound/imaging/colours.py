"""Bring every pixel format to 8-bit grey or RGB, on white."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pagehound.imaging.scaling import Pixels, Rows

_DEEP_MODES = {"I", "F", "I;16", "I;16B", "I;16L", "I;16N"}


def on_white(image: Image.Image, *, colour: bool) -> Rows:
    if image.mode in _DEEP_MODES:
        return _deep_on_white(image)
    return _Converted(image, "RGB" if colour and _has_colour(image) else "L")


class _Converted:
    """A band at a time, since each step of a conversion makes a copy."""

    def __init__(self, image: Image.Image, mode: str) -> None:
        self._image, self._mode = image, mode
        self.shape = (image.height, image.width, 3) if mode == "RGB" else image.size[::-1]

    def __getitem__(self, rows: slice) -> Pixels:
        image = self._image
        top, bottom, _ = rows.indices(image.height)
        band = image if bottom - top == image.height else image.crop((0, top, image.width, bottom))
        return _converted(band, self._mode)


def _converted(image: Image.Image, mode: str) -> Pixels:
    if image.mode == "LAB":
        image = image.convert("RGB")
    elif image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _has_colour(image: Image.Image) -> bool:
    if image.mode in ("P", "PA"):
        palette = image.getpalette() or []
        return not palette[0::3] == palette[1::3] == palette[2::3]
    return Image.getmodebase(image.mode) != "L"


def eight_bits(samples: NDArray[Any]) -> Pixels:
    """Deep samples often fill only their low 8 or 12 bits, and would otherwise look black."""
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples.astype(np.float32, copy=False), posinf=0, neginf=0)
        samples = samples * 255 if samples.max() <= 1 else samples
    brightest = samples.max().item()
    spare_bits = next((bits - 8 for bits in (8, 12, 16, 31) if brightest < 2**bits), 24)
    return np.asarray(samples.clip(0) // 2**spare_bits, np.uint8)


def _deep_on_white(image: Image.Image) -> Pixels:
    samples = np.asarray(image)
    pixels = eight_bits(samples)
    if "transparency" in image.info:
        pixels[samples == image.info["transparency"]] = 255
    return pixels
