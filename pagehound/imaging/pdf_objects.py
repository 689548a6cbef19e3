"""What is drawn on a PDF page, through PDFium's raw calls, since a page may hold 100,000 paths."""

from collections.abc import Iterator, Sequence
from ctypes import c_float, c_int, c_uint
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

Bounds = tuple[float, float, float, float]
"""`left, bottom, right, top`."""

_MAX_NESTING = 16


class Drawn(NamedTuple):
    handle: Any
    kind: int
    placing: pdfium.PdfMatrix | None
    """From the form that holds it to the page, if one does."""

    @property
    def is_invisible_text(self) -> bool:
        """As text recognition leaves over a scan."""
        mode = pdfium_c.FPDFTextObj_GetTextRenderMode(self.handle)
        return bool(mode == pdfium_c.FPDF_TEXTRENDERMODE_INVISIBLE)

    def on_page(self) -> pdfium.PdfMatrix:
        raw = pdfium_c.FS_MATRIX()
        pdfium_c.FPDFPageObj_GetMatrix(self.handle, raw)
        matrix = pdfium.PdfMatrix.from_raw(raw)
        return matrix.multiply(self.placing) if self.placing else matrix


def drawn_objects(page: pdfium.PdfPage) -> Iterator[Drawn]:
    """From the bottom up, with forms opened."""
    for drawn in objects_on_page(page):
        yield from _opened(drawn, 0)


def _opened(drawn: Drawn, depth: int) -> Iterator[Drawn]:
    if drawn.kind != pdfium_c.FPDF_PAGEOBJ_FORM or depth == _MAX_NESTING:
        yield drawn
        return
    for inner in objects_in_form(drawn):
        yield from _opened(inner, depth + 1)


def objects_on_page(page: pdfium.PdfPage) -> Iterator[Drawn]:
    for index in range(pdfium_c.FPDFPage_CountObjects(page)):
        handle = pdfium_c.FPDFPage_GetObject(page, index)
        yield Drawn(handle, pdfium_c.FPDFPageObj_GetType(handle), None)


def objects_in_form(form: Drawn) -> Iterator[Drawn]:
    placing = form.on_page()
    for index in range(pdfium_c.FPDFFormObj_CountObjects(form.handle)):
        handle = pdfium_c.FPDFFormObj_GetObject(form.handle, index)
        yield Drawn(handle, pdfium_c.FPDFPageObj_GetType(handle), placing)


def is_opaque(drawn: Drawn) -> bool:
    *colour, alpha = (c_uint() for _ in range(4))
    pdfium_c.FPDFPageObj_GetFillColor(drawn.handle, *colour, alpha)
    return alpha.value > 127


def is_filled(path: Drawn) -> bool:
    fill = c_int()
    pdfium_c.FPDFPath_GetDrawMode(path.handle, fill, c_int())
    return bool(fill.value)


def object_bounds(drawn: Drawn) -> Bounds:
    edges = [c_float() for _ in range(4)]
    pdfium_c.FPDFPageObj_GetBounds(drawn.handle, *edges)
    left, bottom, right, top = (edge.value for edge in edges)
    bounds = left, bottom, right, top
    return drawn.placing.on_rect(*bounds) if drawn.placing else bounds


def annotated_areas(page: pdfium.PdfPage) -> list[Bounds]:
    """Form fields, stamps, comments and the like. Links show nothing, and do not count."""
    areas, box = [], pdfium_c.FS_RECTF()
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        if pdfium_c.FPDFAnnot_GetSubtype(annotation) != pdfium_c.FPDF_ANNOT_LINK:
            pdfium_c.FPDFAnnot_GetRect(annotation, box)
            areas.append((box.left, box.bottom, box.right, box.top))
        pdfium_c.FPDFPage_CloseAnnot(annotation)
    return areas


def flatten(page: pdfium.PdfPage) -> None:
    """Draw the page's annotations into its content. This shows once the page is loaded again."""
    # PDFium would not look for inherited boxes here, and make the page US Letter.
    box = page.get_bbox()
    page.set_mediabox(*box)
    page.set_cropbox(*box)
    # One that lies beside the page may be another page's as well, so it is hidden only meanwhile.
    beside, area = [], pdfium_c.FS_RECTF()
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        pdfium_c.FPDFAnnot_GetRect(annotation, area)
        if lies_beside((area.left, area.bottom, area.right, area.top), box):
            beside.append((annotation, pdfium_c.FPDFAnnot_GetFlags(annotation)))
            pdfium_c.FPDFAnnot_SetFlags(annotation, pdfium_c.FPDF_ANNOT_FLAG_HIDDEN)
        else:
            pdfium_c.FPDFPage_CloseAnnot(annotation)
    flattened = pdfium_c.FPDFPage_Flatten(page, pdfium_c.FLAT_NORMALDISPLAY)
    for annotation, flags in reversed(beside):
        pdfium_c.FPDFAnnot_SetFlags(annotation, flags)
        pdfium_c.FPDFPage_CloseAnnot(annotation)
    if flattened == pdfium_c.FLATTEN_FAIL:
        raise pdfium.PdfiumError("Failed to flatten the page.")


def lies_beside(area: Sequence[float], box: Sequence[float]) -> bool:
    """Each is two opposite corners, in any order."""
    return any(
        max(area[axis::2]) < min(box[axis::2]) or min(area[axis::2]) > max(box[axis::2])
        for axis in (0, 1)
    )
