"""Some of a file's pages as a PDF of their own, which holds nothing of the others."""

import io

from pagehound.errors import UnreadablePage
from pagehound.imaging.files import open_pages
from pagehound.imaging.page import PageFile
from pagehound.imaging.pdf import PdfFile
from pagehound.imaging.pictures import JPEG_QUALITY, as_image
from pagehound.imaging.sources import Source


def pdf_of_pages(source: Source, first: int, stop: int) -> bytes:
    """Pages `first:stop`, counted from 0, in the same bytes every time.

    A PDF's pages are copied, not redrawn, wherever that is safe.
    """
    from pagehound.imaging.pdf_copying import copy_pages, join_pdfs  # few calls need pikepdf

    with open_pages(source) as pages:
        if not 0 <= first < stop <= len(pages):
            raise IndexError(f"no pages {first}:{stop} in a file of {len(pages)}")
        if isinstance(pages, PdfFile):
            return copy_pages(pages, source, range(first, stop))
        return join_pdfs(_as_pdf(pages, index) for index in range(first, stop))


def _as_pdf(pages: PageFile, index: int) -> bytes:
    from pagehound.imaging.stand_ins import notice

    try:
        page = pages.page(index)
        image = as_image(page.picture())
    except UnreadablePage:
        return notice(index)
    options = {} if image.mode == "1" else {"quality": JPEG_QUALITY}
    image.save(saved := io.BytesIO(), "PDF", resolution=page.dpi, **options)
    return saved.getvalue()
