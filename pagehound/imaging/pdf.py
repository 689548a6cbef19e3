"""PDF files, through PDFium, which must not be called from two threads."""

import io
import logging
import re
import weakref
from contextlib import suppress

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.errors import DamagedFile, EncryptedFile, UnreadablePage, UnsupportedFile
from pagehound.imaging import signatures
from pagehound.imaging.failures import BAD_PAGE, cut_off, failing_as
from pagehound.imaging.limits import check_pages
from pagehound.imaging.page import Page, PageFile
from pagehound.imaging.pdf_objects import annotated_areas
from pagehound.imaging.pdf_page import PdfPage
from pagehound.imaging.pdf_scans import image_options
from pagehound.imaging.sources import Content, Source, content_of, survey

# It warns of every form that has an XFA twin, though such forms are drawn in full.
logging.getLogger("pypdfium2").setLevel(logging.ERROR)

_JUNK_THAT_PDFIUM_SKIPS = 1024
# PDFium keeps every object that it has read, scans included, until the document is closed.
_PAGES_AN_OPENING = 32
_OBJECT = re.compile(rb"\d\s+obj\b|endobj|xref\s+\d+\s+\d")


class PdfFile(PageFile):
    def __init__(self, source: Source) -> None:
        with content_of(source) as content:
            if not _is_whole(content):
                raise cut_off("PDF")
            header = signatures.PDF_HEADER.search(content[: signatures.HEAD_BYTES])
            if header and header.start() > _JUNK_THAT_PDFIUM_SKIPS:
                source = content[header.start() :]
        self._source = source
        self._image_options: frozenset[bytes] | None = None
        self._documents: weakref.WeakSet[pdfium.PdfDocument] = weakref.WeakSet()
        self._open()
        self._count = len(self.document)
        check_pages(self._count)
        _refuse_placeholder(self.document, source)

    def __len__(self) -> int:
        return self._count

    def close(self) -> None:
        for document in list(self._documents):
            document.close()

    def _open(self) -> None:
        """An earlier document lives on for as long as one of its pages does."""
        try:
            self.document = pdfium.PdfDocument(self._source)
        except pdfium.PdfiumError as cause:
            if cause.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
                raise EncryptedFile(
                    "The PDF is protected by a password or certificate. Save a copy without it."
                ) from cause
            raise DamagedFile(
                "The PDF is damaged, or has no pages. Copy, download or scan it again."
            ) from cause
        self._documents.add(self.document)
        self._pages_loaded = 0
        self.document.init_forms()

    def _load(self, index: int) -> Page:
        if self._pages_loaded == _PAGES_AN_OPENING:
            self._open()
        self._pages_loaded += 1
        with failing_as(UnreadablePage, BAD_PAGE):
            return PdfPage(self.document[index], self._options)

    def _options(self) -> frozenset[bytes]:
        if self._image_options is None:
            self._image_options = survey(self._source, image_options)
        return self._image_options


def _refuse_placeholder(document: pdfium.PdfDocument, source: Source) -> None:
    """Some files hold only a page that asks for a better viewer, and their content elsewhere."""
    form = document.get_formtype()
    single = len(document) == 1
    if form == pdfium_c.FORMTYPE_XFA_FULL or (
        single and form == pdfium_c.FORMTYPE_XFA_FOREGROUND and _asks_for_a_viewer(document[0])
    ):
        raise UnsupportedFile(
            "The PDF is a dynamic XFA form, which holds no pages of its own. "
            "Open it in Adobe Reader, and print it as a PDF."
        )
    if single and document.count_attachments() and _is_portfolio(source):
        raise UnsupportedFile(
            "The PDF is a portfolio: a cover page with other files attached. "
            "Extract those files in a PDF viewer, and send them."
        )


def _is_portfolio(source: Source) -> bool:
    import pikepdf  # PDFium does not tell the catalogue's keys.

    with (
        suppress(pikepdf.PdfError),
        pikepdf.open(io.BytesIO(source) if isinstance(source, bytes) else source) as document,
    ):
        return "/Collection" in document.Root
    return False


def _asks_for_a_viewer(page: pdfium.PdfPage) -> bool:
    return not annotated_areas(page) and "Adobe Reader" in page.get_textpage().get_text_range()


def _is_whole(content: Content) -> bool:
    """PDFium repairs a cut-off file by dropping or blanking pages, so look for its closing mark.

    An earlier mark, left by an update or by linearisation, has objects after it.
    """
    end = content.rfind(b"%%EOF")
    end = max(end, content.rfind(b"startxref", max(0, end)))
    return end >= 0 and not _OBJECT.search(content, end + len(b"start") + 1)
