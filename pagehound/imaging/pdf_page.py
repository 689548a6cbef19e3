"""One page of a PDF: its frame in pixels, and its picture."""

import functools
import math
from collections.abc import Callable
from ctypes import addressof, c_double
from itertools import takewhile

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.errors import TooLarge, UnreadablePage
from pagehound.imaging import allocations
from pagehound.imaging.failures import BAD_PAGE, failing_as
from pagehound.imaging.limits import MAX_PIXELS, MAX_SIDE, check_pixels
from pagehound.imaging.page import USUAL_DPI, EmbeddedWord, Page
from pagehound.imaging.pdf_fonts import MissingGlyph, check_annotations, missing_glyphs
from pagehound.imaging.pdf_objects import Bounds, drawn_objects
from pagehound.imaging.pdf_scans import Contents, scan_decoder
from pagehound.imaging.pdf_text import Layers, read_lines
from pagehound.imaging.raster import Frame, RasterPage
from pagehound.imaging.scaling import Pixels, Size, Window, scale, size_with_area

_POINTS_AN_INCH = 72
_MOST_PIXELS_DRAWN = 25_000_000  # a poster is drawn at less than the usual resolution
# PDFium thickens thin lines and small type to a pixel, so a small picture is scaled from a larger.
_OVERSAMPLING = 3
_GLANCE_PIXELS = 2_000_000


class PdfPage(Page):
    """A scan keeps its own pixels. Any other page has 200 an inch, or more if its images do."""

    def __init__(
        self,
        page: pdfium.PdfPage,
        image_options: Callable[[], frozenset[bytes]],
        user_unit: Callable[[], float],
    ) -> None:
        self._page = page
        self._image_options = image_options
        self._to_shares = _to_shares(page)
        self._contents = contents = Contents(page, self._to_shares)
        try:
            for image in contents.images:
                check_pixels(*image.size)
        except TooLarge as cause:
            raise UnreadablePage(str(cause)) from cause

        width, height = page.get_size()
        density = max((image.density(width, height) for image in contents.backdrops), default=0)
        # A scan has its own pixels whatever its unit, which is slow to look up.
        units_an_inch = _POINTS_AN_INCH / (1 if contents.scan else user_unit())
        if not contents.scan:
            usual = USUAL_DPI / units_an_inch
            density = max(density, min(usual, math.sqrt(_MOST_PIXELS_DRAWN / (width * height))))
        density = min(
            density, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height)
        )
        self.width, self.height = max(1, round(width * density)), max(1, round(height * density))
        if contents.scan and math.dist(contents.scan.shown_size, (self.width, self.height)) < 4:
            self.width, self.height = contents.scan.shown_size  # the page's size was rounded
        self.dpi = density * units_an_inch

    @functools.cached_property
    def _scan(self) -> Page | None:
        scan = self._contents.scan
        if scan and (decode := scan_decoder(scan, self._image_options())):
            frame = Frame(self.width, self.height, self.dpi)
            return RasterPage(decode, scan.size, scan.orientation, frame)
        return None

    def draw(self, window: Window, size: Size, *, colour: bool) -> Pixels:
        self._check_open()
        with failing_as(UnreadablePage, BAD_PAGE):
            if self._scan:
                return self._scan.draw(window, size, colour=colour)
            return self._render(window, size, colour)

    def embedded_lines(self) -> list[list[EmbeddedWord]]:
        self._check_open()
        with failing_as(UnreadablePage, BAD_PAGE):
            to_pixels = self._to_shares.scale(self.width, self.height)
            stand_ins = {glyph.position: glyph.bounds for glyph in self._missing_glyphs}
            return read_lines(self._page, to_pixels, (self.width, self.height), stand_ins)

    def lacks_fonts(self) -> bool:
        self._check_open()
        with failing_as(UnreadablePage, BAD_PAGE):
            return bool(self._missing_glyphs)

    @functools.cached_property
    def _missing_glyphs(self) -> list[MissingGlyph]:
        """Those that would be seen if they had a font."""
        if self._contents.is_annotated:
            check_annotations(self._page)
        if self._contents.scan or not self._contents.borrowing:
            return []
        glyphs = missing_glyphs(self._page, self._contents.borrowing)
        if not glyphs:
            return []
        layers = Layers(self._page)
        covered = [glyph for glyph in glyphs if not layers.prints(glyph.text_object, glyph.bounds)]
        hidden = {glyph.position for glyph in self._hidden_among(covered)}
        return [glyph for glyph in glyphs if glyph.position not in hidden]

    def _hidden_among(self, covered: list[MissingGlyph]) -> list[MissingGlyph]:
        """What lies over text may be clear, as a watermark is. Then the paper's colour shows."""
        if not covered:
            return []
        first = addressof(covered[0].text_object.contents)
        handles = (drawn.handle for drawn in drawn_objects(self._page))
        beneath = list(takewhile(lambda handle: addressof(handle.contents) != first, handles))
        size = width, height = size_with_area(self.width, self.height, _GLANCE_PIXELS)
        for handle in beneath:
            pdfium_c.FPDFPageObj_SetIsActive(handle, False)
        try:
            dark, light = (self._paint((0, 0, *size), size, False, paper) for paper in (0, 255))
        finally:
            for handle in beneath:
                pdfium_c.FPDFPageObj_SetIsActive(handle, True)
        to_pixels = self._to_shares.scale(width, height)
        return [
            glyph
            for glyph in covered
            if np.array_equal(dark[area := _inside(to_pixels, glyph.bounds, 0.35)], light[area])
        ]

    def _check_open(self) -> None:
        if self._page.raw is None:
            raise ValueError("the page's file is closed")

    def _render(self, window: Window, size: Size, colour: bool) -> Pixels:
        for image in self._contents.backdrops:
            image.check_header()  # PDFium would draw a broken scan as a blank page
        wanted = min(size[0] / (window[2] - window[0]), size[1] / (window[3] - window[1]))
        zoom = min(max(wanted, min(1, wanted * _OVERSAMPLING)), 64)
        whole = max(1, round(self.width * zoom)), max(1, round(self.height * zoom))
        x0, x1 = (x * whole[0] / self.width for x in window[0::2])
        y0, y1 = (y * whole[1] / self.height for y in window[1::2])
        left, top = math.floor(x0), math.floor(y0)
        width, height = math.ceil(x1) - left, math.ceil(y1) - top

        pixels = self._paint((left, top, width, height), whole, colour, 255)
        to_pixels = self._to_shares.scale(*whole).translate(-left, -top)
        for glyph in self._missing_glyphs:
            # A hollow box stands in for each, as in a viewer.
            rows, columns = _inside(to_pixels, glyph.bounds, 0.12)
            hollow = _inside(to_pixels, glyph.bounds, 0.2)
            ground = pixels[hollow].copy()
            pixels[rows, columns] = glyph.colour if colour else sum(glyph.colour) // 3
            pixels[hollow] = ground
        if size == (width, height):
            return np.array(pixels)
        return scale(pixels, (x0 - left, y0 - top, x1 - left, y1 - top), size)

    def _paint(
        self, part: tuple[int, int, int, int], whole: Size, colour: bool, paper: int
    ) -> Pixels:
        """`part` is the left, top, width and height to paint, of the page at the size `whole`."""
        left, top, width, height = part
        layout = pdfium_c.FPDFBitmap_BGR if colour else pdfium_c.FPDFBitmap_Gray
        bitmap = pdfium.PdfBitmap.new_native(width, height, layout, rev_byteorder=colour)
        pixels: Pixels = bitmap.to_numpy()
        pixels.fill(paper)
        flags = pdfium_c.FPDF_ANNOT | (pdfium_c.FPDF_REVERSE_BYTE_ORDER if colour else 0)
        arguments = bitmap, self._page, -left, -top, *whole, 0, flags
        allocations.forget_refusals()
        pdfium_c.FPDF_RenderPageBitmap(*arguments)
        if self._page.formenv:
            pdfium_c.FPDF_FFLDraw(self._page.formenv, *arguments)
        # PDFium leaves out an image or a layer for which it gets no memory, and says nothing.
        allocations.raise_if_refused(self._most_memory())
        return pixels

    def _most_memory(self) -> int:
        """That painting could take: a gigabyte, and for images as much as JPEG 2000 needs."""
        return 10**9 + 20 * sum(math.prod(image.size) for image in self._contents.images)


def _inside(to_pixels: pdfium.PdfMatrix, bounds: Bounds, margin: float) -> tuple[slice, slice]:
    """The rows and columns of `bounds`, less a share of it on each side."""
    x0, y0, x1, y1 = to_pixels.on_rect(*bounds)

    def span(low: float, high: float) -> slice:
        inset = (high - low) * margin
        return slice(max(0, round(low + inset)), max(0, round(high - inset)))

    return span(y0, y1), span(x0, x1)


def _to_shares(page: pdfium.PdfPage) -> pdfium.PdfMatrix:
    """From the page's own coordinates to the unit square as shown: cropped, turned, y downward."""

    def point(x: int, y: int) -> tuple[float, float, float]:
        page_x, page_y = c_double(), c_double()
        pdfium_c.FPDF_DeviceToPage(page, 0, 0, 1, 1, 0, x, y, page_x, page_y)
        return page_x.value, page_y.value, 1

    corners = np.array([point(0, 0), point(1, 0), point(0, 1)])
    return pdfium.PdfMatrix(*np.linalg.solve(corners, [(0, 0), (1, 0), (0, 1)]).ravel().tolist())
