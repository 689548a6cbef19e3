"""Text that PDFium omits without an error, since neither the PDF nor the server has its font."""

import math
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double, c_float, c_uint, c_ushort
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.errors import UnreadablePage
from pagehound.imaging.pdf_objects import Bounds, Drawn, object_bounds, objects_in_form

_NO_FONT = (
    "{} in a font that is neither embedded in the PDF nor installed on the server{}. Save the PDF "
    "with its fonts embedded, or install the font (fonts-noto-cjk for Chinese, Japanese or Korean)."
)
# In ems: the usual square of a Chinese, Japanese or Korean character.
_BELOW_BASELINE, _ABOVE_BASELINE = -0.12, 0.88
_FLAT = 0.01  # In ems, or in points for a whole text object.
_LEAST_LINE_HEIGHT = 5  # In points. PDFium takes lower objects for marks within a line.
_TYPED_FIELDS = pdfium_c.FPDF_FORMFIELD_TEXTFIELD, pdfium_c.FPDF_FORMFIELD_COMBOBOX
_UNSEEN = pdfium_c.FPDF_ANNOT_FLAG_HIDDEN | pdfium_c.FPDF_ANNOT_FLAG_NOVIEW


class MissingGlyph(NamedTuple):
    position: int
    """Among the characters of the page's text."""
    bounds: Bounds
    colour: tuple[int, int, int]
    text_object: Any


def is_borrowed(text_object: Any) -> bool:
    """Whether its font is not embedded, so that one of the server's stands in for it."""
    return bool(pdfium_c.FPDFFont_GetIsEmbedded(pdfium_c.FPDFTextObj_GetFont(text_object)) == 0)


def missing_glyphs(page: pdfium.PdfPage, borrowing: list[Drawn]) -> list[MissingGlyph]:
    """`borrowing` are the text objects whose fonts are not embedded.

    Raises `UnreadablePage` if the file does not say which characters the glyphs stand for.
    """
    for text in borrowing:
        left, bottom, right, top = object_bounds(text._replace(placing=None))
        if min(right - left, top - bottom) < _FLAT and not text.is_invisible_text:
            _give_extent(text.handle)
    glyphs, unknown = [], {}
    with closing(page.get_textpage()) as text_page:
        if text_page.get_text_range().isascii():  # PDFium's own fonts have all of these.
            return []
        for position in range(text_page.count_chars()):
            code = min(pdfium_c.FPDFText_GetUnicode(text_page, position), 0x10FFFF)
            if code < 128 or not (glyph := _if_missing(text_page, position, code)):
                continue
            if pdfium_c.FPDFText_HasUnicodeMapError(text_page, position):
                unknown[position] = code
            elif unicodedata.category(chr(code)) not in ("Zs", "Zl", "Zp", "Cc", "Cf", "Co"):
                glyphs.append(glyph)
    # One alone, or a row of the same, is a bullet or an ornament.
    if any(unknown.get(position + 1, code) != code for position, code in unknown.items()):
        raise UnreadablePage(
            _NO_FONT.format("The page has text", ", and the file does not say what it reads")
        )
    return glyphs


def _give_extent(text_object: Any) -> None:
    """PDFium extracts no text from an object without width, and ends no line without height.

    An outline counts toward both, which are measured when the object is moved.
    """
    mode, outline = pdfium_c.FPDFTextObj_GetTextRenderMode(text_object), c_float()
    pdfium_c.FPDFPageObj_GetStrokeWidth(text_object, outline)
    pdfium_c.FPDFTextObj_SetTextRenderMode(text_object, pdfium_c.FPDF_TEXTRENDERMODE_STROKE)
    pdfium_c.FPDFPageObj_SetStrokeWidth(text_object, _LEAST_LINE_HEIGHT)
    pdfium_c.FPDFPageObj_Transform(text_object, 1, 0, 0, 1, 0, 0)
    pdfium_c.FPDFTextObj_SetTextRenderMode(text_object, mode)
    pdfium_c.FPDFPageObj_SetStrokeWidth(text_object, outline)


def _if_missing(text_page: pdfium.PdfTextPage, position: int, code: int) -> MissingGlyph | None:
    text_object = pdfium_c.FPDFText_GetTextObject(text_page, position)
    if not text_object or not is_borrowed(text_object) or _has_glyph(text_object, code):
        return None
    *colour, alpha = (c_uint() for _ in range(4))
    pdfium_c.FPDFText_GetFillColor(text_page, position, *colour, alpha)
    if not alpha.value or Drawn(text_object, pdfium_c.FPDF_PAGEOBJ_TEXT, None).is_invisible_text:
        return None

    matrix, x, y = pdfium_c.FS_MATRIX(), c_double(), c_double()
    pdfium_c.FPDFText_GetMatrix(text_page, position, matrix)
    pdfium_c.FPDFText_GetCharOrigin(text_page, position, x, y)
    left, bottom, right, top = text_page.get_charbox(position)
    # A glyph may be drawn though it cannot be looked up by its character. The box of one that is
    # not drawn is that of a stretch of the baseline.
    scale, size = math.hypot(matrix.a, matrix.b), pdfium_c.FPDFText_GetFontSize(text_page, position)
    off_baseline = (top - bottom) * abs(matrix.a) - (right - left) * abs(matrix.b)
    if abs(off_baseline) >= _FLAT * abs(size) * scale**2:
        return None
    advance = math.hypot(right - left, top - bottom) / scale
    placing = pdfium.PdfMatrix(matrix.a, matrix.b, matrix.c, matrix.d, x.value, y.value)
    bounds = placing.on_rect(0, _BELOW_BASELINE * size, advance, _ABOVE_BASELINE * size)
    red, green, blue = (part.value for part in colour)
    return MissingGlyph(position, bounds, (red, green, blue), text_object)


def _has_glyph(text_object: Any, code: int) -> bool:
    font = pdfium_c.FPDFTextObj_GetFont(text_object)
    return bool(pdfium_c.FPDFFont_GetGlyphPath(font, code, 1))


def check_annotations(page: pdfium.PdfPage) -> None:
    """Raise `UnreadablePage` for a missing font in what is typed into a field or onto the page.

    PDFium gives no places for such characters, so nothing can stand in for them.
    """
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        try:
            if _lacks_glyphs(page, annotation):
                raise UnreadablePage(_NO_FONT.format("A form field or a note has text", ""))
        finally:
            pdfium_c.FPDFPage_CloseAnnot(annotation)


def _lacks_glyphs(page: pdfium.PdfPage, annotation: Any) -> bool:
    typed = _typed_text(page, annotation)
    wide = {ord(c) for c in typed if c.isalpha() and unicodedata.east_asian_width(c) == "W"}
    if not wide or pdfium_c.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
        return False
    handles = (
        pdfium_c.FPDFAnnot_GetObject(annotation, index)
        for index in range(pdfium_c.FPDFAnnot_GetObjectCount(annotation))
    )
    drawn = (Drawn(handle, pdfium_c.FPDFPageObj_GetType(handle), None) for handle in handles)
    texts = [text for outer in drawn for text in _texts_in(outer)]
    if not texts or not all(map(is_borrowed, texts)):
        return False
    return not any(_has_glyph(text, code) for text in texts for code in wide)


def _texts_in(drawn: Drawn) -> Iterator[Any]:
    if drawn.kind == pdfium_c.FPDF_PAGEOBJ_TEXT:
        yield drawn.handle
    elif drawn.kind == pdfium_c.FPDF_PAGEOBJ_FORM:
        for inner in objects_in_form(drawn):
            yield from _texts_in(inner)


def _typed_text(page: pdfium.PdfPage, annotation: Any) -> str:
    form = page.formenv
    if form and pdfium_c.FPDFAnnot_GetFormFieldType(form, annotation) in _TYPED_FIELDS:
        get, arguments = pdfium_c.FPDFAnnot_GetFormFieldValue, (form, annotation)
    elif pdfium_c.FPDFAnnot_GetSubtype(annotation) == pdfium_c.FPDF_ANNOT_FREETEXT:
        get, arguments = pdfium_c.FPDFAnnot_GetStringValue, (annotation, b"Contents")
    else:
        return ""
    length = get(*arguments, None, 0)
    text = (c_ushort * (length // 2))()
    get(*arguments, text, length)
    return bytes(text).decode("utf-16-le", "replace")
