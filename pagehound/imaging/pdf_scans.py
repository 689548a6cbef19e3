"""Find the scan that is all a PDF page shows. Decoding it beats rendering, and keeps its pixels."""

import functools
import io
import math
import re
from dataclasses import dataclass

import cv2
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL import Image

from pagehound.errors import UnreadablePage
from pagehound.imaging import allocations
from pagehound.imaging.colours import on_white
from pagehound.imaging.failures import BAD_PAGE, failing_as
from pagehound.imaging.images import decode_jpeg
from pagehound.imaging.pdf_fonts import is_borrowed
from pagehound.imaging.pdf_objects import Drawn, annotated_areas, drawn_objects
from pagehound.imaging.raster import Decoder, Orientation, Raster, kept_if_small
from pagehound.imaging.scaling import Pixels, Size
from pagehound.imaging.sources import Source, content_of

_SLACK = 0.002  # of a side: page sizes are often rounded to whole points
_OPTION = re.compile(rb"/(?:(Mask|SMask)\s*[\d\[]|(SMaskInData|ColorTransform)|(Decode)\s*[\d\[])")
_MASKS = {b"Mask", b"SMask", b"SMaskInData"}
_PLAIN_COLOURS = {
    pdfium_c.FPDF_COLORSPACE_DEVICEGRAY,
    pdfium_c.FPDF_COLORSPACE_DEVICERGB,
    pdfium_c.FPDF_COLORSPACE_ICCBASED,
}


def image_options(source: Source) -> frozenset[bytes]:
    """The keys, anywhere in the file, that make an image look unlike its data.

    PDFium does not expose an image's keys, but they are always uncompressed in the file.
    """
    with content_of(source) as content:
        return frozenset(match[match.lastindex or 0] for match in _OPTION.finditer(content))


@dataclass(frozen=True)
class PlacedImage:
    image: pdfium.PdfImage
    size: Size
    matrix: pdfium.PdfMatrix
    """From the image's unit square, y upward, to the page's as shown, y downward."""

    @property
    def orientation(self) -> Orientation:
        a, b, c, d, _, _ = self.matrix.get()
        if abs(a) > abs(b):
            return Orientation(False, a < 0, d > 0)
        return Orientation(True, c > 0, b < 0)

    @property
    def shown_size(self) -> Size:
        return (self.size[1], self.size[0]) if self.orientation.transpose else self.size

    @property
    def coverage(self) -> float:
        a, b, c, d, _, _ = self.matrix.get()
        return float(abs(a * d - b * c))

    @property
    def fills_page(self) -> bool:
        corners = [self.matrix.on_point(x, y) for x in (0, 1) for y in (0, 1)]
        return self.coverage > 0.9 and all(
            min(abs(share), abs(share - 1)) < _SLACK for corner in corners for share in corner
        )

    def check_header(self) -> int | None:
        """Returns its colour space, or None for JPEG 2000, which PDFium would decode to tell."""
        if "JPXDecode" in self.image.get_filters():
            return None
        allocations.forget_refusals()
        metadata = self.image.get_metadata()
        if not metadata.bits_per_pixel:
            if allocations.was_refused():
                raise MemoryError
            raise UnreadablePage(BAD_PAGE)
        return int(metadata.colorspace)

    def density(self, width: float, height: float) -> float:
        """Pixels a point along its finer axis, on a page of this size."""
        a, b, c, d, _, _ = self.matrix.get()
        return max(
            self.size[0] / math.hypot(a * width, b * height),
            self.size[1] / math.hypot(c * width, d * height),
        )


class Contents:
    """A page's images, and whether anything else is drawn on it."""

    def __init__(self, page: pdfium.PdfPage, to_shares: pdfium.PdfMatrix) -> None:
        self.images: list[PlacedImage] = []
        self.borrowing: list[Drawn] = []
        """The text objects whose fonts are not embedded."""
        self.is_annotated = bool(annotated_areas(page))
        plain = not self.is_annotated
        for drawn in drawn_objects(page):
            if drawn.kind == pdfium_c.FPDF_PAGEOBJ_IMAGE:
                # Without its page, a wrapper would take the object for its own, and free it.
                image = pdfium.PdfObject(drawn.handle, page=page, pdf=page.pdf)
                matrix = drawn.on_page().multiply(to_shares)
                self.images.append(PlacedImage(image, image.get_px_size(), matrix))
                plain = plain and not drawn.placing and _is_drawn_whole(drawn.handle)
            else:
                plain = plain and drawn.is_invisible_text
                if drawn.kind == pdfium_c.FPDF_PAGEOBJ_TEXT and is_borrowed(drawn.handle):
                    self.borrowing.append(drawn)
        self.backdrops = [image for image in self.images if image.coverage > 0.4]
        alone = plain and len(self.images) == 1 and self.images[0].fills_page
        self.scan = self.images[0] if alone else None


def scan_decoder(scan: PlacedImage, options: frozenset[bytes]) -> Decoder | None:
    """None if only rendering shows the scan rightly, as with a mask or a stencil."""
    colours = scan.check_header()
    if options & _MASKS or colours == pdfium_c.FPDF_COLORSPACE_UNKNOWN:
        return None
    if not options and colours in _PLAIN_COLOURS and scan.image.get_filters()[-1:] == ["DCTDecode"]:
        data = bytes(scan.image.get_data(decode_simple=True))
        if data.startswith(b"\xff\xd8") and _is_plain_jpeg(data, scan.size):
            return functools.partial(decode_jpeg, data)

    bitmap = kept_if_small(scan.size, scan.image.get_bitmap)

    def decode(reduction: int, colour: bool) -> Raster:
        with failing_as(UnreadablePage, BAD_PAGE):
            decoded = bitmap()
        if decoded.format == pdfium_c.FPDFBitmap_Gray:
            return Raster(np.asarray(decoded.to_numpy()))
        if decoded.format == pdfium_c.FPDFBitmap_BGR:
            return Raster(_FromBgr(decoded.to_numpy(), colour))
        return Raster(on_white(decoded.to_pil(), colour=colour))

    return decode


class _FromBgr:
    """RGB or grey, a band at a time, since a copy of a large scan would double its memory."""

    def __init__(self, pixels: Pixels, colour: bool) -> None:
        self._pixels = pixels
        self._conversion = cv2.COLOR_BGR2RGB if colour else cv2.COLOR_BGR2GRAY
        self.shape: tuple[int, ...] = pixels.shape if colour else pixels.shape[:2]

    def __getitem__(self, rows: slice) -> Pixels:
        return np.asarray(cv2.cvtColor(self._pixels[rows], self._conversion), np.uint8)


def _is_plain_jpeg(data: bytes, size: Size) -> bool:
    try:
        header = Image.open(io.BytesIO(data), formats=["JPEG"])
    except OSError:  # PDFium mends headers that scanners leave without a height
        return False
    return header.size == size and header.mode in ("L", "RGB")


def _is_drawn_whole(handle: object) -> bool:
    clips = pdfium_c.FPDFClipPath_CountPaths(pdfium_c.FPDFPageObj_GetClipPath(handle))
    return clips <= 0 and not pdfium_c.FPDFPageObj_HasTransparency(handle)
