"""What is drawn on a PDF page, through PDFium's raw calls, since a page may hold 100,000 paths."""

from collections.abc import Iterator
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
    for index in range(pdfium_c.FPDFPage_CountObjects(page)):
        yield from _opened(pdfium_c.FPDFPage_GetObject(page, index), None, 0)


def _opened(handle: Any, placing: pdfium.PdfMatrix | None, depth: int) -> Iterator[Drawn]:
    drawn = Drawn(handle, pdfium_c.FPDFPageObj_GetType(handle), placing)
    if drawn.kind != pdfium_c.FPDF_PAGEOBJ_FORM or depth == _MAX_NESTING:
        yield drawn
        return
    placing = drawn.on_page()
    for index in range(pdfium_c.FPDFFormObj_CountObjects(handle)):
        yield from _opened(pdfium_c.FPDFFormObj_GetObject(handle, index), placing, depth + 1)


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
