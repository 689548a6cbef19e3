"""Lines of text, from the detector's map of their cores (differentiable binarisation, DBNet)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from pagehound.imaging.scaling import Pixels
from pagehound.words.lines.rectangles import Rectangle, main_angle
from pagehound.words.networks.runtime import Network, blue_green_red, parts_of
from pagehound.words.page_text import Box

_STRIDE = 32  # The network's input is a whole number of these.
_TILE_PIXELS = 600_000  # This bounds its memory.
_TILE_SIDE = 2048
_OVERLAP = 32
_LEAST_CONTRAST = 10
_SURROUNDINGS = 16
_CORE = 0.3
_SURE_CORE = 0.5
# A core is its line shrunk by a multiple of area / perimeter. These undo that.
_MARGIN_ALONG = 1.6
_MARGIN_ACROSS = 1.5


class LineFinder:
    def __init__(self, model_folder: Path | None, threads: int) -> None:
        self._network = Network(parts_of("det", model_folder)["network"], threads)

    def find(self, picture: Pixels, scale: float, regions: Sequence[Box] = ()) -> list[Rectangle]:
        """Lines seen at this scale, in `regions` or else anywhere. Each may face either way."""
        height, width = picture.shape[:2]
        areas = regions or [(0, 0, width, height)]
        lines = self._search(picture, scale, areas, 0)
        if lines and main_angle(lines) > 45:
            # The network parts close lines better when they lie level.
            return self._search(picture, scale, areas, 1)
        return lines

    def _search(
        self, picture: Pixels, scale: float, regions: Sequence[Box], quarter_turns: int
    ) -> list[Rectangle]:
        outlines = []
        for left, top, right, bottom in regions:
            area = picture[top:bottom, left:right]
            scaled = rescale(area, scale)
            stretch = np.divide(area.shape[1::-1], scaled.shape[1::-1])
            found = np.rot90(self._cores(np.rot90(scaled, quarter_turns)), -quarter_turns)
            outlines += [
                ((outline + 0.5) * stretch + (left, top)).astype(np.float32)
                for outline in _outlines(found)
            ]
        if not outlines:
            return []
        outlines = _mended(outlines)
        cores = [_tightest(outline) for outline in outlines]
        angle = main_angle(cores)
        return [
            _with_margins(_aligned(outline, core, angle), 1 / scale)
            for outline, core in zip(outlines, cores, strict=True)
        ]

    def _cores(self, picture: Pixels) -> Pixels:
        """For each pixel, in 255ths, how likely it is to lie in the core of a line."""
        cores = np.zeros(picture.shape[:2], np.uint8)
        # Rows of bare paper, which are most of a page whose own text was painted out, are skipped.
        contrast = np.ptp(picture.reshape(len(picture), -1), axis=1)[:, None]
        rows = cv2.dilate(contrast, np.ones((2 * _SURROUNDINGS + 1, 1)))[:, 0] > _LEAST_CONTRAST
        if rows.any():
            cores[rows] = self._run_in_tiles(picture[rows])
        return cores

    def _run_in_tiles(self, picture: Pixels) -> Pixels:
        height, width = picture.shape[:2]
        cores = np.empty((height, width), np.uint8)
        for left, top, right, bottom in _tiles(width, height):
            x, y = max(left - _OVERLAP, 0), max(top - _OVERLAP, 0)
            tile = picture[y : bottom + _OVERLAP, x : right + _OVERLAP]
            below, beside = -tile.shape[0] % _STRIDE, -tile.shape[1] % _STRIDE
            paper = np.median(tile[::8, ::8], axis=(0, 1)).tolist()
            padded = cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_CONSTANT, None, paper)
            likelihood = self._network.run(blue_green_red(np.asarray(padded)))[0][0]
            cores[top:bottom, left:right] = (
                255 * likelihood[top - y : bottom - y, left - x : right - x]
            )
        return cores


def rescale(picture: Pixels, scale: float) -> Pixels:
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 0.8 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, size, interpolation=method), np.uint8)


def _tiles(width: int, height: int) -> Iterator[Box]:
    columns = math.ceil(width / _TILE_SIDE)
    rows = math.ceil(height / min(_TILE_SIDE, _TILE_PIXELS * columns / width))
    xs = [width * column // columns for column in range(columns + 1)]
    ys = [height * row // rows for row in range(rows + 1)]
    for (top, bottom), (left, right) in product(pairwise(ys), pairwise(xs)):
        yield left, top, right, bottom


def _outlines(cores: Pixels) -> Iterator[NDArray[np.int32]]:
    """The pixels (n, 2) round each core that is neither a speck nor faint."""
    mask = (cores > 255 * _CORE).view(np.uint8)
    for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        is_hole = cv2.contourArea(outline, oriented=True) > 0
        sure = cores[y : y + height, x : x + width].max() > 255 * _SURE_CORE
        if min(width, height) >= 2 and max(width, height) >= 4 and sure and not is_hole:
            yield np.asarray(outline[:, 0], np.int32)


def _tightest(outline: NDArray[np.float32]) -> Rectangle:
    (x, y), (width, height), angle = cv2.minAreaRect(outline)
    if width < height:
        width, height, angle = height, width, angle + 90
    return Rectangle(x, y, max(width, 1), max(height, 1), angle)


def _mended(outlines: list[NDArray[np.float32]]) -> list[NDArray[np.float32]]:
    """Join long cores that lie end to end, since a mere space between words can break one."""
    cores = [_tightest(outline) for outline in outlines]
    ends = np.vstack([core.points([(0, 0.5), (1, 0.5)]) for core in cores])
    gaps, nearest = (found[:, 1] for found in KDTree(ends).query(ends, 2))
    lines = DisjointSet(range(len(cores)))

    def joined(members: set[int]) -> NDArray[np.float32]:
        return np.vstack([outlines[member] for member in members])

    for end in np.flatnonzero(nearest[nearest] == np.arange(len(ends))).tolist():
        one, other = end // 2, int(nearest[end]) // 2
        thinner = min(cores[one].thickness, cores[other].thickness)
        if gaps[end] < thinner and min(cores[one].aspect, cores[other].aspect) > 4:
            both = _tightest(joined(lines.subset(one) | lines.subset(other)))
            if both.thickness < 1.5 * thinner:
                lines.merge(one, other)
    return [joined(members) for members in lines.subsets()]


def _aligned(outline: NDArray[np.float32], core: Rectangle, page_angle: float) -> Rectangle:
    """A short core says little of its own direction, so it takes the page's where that fits."""
    if core.aspect > 5:
        return core
    cos, sin = math.cos(math.radians(page_angle)), math.sin(math.radians(page_angle))
    axes = np.array([[cos, sin], [-sin, cos]])
    turned = outline @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    length, thickness = np.maximum(high - low, 1).tolist()
    if core.aspect > 1.6 and length * thickness > 1.3 * core.length * core.thickness:
        return core
    x, y = ((low + high) / 2 @ axes).tolist()
    aligned = Rectangle(x, y, length, thickness, page_angle)
    return aligned if length >= thickness else aligned.facing(aligned.rotation + 90)


def _with_margins(core: Rectangle, pixel: float) -> Rectangle:
    """`pixel` is the size of one of the map's pixels, through whose centres the outline runs."""
    length, thickness = core.length + pixel, core.thickness + pixel
    margins = length * thickness / (length + thickness)
    return replace(
        core,
        length=length + _MARGIN_ALONG * margins,
        thickness=thickness + _MARGIN_ACROSS * margins,
    )
