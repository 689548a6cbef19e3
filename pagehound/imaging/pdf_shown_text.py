"""The words that a PDF page shows, without those that it holds out of sight."""

import functools
from collections.abc import Iterator
from ctypes import addressof
from itertools import groupby

import cv2
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.imaging.pdf_objects import Bounds
from pagehound.imaging.pdf_visibility import OUTLINE, Mark, Obstacle, View, contains

Word = tuple[str, Bounds]

_SIDE_DRAWN = 1000  # Pixels for each side of the page, when looking whether text leaves a trace.


def shown_words(view: View) -> Iterator[Word]:
    """In reading order, with boxes in the page's coordinates. A scan's invisible text counts."""
    for is_word, run in groupby(_characters(view), bool):
        if is_word:
            letters, boxes = zip(*filter(None, run), strict=True)
            lefts, bottoms, rights, tops = zip(*boxes, strict=True)
            # PDFium gives a character beyond the basic plane as two surrogates.
            text = "".join(letters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield text, (min(lefts), min(bottoms), max(rights), max(tops))


def _characters(view: View) -> Iterator[Word | None]:
    """None stands for a space, or for a character that is out of sight."""
    marks = {addressof(mark.drawn.handle.contents): mark for mark in view.marks}
    images = [mark for mark in view.marks if mark.is_image]
    leaves_a_trace = functools.cache(functools.partial(_leaves_a_trace, view.page))

    def is_shown(mark: Mark, x: float, y: float) -> bool:
        if not _is_in_view(mark, x, y):
            return False
        if mark.drawn.is_invisible_text:
            return any(contains(image.bounds, (x, y, x, y)) for image in images)
        return leaves_a_trace(mark)

    text = view.text_page
    for index in range(text.count_chars()):
        character = chr(min(pdfium_c.FPDFText_GetUnicode(text, index), 0x10FFFF))
        handle = pdfium_c.FPDFText_GetTextObject(text, index)
        mark = marks.get(addressof(handle.contents)) if handle else None
        left, bottom, right, top = box = text.get_charbox(index)
        if (
            mark
            and not character.isspace()
            and is_shown(mark, (left + right) / 2, (bottom + top) / 2)
        ):
            yield character, box
        else:
            yield None


def _is_in_view(mark: Mark, x: float, y: float) -> bool:
    return contains(mark.window, (x, y, x, y)) and not any(_hides(o, x, y) for o in mark.obstacles)


def _hides(obstacle: Obstacle, x: float, y: float) -> bool:
    if obstacle.kind != OUTLINE:
        return contains(obstacle.area, (x, y, x, y))
    corners = (np.reshape(obstacle.outline, (-1, 2)) + obstacle.area[:2]).astype(np.float32)
    return cv2.pointPolygonTest(corners, (x, y), measureDist=False) < 0


def _leaves_a_trace(page: pdfium.PdfPage, mark: Mark) -> bool:
    """Layers and masks can hide text, and only drawing the page with and without it tells."""
    handle = mark.drawn.handle
    may_be_layered = mark.drawn.placing or pdfium_c.FPDFPageObj_CountMarks(handle)
    if not may_be_layered and not pdfium_c.FPDFPageObj_HasTransparency(handle):
        return True
    to_pixels = pdfium.PdfPosConv(page, (0, 0, _SIDE_DRAWN, _SIDE_DRAWN, 0)).to_bitmap
    corners = np.clip([to_pixels(*mark.bounds[:2]), to_pixels(*mark.bounds[2:])], 0, _SIDE_DRAWN)
    (left, top), (width, height) = corners.min(axis=0).tolist(), (np.ptp(corners, 0) + 1).tolist()
    looks = []
    for is_drawn in (False, True):
        pdfium_c.FPDFPageObj_SetIsActive(handle, is_drawn)
        bitmap = pdfium.PdfBitmap.new_native(width, height, pdfium_c.FPDFBitmap_Gray)
        bitmap.to_numpy().fill(255)
        pdfium_c.FPDF_RenderPageBitmap(bitmap, page, -left, -top, _SIDE_DRAWN, _SIDE_DRAWN, 0, 0)
        looks.append(bytes(bitmap.buffer))
    return looks[0] != looks[1]
