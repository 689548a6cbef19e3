"""PDFs whose pages only stand in for content that lies elsewhere in the file."""

import re
from ctypes import c_ulong, create_string_buffer

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.errors import UnsupportedFile
from pagehound.imaging.pdf_objects import annotated_areas
from pagehound.imaging.pdf_structure import is_portfolio
from pagehound.imaging.sources import Source

_VIEWER = re.compile(r"Adobe\W+(Acrobat|Reader)|Acrobat\W+Reader|adobe\.com/go/", re.IGNORECASE)
_DYNAMIC = re.compile(rb"<dynamicRender\s*>\s*required")  # In the XFA form's configuration.
_GLANCE_PIXELS = 800  # Along the longer side.


def refuse_placeholder(document: pdfium.PdfDocument, source: Source) -> None:
    if _is_dynamic_form(document):
        raise UnsupportedFile(
            "The PDF is a dynamic XFA form, which holds no pages of its own. "
            "Open it in Adobe Reader, and print it as a PDF."
        )
    if len(document) == 1 and document.count_attachments() and is_portfolio(source):
        raise UnsupportedFile(
            "The PDF is a portfolio: a cover page with other files attached. "
            "Extract those files in a PDF viewer, and send them."
        )


def _is_dynamic_form(document: pdfium.PdfDocument) -> bool:
    """Such a form should say so with `/NeedsRendering`, but not all do."""
    form = document.get_formtype()
    if form != pdfium_c.FORMTYPE_XFA_FOREGROUND:
        return bool(form == pdfium_c.FORMTYPE_XFA_FULL)
    if all(map(_stands_in, document)):
        return True
    return len(document) == 1 and not annotated_areas(document[0]) and _says_dynamic(document)


def _stands_in(page: pdfium.PdfPage) -> bool:
    """Whether it is empty, or asks for a better viewer. A static form's pages have its fields."""
    if text := page.get_textpage().get_text_range().strip():
        return bool(_VIEWER.search(text)) and not annotated_areas(page)
    pixels = page.render(_GLANCE_PIXELS / max(page.get_size()), grayscale=True).to_numpy()
    return bool(pixels.min() == pixels.max())


def _says_dynamic(document: pdfium.PdfDocument) -> bool:
    for index in range(pdfium_c.FPDF_GetXFAPacketCount(document)):
        length = c_ulong()
        pdfium_c.FPDF_GetXFAPacketContent(document, index, None, 0, length)
        packet = create_string_buffer(length.value)
        pdfium_c.FPDF_GetXFAPacketContent(document, index, packet, length.value, length)
        if _DYNAMIC.search(packet.raw):
            return True
    return False
