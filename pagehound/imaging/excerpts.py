"""Some of a file's pages as a PDF of their own."""

import io

import pypdfium2 as pdfium

from pagehound.errors import UnreadablePage
from pagehound.imaging.failures import failing_as
from pagehound.imaging.files import open_pages
from pagehound.imaging.page import Page
from pagehound.imaging.pdf import PdfFile
from pagehound.imaging.pictures import JPEG_QUALITY, as_image
from pagehound.imaging.sources import Source


def pdf_of_pages(source: Source, first: int, stop: int) -> bytes:
    """Pages `first:stop`, counted from 0. A PDF's pages are copied, not redrawn."""
    with open_pages(source) as pages, pdfium.PdfDocument.new() as excerpt:
        if not 0 <= first < stop <= len(pages):
            raise IndexError(f"no pages {first}:{stop} in a file of {len(pages)}")
        damage = "One of these pages is damaged. Download the whole original instead."
        with failing_as(UnreadablePage, damage):
            if isinstance(pages, PdfFile):
                _copy(pages.document, range(first, stop), excerpt)
            else:
                for index in range(first, stop):
                    with pdfium.PdfDocument(_as_pdf(pages.page(index))) as single:
                        excerpt.import_pages(single)
        saved = io.BytesIO()
        excerpt.save(saved)
    return saved.getvalue()


def _copy(document: pdfium.PdfDocument, indices: range, excerpt: pdfium.PdfDocument) -> None:
    if document.formenv:
        # A form belongs to its document, so its fields are drawn into the pages that leave it.
        for index in indices:
            document[index].flatten()
    excerpt.import_pages(document, list(indices))


def _as_pdf(page: Page) -> bytes:
    image, saved = as_image(page.picture()), io.BytesIO()
    options = {} if image.mode == "1" else {"quality": JPEG_QUALITY}
    image.save(saved, "PDF", resolution=page.dpi, **options)
    return saved.getvalue()
