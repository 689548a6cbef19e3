"""PDF files, through PDFium, which must not be called from two threads."""

import functools
import logging
import re
import weakref

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.errors import DamagedFile, EncryptedFile, UnreadablePage
from pagehound.imaging import signatures
from pagehound.imaging.failures import BAD_PAGE, cut_off, failing_as
from pagehound.imaging.limits import check_pages
from pagehound.imaging.page import Page, PageFile
from pagehound.imaging.pdf_page import PdfPage
from pagehound.imaging.pdf_placeholders import refuse_placeholder
from pagehound.imaging.pdf_scans import image_options
from pagehound.imaging.pdf_structure import user_units
from pagehound.imaging.sources import Content, Source, content_of, survey

# It warns of every form that has an XFA twin, though such forms are drawn in full.
logging.getLogger("pypdfium2").setLevel(logging.ERROR)

_DAMAGE = "The PDF is damaged, or has no pages. Copy, download or scan it again."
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
        self._survey = functools.cache(functools.partial(survey, source))
        self._documents: weakref.WeakSet[pdfium.PdfDocument] = weakref.WeakSet()
        self._open()
        self._count = len(self.document)
        check_pages(self._count)
        with failing_as(DamagedFile, _DAMAGE):
            refuse_placeholder(self.document, source)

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
            raise DamagedFile(_DAMAGE) from cause
        self._documents.add(self.document)
        self._pages_loaded = 0
        self.document.init_forms()

    def _load(self, index: int) -> Page:
        if self._pages_loaded == _PAGES_AN_OPENING:
            self._open()
        self._pages_loaded += 1
        with failing_as(UnreadablePage, BAD_PAGE):
            page, look = self.document[index], self._survey
            return PdfPage(
                page, lambda: look(image_options), lambda: look(user_units).get(index, 1)
            )


def _is_whole(content: Content) -> bool:
    """PDFium repairs a cut-off file by dropping or blanking pages, so look for its closing mark.

    An earlier mark, left by an update or by linearisation, has objects after it.
    """
    end = content.rfind(b"%%EOF")
    end = max(end, content.rfind(b"startxref", max(0, end)))
    return end >= 0 and not _OBJECT.search(content, end + len(b"start") + 1)
