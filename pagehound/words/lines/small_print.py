"""Print too small for the scale at which a page is first searched gets a finer search."""

import math
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pagehound.imaging.scaling import Pixels
from pagehound.words.lines.glyphs import find_glyphs, letters_in_rows
from pagehound.words.lines.line_finder import LineFinder, rescale
from pagehound.words.lines.line_reading import LineReader, Reading
from pagehound.words.lines.rectangles import Rectangle
from pagehound.words.page_text import Box

# In pixels at the finer scale.
_SMALLEST_GLYPH = 4
_LARGEST_GLYPH = 12
_CELL = 24
_LEAST_LETTERS = 2
_THINNEST = 11.5  # In pixels at the coarser scale. Thinner lines run together or lose words.
_FINE_ENOUGH = 0.75
_WELL_READ = 0.7


def read_at_every_scale(
    picture: Pixels, scale: float, finder: LineFinder, reader: LineReader
) -> list[Reading]:
    """Start at `scale`, and double it wherever lines are very thin or small letters lie unread."""
    readings: list[Reading] = []
    found = finder.find(picture, scale)
    while scale < _FINE_ENOUGH:
        thin = [line for line in found if line.thickness * scale < _THINNEST]
        clear = [line for line in found if line.thickness * scale >= _THINNEST]
        readings = _better_of(readings, reader.read_all(clear))
        scale = min(2 * scale, 1)
        settled = [line.rectangle for line in readings if line.share_read > _WELL_READ]
        regions = _unread_regions(picture, scale, settled, thin)
        found = finder.find(picture, scale, regions) if regions else []
        found += compress(thin, _overlaps(thin, found).sum(axis=1) < 0.3)
        found = list(compress(found, _are_new(found, settled, readings)))
    return _better_of(readings, reader.read_all(found))


def _are_new(
    found: list[Rectangle], settled: list[Rectangle], readings: list[Reading]
) -> NDArray[np.bool_]:
    """False for a line within those read well, and for one that was read just so before."""
    tried = [line.rectangle for line in readings]
    same = (_overlaps(found, tried) > 0.85).multiply((_overlaps(tried, found) > 0.75).T)
    return np.asarray((_overlaps(found, settled).sum(axis=1) < 0.8) & (same.sum(axis=1) == 0))


def _unread_regions(
    picture: Pixels, scale: float, settled: list[Rectangle], thin: list[Rectangle]
) -> list[Box]:
    scaled = rescale(picture, scale) if scale < 1 else picture
    glyphs = find_glyphs(scaled, _SMALLEST_GLYPH, _LARGEST_GLYPH)
    read = np.zeros([side // 2 + 1 for side in scaled.shape[:2]], np.uint8)
    for line in settled:
        cv2.fillConvexPoly(read, np.rint(line.corners() * scale / 2).astype(np.int32), [1])
    x, y = (glyphs[:, :2] // 2).astype(int).T
    glyphs = glyphs[read[y, x] == 0]
    x, y = (glyphs[:, :2] // _CELL).astype(int).T
    cells = np.zeros([side // _CELL + 1 for side in scaled.shape[:2]], np.uint8)
    letters = letters_in_rows(glyphs)
    cells[y[letters > 0], x[letters > 0]] = 1
    # Wide enough to take in the ends of a line, and the short words near it.
    around = cv2.dilate(cells, np.ones((5, 5), np.uint8))
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(around)
    counts = np.bincount(labels[y, x], letters, minlength=count)
    cells[:] = 0
    for left, top, across, down, _ in statistics[counts >= _LEAST_LETTERS]:
        cells[top : top + down, max(left - 2, 0) : left + across + 2] = 1
    for line in thin:
        left, top = np.maximum(line.corners().min(axis=0) * scale // _CELL - 2, 0).astype(int)
        right, bottom = (line.corners().max(axis=0) * scale // _CELL + 3).astype(int)
        cells[top:bottom, left:right] = 1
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
    if not old or not new:
        return old or new
    both = old + new
    rectangles = [line.rectangle for line in both]
    _, groups = connected_components(_overlaps(rectangles, rectangles) > 0.5, directed=False)
    evidence = np.array([line.characters.evidence for line in both])
    is_new = np.arange(len(both)) >= len(old)
    gain = np.bincount(groups, np.where(is_new, evidence, -evidence))
    return [line for line, kept in zip(both, is_new == (gain[groups] > 1), strict=True) if kept]
