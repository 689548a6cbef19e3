"""Print too small for the scale at which a page is first searched gets a finer search."""

import math

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pagehound.imaging.page import Pixels
from pagehound.words.glyphs import find_glyphs, in_rows
from pagehound.words.line_finder import LineFinder, rescale
from pagehound.words.line_reading import LineReader, Reading
from pagehound.words.page_text import Box
from pagehound.words.rectangles import Rectangle

# In pixels at the finer scale.
_SMALLEST_GLYPH = 4
_LARGEST_GLYPH = 12
_CELL = 24
_LEAST_GLYPHS = 3
_WELL_READ = 0.7


def add_small_print(
    readings: list[Reading], picture: Pixels, scale: float, finder: LineFinder, reader: LineReader
) -> list[Reading]:
    """`readings` were found at `scale`. Double it wherever small letters are still unread."""
    while scale < 0.85:
        scale = min(2 * scale, 1)
        settled = [line.rectangle for line in readings if line.share_read > _WELL_READ]
        if regions := _unread_regions(picture, scale, settled):
            found = finder.find(picture, scale, regions)
            covered = _overlaps(found, settled).sum(axis=1)
            new = [line for line, share in zip(found, covered, strict=True) if share < 0.8]
            readings = _better_of(readings, reader.read_all(new))
    return readings


def _unread_regions(picture: Pixels, scale: float, settled: list[Rectangle]) -> list[Box]:
    scaled = rescale(picture, scale) if scale < 1 else picture
    glyphs = find_glyphs(scaled, _SMALLEST_GLYPH, _LARGEST_GLYPH)
    read = np.zeros([side // 2 + 1 for side in scaled.shape[:2]], np.uint8)
    for line in settled:
        cv2.fillConvexPoly(read, np.rint(line.corners() * scale / 2).astype(np.int32), [1])
    x, y = (glyphs[:, :2] // 2).astype(int).T
    x, y = (in_rows(glyphs[read[y, x] == 0])[:, :2] // _CELL).astype(int).T
    cells = np.zeros([side // _CELL + 1 for side in scaled.shape[:2]], np.uint8)
    cells[y, x] = 1
    # Wide enough to take in the ends of a line, whose letters may have run together.
    around = cv2.dilate(cells, np.ones((5, 5), np.uint8))
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(around)
    counts = np.bincount(labels[y, x], minlength=count)
    cells[:] = 0
    for left, top, across, down, _ in statistics[counts >= _LEAST_GLYPHS]:
        cells[top : top + down, max(left - 2, 0) : left + across + 2] = 1
    outlines = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    step = _CELL / scale
    return [
        (int(x * step), int(y * step), math.ceil((x + across) * step), math.ceil((y + down) * step))
        for x, y, across, down in map(cv2.boundingRect, outlines)
    ]


def _overlaps(these: list[Rectangle], those: list[Rectangle]) -> coo_array:
    """The share of each of `these` that each of `those` covers."""
    shares, rows, columns = [], [], []
    outlines = np.array([line.corners() for line in those], np.float32).reshape(-1, 4, 2)
    lows, highs = outlines.min(axis=1), outlines.max(axis=1)
    for row, line in enumerate(these):
        corners = line.corners().astype(np.float32)
        near = ((lows < corners.max(axis=0)) & (highs > corners.min(axis=0))).all(axis=1)
        for column in np.flatnonzero(near).tolist():
            area = cv2.intersectConvexConvex(corners, outlines[column])[0]
            shares.append(area / (line.length * line.thickness))
            rows.append(row)
            columns.append(column)
    return coo_array((shares, (rows, columns)), shape=(len(these), len(those)))


def _better_of(old: list[Reading], new: list[Reading]) -> list[Reading]:
    """Where both searches found the same writing, keep the lines that read more of it."""
    both = old + new
    rectangles = [line.rectangle for line in both]
    _, groups = connected_components(_overlaps(rectangles, rectangles) > 0.5, directed=False)
    evidence = np.array([line.characters.evidence for line in both])
    is_new = np.arange(len(both)) >= len(old)
    gain = np.bincount(groups, np.where(is_new, evidence, -evidence))
    return [line for line, kept in zip(both, is_new == (gain[groups] > 1), strict=True) if kept]
