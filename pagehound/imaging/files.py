"""Open a file by its content."""

import io
from pathlib import Path

import pypdfium2
from PIL import Image, ImageOps

from pagehound.imaging.page import Page


class PageFile:
    def __init__(self, data: bytes) -> None:
        self._pdf = pypdfium2.PdfDocument(data) if data.startswith(b"%PDF") else None
        self._image = None if self._pdf else Image.open(io.BytesIO(data))
        self.media_type = self._image.get_format_mimetype() if self._image else "application/pdf"

    def __len__(self) -> int:
        return len(self._pdf) if self._pdf else getattr(self._image, "n_frames", 1)

    def page(self, index: int) -> Page:
        if self._pdf:
            return Page(self._pdf[index].render(scale=200 / 72).to_pil())
        self._image.seek(index)
        return Page(ImageOps.exif_transpose(self._image))

    def __enter__(self) -> "PageFile":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pdf:
            self._pdf.close()


def open_pages(source: bytes | Path) -> PageFile:
    return PageFile(source if isinstance(source, bytes) else source.read_bytes())
