"""What the rest of the engine sees of a file: pages, whatever their format."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]


class EmbeddedWord(NamedTuple):
    text: str
    box: tuple[int, int, int, int]  # left, top, right, bottom, in page pixels


class Page:
    def __init__(self, image: Image.Image) -> None:
        self._image = image
        self.width, self.height = image.size

    def _scaled(self, mode: str, scale: float) -> Pixels:
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        return np.array(self._image.convert(mode).resize(size, Image.Resampling.BOX))

    def grey(self, pixels: int) -> Pixels:
        return self._scaled("L", (pixels / (self.width * self.height)) ** 0.5)

    def picture(self, max_pixels: int | None = None) -> Pixels:
        area = self.width * self.height
        mode = "L" if self._image.mode in ("1", "L") else "RGB"
        return self._scaled(mode, min(1, (max_pixels or area) / area) ** 0.5)

    def embedded_lines(self) -> list[list[EmbeddedWord]]:
        return []
