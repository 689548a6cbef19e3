"""A sheet of A4 paper to draw on, in the font that Pillow ships."""

import functools
import textwrap
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

DPI = 150
WIDTH, HEIGHT = 1240, 1754
LEFT, RIGHT = 110, 1130
INK, MUTED, RULE, TINT, PEN = "#1b1b1f", "#50535a", "#85888f", "#eceef1", "#1d3593"


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class Sheet:
    """Positions are pixels, and text stands on its baseline."""

    def __init__(self, paper: str = "white") -> None:
        self.image = Image.new("RGB", (WIDTH, HEIGHT), paper)
        self.draw = ImageDraw.Draw(self.image)

    def text(
        self,
        x: int,
        y: int,
        text: str,
        size: int = 23,
        colour: str = INK,
        *,
        bold: bool = False,
        align: str = "left",
    ) -> None:
        anchor = {"left": "ls", "centre": "ms", "right": "rs"}[align]
        self.draw.text((x, y), text, colour, _font(size), anchor, stroke_width=bold * size / 45)

    def lines(
        self,
        x: int,
        y: int,
        lines: Sequence[str],
        size: int = 23,
        colour: str = INK,
        *,
        align: str = "left",
    ) -> int:
        """Returns the next baseline."""
        for line in lines:
            self.text(x, y, line, size, colour, align=align)
            y += round(size * 1.5)
        return y

    def paragraph(self, y: int, text: str, size: int = 24) -> int:
        """Across the page. Returns the next paragraph's baseline."""
        characters = round((RIGHT - LEFT) / size * 2.05)
        return self.lines(LEFT, y, textwrap.wrap(text, characters), size) + size

    def rule(self, y: int, x0: int = LEFT, x1: int = RIGHT, colour: str = RULE) -> None:
        self.draw.line((x0, y, x1, y), colour, 2)

    def box(self, x0: int, y0: int, x1: int, y1: int, fill: str | None = None) -> None:
        """Filled, or else outlined."""
        self.draw.rectangle((x0, y0, x1, y1), fill, None if fill else INK, 2)

    def stamp(self, x: int, y: int, text: str) -> None:
        mask = Image.new("L", (330, 90))
        draw = ImageDraw.Draw(mask)
        draw.rounded_rectangle((2, 2, 327, 87), 12, outline=215, width=5)
        draw.text((165, 45), text, 215, _font(50), "mm", stroke_width=1)
        self.image.paste("#c0262d", (x, y), mask.rotate(4, Image.Resampling.BICUBIC, expand=True))
