"""How much a PDF page shows of each thing that is drawn on it."""

import functools
import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_float
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagehound.imaging.pdf_objects import (
    Bounds,
    Drawn,
    is_filled,
    is_opaque,
    object_bounds,
    objects_in_form,
    objects_on_page,
)

_SLACK = 1.5  # Points. Writers round the boxes to which they clip.
_TEXT_SLACK = 0.35  # Of a line's height. Table cells often cut ascenders and descenders.
_CORNERS_OF_A_BOX = 5
_FAINTEST_INK = 12  # Grey levels.


class Obstacle(NamedTuple):
    """An area where a thing is hidden by what is drawn later, or cut to an outline."""

    kind: int
    """PDFium's type of the object on top, or `OUTLINE`."""
    area: Bounds
    outline: tuple[float, ...] = ()


OUTLINE = -1


class Mark:
    """A run of text, a path or an image. Its areas are in the page's coordinates."""

    def __init__(self, view: "View", drawn: Drawn, window: Bounds, outlines: list[Obstacle]):
        self.drawn, self.window, self._view = drawn, window, view
        self.bounds = left, bottom, right, top = object_bounds(drawn)
        self.is_text = drawn.kind == pdfium_c.FPDF_PAGEOBJ_TEXT
        self.is_image = drawn.kind == pdfium_c.FPDF_PAGEOBJ_IMAGE
        height = min(right - left, top - bottom)
        slack = max(_SLACK, _TEXT_SLACK * height) if self.is_text else _SLACK
        across, down = min(slack, (right - left) / 2), min(slack, (top - bottom) / 2)
        x0, y0 = left + across, bottom + down
        self.core = x0, y0, max(x0, right - across), max(y0, top - down)
        self.obstacles = list(outlines)

    @property
    def is_outside(self) -> bool:
        left, bottom, right, top = _overlap(self.bounds, self.window)
        return left > right or bottom > top

    @functools.cached_property
    def is_cut(self) -> bool:
        """Whether something of it that could matter lies outside its window."""
        if contains(self.window, self.core):
            return False
        if self.is_image and not self.is_outside:
            return self._has_ink_in(_around(self.window, self.core))
        return self.is_outside or not _is_box(self.drawn)

    @functools.cached_property
    def hiding_obstacles(self) -> list[Obstacle]:
        if self.is_image:
            return [x for x in self.obstacles if x.kind == OUTLINE or self._has_ink_in([x.area])]
        return [] if self.obstacles and _is_box(self.drawn) else self.obstacles

    @functools.cached_property
    def identity(self) -> tuple[int, object]:
        """The same wherever and however the same thing is drawn."""
        handle, kind = self.drawn.handle, self.drawn.kind
        if self.is_image:
            return kind, hashlib.sha256(self._image.get_data()).digest()
        if self.is_text:
            size = pdfium_c.FPDFTextObj_GetText(handle, self._view.text_page, None, 0)
            text = (pdfium_c.FPDF_WCHAR * size)()
            pdfium_c.FPDFTextObj_GetText(handle, self._view.text_page, text, size)
            return kind, bytes(text).decode("utf-16-le", "replace").strip("\0 ")
        count = pdfium_c.FPDFPath_CountSegments(handle)
        segments = (pdfium_c.FPDFPath_GetPathSegment(handle, at) for at in range(count))
        return kind, tuple(map(_point, segments))

    def shows_all_of(self, other: "Mark") -> bool:
        """Whether this shows all that another drawing of the same thing does."""
        to_here = _inverse(other.drawn.on_page()).multiply(self.drawn.on_page())
        if self.is_cut:
            shown = to_here.on_rect(*_overlap(other.window, other.bounds))
            if self.is_outside or not contains(_grown(self.window), shown):
                return False
        theirs = [x._replace(area=_grown(to_here.on_rect(*x.area))) for x in other.obstacles]
        return all(
            any(x.outline == ours.outline and contains(x.area, ours.area) for x in theirs)
            for ours in self.hiding_obstacles
        )

    @functools.cached_property
    def _image(self) -> pdfium.PdfImage:
        return pdfium.PdfObject(self.drawn.handle, page=self._view.page, pdf=self._view.page.pdf)

    def _has_ink_in(self, areas: list[Bounds]) -> bool:
        """Whether the image is anything but one plain colour in any of these."""
        pixels = self._view.pixels_of(self._image)
        height, width = pixels.shape[:2]
        to_pixels = _inverse(self.drawn.on_page()).scale(width, -height).translate(0, height)
        for area in areas:
            x0, y0, x1, y1 = (max(0, edge) for edge in to_pixels.on_rect(*area))
            part = pixels[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]
            if part.size and np.ptp(part, axis=(0, 1)).max() >= _FAINTEST_INK:
                return True
        return False


class View:
    """A page's marks from the bottom up. Annotations count only if the page has been flattened."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self.page = page
        self._decoded: tuple[pdfium.PdfImage, Any] | None = None
        objects, box = objects_on_page(page), page.get_bbox()
        self.marks = [mark for drawn in objects for mark in self._marks_of(drawn, box, [])]
        self._find_covers()

    @functools.cached_property
    def text_page(self) -> pdfium.PdfTextPage:
        return self.page.get_textpage()

    @functools.cached_property
    def hidden(self) -> list[Mark]:
        """The marks that are not wholly in view."""
        return [mark for mark in self.marks if mark.is_cut or mark.hiding_obstacles]

    def shows_as_much(self, marks: list[Mark], other: "View") -> bool:
        """Whether this page shows all that the other does of the things that `marks` draw."""
        kinds, identities = {x.drawn.kind for x in marks}, {x.identity for x in marks}
        drawings = defaultdict(list)
        for mark in (x for x in self.marks if x.drawn.kind in kinds):
            drawings[mark.identity].append(mark)
        return all(
            any(mark.shows_all_of(theirs) for mark in drawings[theirs.identity])
            for theirs in other.marks
            if theirs.drawn.kind in kinds and not theirs.is_outside
            if theirs.identity in identities
        )

    def pixels_of(self, image: pdfium.PdfImage) -> Any:
        """Only the latest image is kept, since a page may have many large ones."""
        if self._decoded is None or self._decoded[0] is not image:
            self._decoded = image, np.array(image.get_bitmap().to_numpy())
        return self._decoded[1]

    def _marks_of(self, drawn: Drawn, window: Bounds, outlines: list[Obstacle]) -> Iterator[Mark]:
        for points in _clips(drawn):
            xs, ys = zip(*points, strict=True)
            area = min(xs), min(ys), max(xs), max(ys)
            window = _overlap(window, area)
            if len(points) > _CORNERS_OF_A_BOX or not _is_upright_box(points):
                shape = [(x - area[0], y - area[1]) for x, y in points]
                outline = tuple(round(number, 1) for point in shape for number in point)
                outlines = [*outlines, Obstacle(OUTLINE, area, outline)]
        if drawn.kind == pdfium_c.FPDF_PAGEOBJ_FORM:
            for inner in objects_in_form(drawn):
                yield from self._marks_of(inner, window, outlines)
        elif drawn.kind != pdfium_c.FPDF_PAGEOBJ_SHADING:
            yield Mark(self, drawn, window, outlines)

    def _find_covers(self) -> None:
        cores = np.reshape([mark.core for mark in self.marks], (-1, 4))
        for at, cover in enumerate(self.marks):
            if cover.is_text or not (cover.is_image or is_filled(cover.drawn)):
                continue
            left, bottom, right, top = area = _overlap(cover.bounds, cover.window)
            if min(right - left, top - bottom) < 2 * _SLACK or not is_opaque(cover.drawn):
                continue
            under = (cores[:at, :2] < area[2:]) & (cores[:at, 2:] > area[:2])
            for mark in (self.marks[index] for index in np.flatnonzero(under.all(axis=1))):
                # Text recognition may put its invisible text under the scan.
                if not (cover.is_image and mark.drawn.is_invisible_text):
                    mark.obstacles.append(Obstacle(cover.drawn.kind, _overlap(area, mark.bounds)))


def _clips(drawn: Drawn) -> Iterator[list[tuple[float, float]]]:
    clip = pdfium_c.FPDFPageObj_GetClipPath(drawn.handle)
    for path in range(pdfium_c.FPDFClipPath_CountPaths(clip)):
        count = pdfium_c.FPDFClipPath_CountPathSegments(clip, path)
        points = [_point(pdfium_c.FPDFClipPath_GetPathSegment(clip, path, x)) for x in range(count)]
        if points:
            yield [drawn.placing.on_point(*point) for point in points] if drawn.placing else points


def _point(segment: Any) -> tuple[float, float]:
    x, y = c_float(), c_float()
    pdfium_c.FPDFPathSegment_GetPoint(segment, x, y)
    return x.value, y.value


def _is_upright_box(points: list[tuple[float, float]]) -> bool:
    corners = {(round(x, 1), round(y, 1)) for x, y in points}
    return len(corners) == len({x for x, _ in corners}) * len({y for _, y in corners}) <= 4


def _is_box(drawn: Drawn) -> bool:
    """A rule or a plain fill, of which a part says as much as the whole."""
    return bool(0 <= pdfium_c.FPDFPath_CountSegments(drawn.handle) <= _CORNERS_OF_A_BOX)


def _inverse(matrix: pdfium.PdfMatrix) -> pdfium.PdfMatrix:
    a, b, c, d, e, f = matrix.get()
    inverse = np.linalg.pinv([[a, b, 0], [c, d, 0], [e, f, 1]])
    return pdfium.PdfMatrix(*inverse[:, :2].ravel().tolist())


def _overlap(one: Bounds, other: Bounds) -> Bounds:
    left, bottom = max(one[0], other[0]), max(one[1], other[1])
    return left, bottom, min(one[2], other[2]), min(one[3], other[3])


def contains(outer: Bounds, inner: tuple[float, ...]) -> bool:
    return outer[0] <= inner[0] <= inner[2] <= outer[2] and (
        outer[1] <= inner[1] <= inner[3] <= outer[3]
    )


def _grown(area: Bounds) -> Bounds:
    return area[0] - _SLACK, area[1] - _SLACK, area[2] + _SLACK, area[3] + _SLACK


def _around(window: Bounds, area: Bounds) -> list[Bounds]:
    """The strips of `area` that lie outside `window`."""
    left, bottom, right, top = area
    strips = [
        (left, bottom, window[0], top),
        (window[2], bottom, right, top),
        (left, bottom, right, window[1]),
        (left, window[3], right, top),
    ]
    return [strip for strip in strips if strip[0] < strip[2] and strip[1] < strip[3]]
