"""Pictures of pages for people: thumbnails, crops and whole pages."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from pagehound.errors import BadInput
from pagehound.imaging.limits import MAX_SIDE
from pagehound.imaging.page import Page
from pagehound.imaging.scaling import Pixels, Window

MAX_PICTURE_PIXELS = 40_000_000
"""Enough for an A4 page at 600 dpi. A larger picture is scaled down to this."""
MAX_ENLARGEMENT = 8
JPEG_QUALITY = 88


def render(
    page: Page, *, box: Sequence[float] | None = None, width: int | None = None
) -> tuple[bytes, str]:
    """The page, or the part of `box` that lies on it, `width` pixels wide, and the media type."""
    x0, y0, x1, y1 = window = _window(page, (0, 0, page.width, page.height) if box is None else box)
    if width is not None and width < 1:
        raise BadInput(f"The width must be at least 1 pixel, not {width}.")
    across, down = x1 - x0, y1 - y0
    zoom = min(
        1 if width is None else min(width, MAX_SIDE) / across,
        MAX_ENLARGEMENT,
        math.sqrt(MAX_PICTURE_PIXELS / (across * down)),
        MAX_SIDE / max(across, down),
    )
    size = max(1, round(across * zoom)), max(1, round(down * zoom))
    image = as_image(page.draw(window, size, colour=True))
    encoded = io.BytesIO()
    if image.mode == "1":
        image.save(encoded, "PNG", compress_level=2)
        return encoded.getvalue(), "image/png"
    image.save(encoded, "JPEG", quality=JPEG_QUALITY)
    return encoded.getvalue(), "image/jpeg"


def as_image(pixels: Pixels) -> Image.Image:
    """In one bit a pixel if that loses nothing, since JPEG suits such pages badly."""
    if pixels.ndim == 2 and (pixels + np.uint8(1)).max() <= 1:  # 255 wraps round to 0
        return Image.fromarray(pixels > 0)
    return Image.fromarray(pixels)


def _window(page: Page, box: Sequence[float]) -> Window:
    if len(box) != 4 or not (box[0] < box[2] and box[1] < box[3]):
        raise BadInput("A box is four numbers x0, y0, x1, y1, with x0 < x1 and y0 < y1.")
    x0, x1 = (min(max(x, 0), page.width) for x in box[0::2])
    y0, y1 = (min(max(y, 0), page.height) for y in box[1::2])
    if x0 == x1 or y0 == y1:
        raise BadInput(
            f"The box lies outside the page, which is {page.width} x {page.height} pixels."
        )
    return math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)
