"""The text that a PDF page holds, as lines of words with their boxes."""

import math
import re
from collections.abc import Mapping
from contextlib import closing
from ctypes import addressof, c_double
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.imaging.page import EmbeddedWord
from pagehound.imaging.pdf_objects import (
    Bounds,
    annotated_areas,
    drawn_objects,
    is_filled,
    is_opaque,
    object_bounds,
)
from pagehound.imaging.scaling import Size

# PDFium puts this in place of a hyphen that ends a line, and leaves the line break out.
_BREAKING_HYPHEN = "\x02"
_LINE = re.compile(f"[^\r\n{_BREAKING_HYPHEN}]+{_BREAKING_HYPHEN}?")
_WORD = re.compile(r"\S+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
# Steps a point in a glyph's size. Not a round number, on whose edges round sizes would flicker.
_GRID = 97.31


def read_lines(
    page: pdfium.PdfPage, to_pixels: pdfium.PdfMatrix, size: Size, stand_ins: Mapping[int, Bounds]
) -> list[list[EmbeddedWord]]:
    """Words outside the crop box are left out. A character without a meaning becomes U+FFFD.

    `stand_ins` has the boxes that are shown for characters without a font, by their positions.
    """
    with closing(page.get_textpage()) as text_page:
        handle, indices = text_page.raw, range(text_page.count_chars())
        if not indices:
            return []
        text = "".join(chr(min(pdfium_c.FPDFText_GetUnicode(handle, i), 0x10FFFF)) for i in indices)
        bounds = [stand_ins.get(index) or _character_bounds(handle, index) for index in indices]
        layers = Layers(page)

        def word_at(start: int, stop: int) -> EmbeddedWord:
            lefts, bottoms, rights, tops = zip(*bounds[start:stop], strict=True)
            whole = min(lefts), min(bottoms), max(rights), max(tops)
            x0, y0, x1, y1 = to_pixels.on_rect(*whole)
            low = max(0, math.floor(x0)), max(0, math.floor(y0))
            high = min(size[0], math.ceil(x1)), min(size[1], math.ceil(y1))
            # With the space after it, for which a broken encoding may take a ligature.
            glyphs = frozenset(
                (character, int(_GRID * (right - left)), int(_GRID * (top - bottom)))
                for character, (left, bottom, right, top) in zip(
                    text[start : stop + 1], bounds[start : stop + 1], strict=True
                )
            )
            printed = layers.prints(pdfium_c.FPDFText_GetTextObject(handle, start), whole)
            spelling = _spelling(text[start:stop])
            lacks_font = not stand_ins.keys().isdisjoint(range(start, stop))
            return EmbeddedWord(
                spelling, (*low, *high), glyphs if printed else frozenset(), lacks_font
            )

        lines = []
        for line in _LINE.finditer(text):
            words = (word_at(*word.span()) for word in _WORD.finditer(text, *line.span()))
            lines.append([w for w in words if w.box[0] < w.box[2] and w.box[1] < w.box[3]])
    return [words for words in lines if words]


class Layers:
    """The order in which a page's visible text, and whatever could hide it, is drawn."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self._texts: dict[int, int] = {}
        covers: list[Bounds] = []
        for drawn in drawn_objects(page):
            if drawn.kind == pdfium_c.FPDF_PAGEOBJ_TEXT:
                if not drawn.is_invisible_text and is_opaque(drawn):
                    self._texts[addressof(drawn.handle.contents)] = len(covers)
            elif drawn.kind != pdfium_c.FPDF_PAGEOBJ_PATH or is_filled(drawn):
                covers.append(object_bounds(drawn))
        corners = np.reshape(covers + annotated_areas(page), (-1, 2, 2))
        self._lows, self._highs = corners.min(axis=1), corners.max(axis=1)

    def prints(self, text_object: Any, word: Bounds) -> bool:
        later = self._texts.get(addressof(text_object.contents)) if text_object else None
        if later is None:
            return False
        centre = (word[0] + word[2]) / 2, (word[1] + word[3]) / 2
        inside = (self._lows[later:] < centre) & (self._highs[later:] > centre)
        return not inside.all(axis=1).any()


def _character_bounds(text_page: object, index: int) -> Bounds:
    left, right, bottom, top = c_double(), c_double(), c_double(), c_double()
    pdfium_c.FPDFText_GetCharBox(text_page, index, left, right, bottom, top)
    return left.value, bottom.value, right.value, top.value


def _spelling(word: str) -> str:
    word = _CONTROL.sub("\ufffd", word.replace(_BREAKING_HYPHEN, "-"))
    # A character beyond the basic plane arrives as two surrogates.
    return word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
