"""A file without the content of some of its pages. The others keep their numbers and frames."""

import functools
from collections.abc import Container
from contextlib import suppress

from pagehound.errors import UnreadablePage
from pagehound.imaging.files import open_pages
from pagehound.imaging.page import Page, PageFile
from pagehound.imaging.pdf import PdfFile
from pagehound.imaging.pdf_copying import copy_pages
from pagehound.imaging.pictures import as_image
from pagehound.imaging.sources import Source, content_of
from pagehound.imaging.stand_ins import notice
from pagehound.imaging.tiff import TiffFile
from pagehound.imaging.tiff_copying import Picture, copy_tiff, tiff_of


def redact(source: Source, kept: Container[int], undrawable: Container[int] = ()) -> bytes:
    """Pages count from 0. A notice takes the place of one that can be neither copied nor drawn.

    `undrawable` are pages of an image file that are known to crash their decoder.
    """
    with open_pages(source) as pages:
        draw = functools.partial(_picture, pages, undrawable)
        indices = _or_none(range(len(pages)), kept)
        if isinstance(pages, PdfFile):
            return copy_pages(pages, source, indices)
        if isinstance(pages, TiffFile):
            with content_of(source) as content:
                return copy_tiff(content, kept, draw)
        # HEIF could not be written again without loss.
        return tiff_of(None if index is None else draw(index) for index in indices)


def redact_span(source: Source, kept: Container[int], span: range) -> bytes:
    """Some of the pages that `redact` would give for a PDF."""
    with PdfFile(source) as pages:
        return copy_pages(pages, source, _or_none(span, kept))


def _or_none(span: range, kept: Container[int]) -> list[int | None]:
    return [index if index in kept else None for index in span]


def _picture(pages: PageFile, undrawable: Container[int], index: int) -> Picture:
    if index not in undrawable:
        with suppress(UnreadablePage):
            return _picture_of(pages.page(index))
    with open_pages(notice(index)) as stand_in:
        return _picture_of(stand_in.page(0))


def _picture_of(page: Page) -> Picture:
    return as_image(page.picture()), page.dpi
