"""Huge images, decoded by libvips a band at a time, where Pillow would hold four bytes a pixel."""

import logging
from typing import Any

import numpy as np
from PIL import Image

from pagehound.imaging.colours import on_white
from pagehound.imaging.scaling import Pixels, Size

_HUGE_BYTES = 64_000_000


def is_huge(size: Size, bytes_a_pixel: int = 4) -> bool:
    return size[0] * size[1] * bytes_a_pixel > _HUGE_BYTES


class Flawed(Exception):
    """libvips stops at flaws that other decoders get past, such as one bad line of a fax."""


class StreamedRows:
    """Grey or RGB pixels on white, as they are stored. Ask for them from the top down."""

    def __init__(self, image: Any, data: bytes, colour: bool) -> None:
        import pyvips

        self._region, self._colour = pyvips.Region.new(image), colour
        self._data = data  # libvips reads it, but does not keep it alive.
        self._samples = image.width, image.bands
        channels = (3,) if colour and image.bands > 2 else ()
        self.shape: tuple[int, ...] = (image.height, image.width, *channels)

    def __getitem__(self, rows: slice) -> Pixels:
        import pyvips

        top, bottom, _ = rows.indices(self.shape[0])
        width, bands = self._samples
        try:
            band = np.frombuffer(self._region.fetch(0, top, width, bottom - top), np.uint8)
        except pyvips.Error as cause:
            raise Flawed from cause
        if bands == 1:
            return band.reshape(-1, width)
        return on_white(Image.fromarray(band.reshape(-1, width, bands)), colour=self._colour)[:]


def streamed(data: bytes, format: str, *, colour: bool) -> StreamedRows | None:
    """`format` is PNG, JPEG or TIFF. None unless libvips sees 8-bit grey or RGB in it."""
    import pyvips  # Few processes ever need it.

    logging.getLogger("pyvips").setLevel(logging.ERROR)
    pyvips.cache_set_max(0)
    load = getattr(pyvips.Image, f"{format.lower()}load_source")
    source = pyvips.Source.new_from_memory(data)
    try:
        # Its own limits would refuse a TIFF in one long strip, and ours have been checked.
        image = load(source, access="sequential", fail_on="error", unlimited=True)
    except pyvips.Error:
        return None
    plain = image.format == "uchar" and image.interpretation in ("b-w", "srgb") and image.bands <= 4
    return StreamedRows(image, data, colour) if plain else None
