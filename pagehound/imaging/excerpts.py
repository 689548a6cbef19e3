"""Some of a file's pages as a PDF of their own, which holds nothing of the others."""

import io
from collections.abc import Sequence

import pypdfium2 as pdfium

from pagehound.errors import UnreadablePage
from pagehound.imaging.failures import failing_as
from pagehound.imaging.files import open_pages
from pagehound.imaging.page import Page
from pagehound.imaging.pdf import PdfFile
from pagehound.imaging.pictures import JPEG_QUALITY, as_image
from pagehound.imaging.sources import Source

_DAMAGE = "One of these pages is damaged. Download the whole original instead."


def pdf_of_pages(source: Source, first: int, stop: int) -> bytes:
    """Pages `first:stop`, counted from 0, in the same bytes every time.

    A PDF's pages are copied, not redrawn.
    """
    with open_pages(source) as pages:
        if not 0 <= first < stop <= len(pages):
            raise IndexError(f"no pages {first}:{stop} in a file of {len(pages)}")
        if isinstance(pages, PdfFile):
            return copy_pages(pages, range(first, stop))
        with pdfium.PdfDocument.new() as excerpt, failing_as(UnreadablePage, _DAMAGE):
            for index in range(first, stop):
                with pdfium.PdfDocument(_as_pdf(pages.page(index))) as single:
                    excerpt.import_pages(single)
            return _finished(excerpt, excerpt)


def copy_pages(file: PdfFile, indices: Sequence[int | None]) -> bytes:
    """None gives an empty page."""
    copied = [index for index in indices if index is not None]
    with pdfium.PdfDocument.new() as excerpt, failing_as(UnreadablePage, _DAMAGE):
        if file.document.formenv:
            # A form belongs to its document, so its fields are drawn into the pages that leave it.
            for index in copied:
                _flatten(file.document[index])
        excerpt.import_pages(file.document, copied)
        for place in (place for place, index in enumerate(indices) if index is None):
            excerpt.new_page(1, 1, place)
        return _finished(excerpt, file.document)


def _finished(excerpt: pdfium.PdfDocument, original: pdfium.PdfDocument) -> bytes:
    from pagehound.imaging.pdf_tidying import tidied  # late, as few calls need pikepdf

    return tidied(_saved(excerpt), lambda: _saved(original))


def _flatten(page: pdfium.PdfPage) -> None:
    # PDFium would not look for inherited boxes here, and make the page US Letter.
    box = page.get_bbox()
    page.set_mediabox(*box)
    page.set_cropbox(*box)
    page.flatten()


def _saved(document: pdfium.PdfDocument) -> io.BytesIO:
    document.save(saved := io.BytesIO())
    return saved


def _as_pdf(page: Page) -> bytes:
    image, saved = as_image(page.picture()), io.BytesIO()
    options = {} if image.mode == "1" else {"quality": JPEG_QUALITY}
    image.save(saved, "PDF", resolution=page.dpi, **options)
    return saved.getvalue()
