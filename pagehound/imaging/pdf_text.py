"""The text that a PDF page holds, as lines of words with their boxes."""

import math
import re
from contextlib import closing
from ctypes import c_double

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.imaging.page import EmbeddedWord
from pagehound.imaging.scaling import Size

# PDFium puts this in place of a hyphen that ends a line, and leaves the line break out.
_BREAKING_HYPHEN = "\x02"
_LINE = re.compile(f"[^\r\n{_BREAKING_HYPHEN}]+{_BREAKING_HYPHEN}?")
_WORD = re.compile(r"\S+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def read_lines(
    page: pdfium.PdfPage, to_pixels: pdfium.PdfMatrix, size: Size
) -> list[list[EmbeddedWord]]:
    """Words outside the crop box are left out. A character without a meaning becomes U+FFFD."""
    with closing(page.get_textpage()) as text_page:
        handle = text_page.raw
        codes = (pdfium_c.FPDFText_GetUnicode(handle, i) for i in range(text_page.count_chars()))
        text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        lines = []
        for line in _LINE.finditer(text):
            words = []
            for word in _WORD.finditer(text, *line.span()):
                x0, y0, x1, y1 = to_pixels.on_rect(*_bounds(handle, range(*word.span())))
                box = (
                    max(0, math.floor(x0)),
                    max(0, math.floor(y0)),
                    min(size[0], math.ceil(x1)),
                    min(size[1], math.ceil(y1)),
                )
                if box[0] < box[2] and box[1] < box[3]:
                    words.append(EmbeddedWord(_spelling(word[0]), box))
            if words:
                lines.append(words)
    return lines


def _bounds(text_page: object, characters: range) -> tuple[float, float, float, float]:
    """`left, bottom, right, top` in the page's own coordinates."""
    left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
    boxes = []
    for index in characters:
        pdfium_c.FPDFText_GetCharBox(text_page, index, left, right, bottom, top)
        boxes.append((left.value, bottom.value, right.value, top.value))
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def _spelling(word: str) -> str:
    word = _CONTROL.sub("\ufffd", word.replace(_BREAKING_HYPHEN, "-"))
    # A character beyond the basic plane arrives as two surrogates.
    return word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
