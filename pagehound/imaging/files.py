"""Open a file as pages."""

from pagehound.imaging import signatures
from pagehound.imaging.images import ImageFile
from pagehound.imaging.limits import check_bytes
from pagehound.imaging.page import PageFile
from pagehound.imaging.pdf import PdfFile
from pagehound.imaging.sources import Source, content_of, size_of
from pagehound.imaging.tiff import TiffFile

__all__ = ["PageFile", "open_pages"]


def open_pages(source: Source) -> PageFile:
    """Recognise a file by its content, and check from its headers that it is whole and in bounds.

    Raises `EmptyFile`, `UnsupportedFile`, `DamagedFile`, `EncryptedFile` or `TooLarge`. Give a long
    file as a path: then only the pages asked for are read.
    """
    size = size_of(source)
    check_bytes(size)
    with content_of(source if size else b"") as content:  # an empty file cannot be mapped
        media_type = signatures.media_type_of(content[: signatures.HEAD_BYTES])
    if media_type == signatures.PDF:
        return PdfFile(source)
    if media_type == signatures.TIFF:
        return TiffFile(source)
    return ImageFile(source if isinstance(source, bytes) else source.read_bytes(), media_type)
