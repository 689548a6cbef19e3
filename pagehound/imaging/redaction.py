"""A file without the content of some of its pages. The others keep their numbers and frames."""

import io
from collections.abc import Container

from PIL import Image

from pagehound.imaging.excerpts import copy_pages
from pagehound.imaging.files import open_pages
from pagehound.imaging.page import PageFile
from pagehound.imaging.pdf import PdfFile
from pagehound.imaging.pictures import as_image
from pagehound.imaging.sources import Content, Source, content_of
from pagehound.imaging.tiff import TiffFile
from pagehound.imaging.tiff_directories import directories, find_pages

_TIFF_HEADER = slice(0, 16)


def redact(source: Source, kept: Container[int]) -> bytes:
    """`kept` counts pages from 0. None of them loses quality."""
    with open_pages(source) as pages:
        if isinstance(pages, PdfFile):
            return copy_pages(pages, [at if at in kept else None for at in range(len(pages))])
        if not isinstance(pages, TiffFile):
            return _as_tiff(pages, kept)
    with content_of(source) as content:
        return _with_zeros(content, kept)


def _with_zeros(tiff: Content, kept: Container[int]) -> bytes:
    """The chain of directories stays. Previews go, since they may show any page."""
    wanted = {position for at, position in enumerate(find_pages(tiff)) if at in kept}
    copy, needed = bytearray(tiff), [_TIFF_HEADER]
    for directory in directories(tiff):
        needed.append(directory.place)
        if directory.place.start in wanted:
            needed += directory.extents()
        else:
            for extent in directory.extents():
                copy[extent] = bytes(len(copy[extent]))
    for extent in needed:  # pages may share values
        copy[extent] = tiff[extent]
    return bytes(copy)


def _as_tiff(pages: PageFile, kept: Container[int]) -> bytes:
    """For HEIF, which could not be written again without loss."""
    first, *others = (
        as_image(pages.page(at).picture()) if at in kept else Image.new("1", (1, 1))
        for at in range(len(pages))
    )
    saved = io.BytesIO()
    first.save(saved, "TIFF", save_all=True, append_images=others, compression="tiff_adobe_deflate")
    return saved.getvalue()
