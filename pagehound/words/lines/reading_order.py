"""The order in which lines are read: prose column by column, forms and tables row by row."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pagehound.words.lines.rectangles import Rectangle, main_angle

Indices = NDArray[np.intp]
Extents = NDArray[np.float64]
"""(n, 4): left, top, right and bottom of each line, with the page turned straight."""

_PROSE = 7  # The least length, in thicknesses, of a usual line in a column of prose.
_DEEPEST = 8  # Columns within columns.


def reading_order(rectangles: list[Rectangle], rotation: int) -> list[int]:
    """Indices of the lines. Those that face another way than the page come last."""
    order: list[int] = []
    for turn in range(0, 360, 90):
        facing = (rotation + turn) % 360
        members = [i for i, line in enumerate(rectangles) if line.rotation == facing]
        if members:
            extents = _straightened([rectangles[i] for i in members], facing)
            order += [members[i] for i in _order(extents, np.arange(len(members)), 0)]
    return order


def _straightened(lines: list[Rectangle], rotation: int) -> Extents:
    skew = main_angle([replace(line, angle=line.angle - rotation) for line in lines])
    centres = np.array([complex(line.x, line.y) for line in lines])
    centres *= np.exp(-1j * np.radians(rotation + skew))
    # Without their margins, which overlap those of the lines above and below.
    across = np.array([line.thickness / 4 for line in lines])
    along = np.maximum([line.length / 2 for line in lines] - across, 1)
    x, y = centres.real, centres.imag
    return np.column_stack([x - along, y - across, x + along, y + across])


def _order(extents: Extents, lines: Indices, depth: int) -> list[int]:
    order: list[int] = []
    for section in _sections(extents, lines):
        columns = _columns(extents, section)
        if len(columns) > 1 and depth < _DEEPEST:
            order += [line for column in columns for line in _order(extents, column, depth + 1)]
        else:
            order += _by_rows(extents, section)
    return order


def _apart(extents: Extents, lines: Indices, axis: int) -> list[Indices]:
    """Groups, in order, between which a straight gap runs: side by side (0) or stacked (1)."""
    lines = lines[np.argsort(extents[lines, axis], kind="stable")]
    reached = np.maximum.accumulate(extents[lines, axis + 2])
    return np.split(lines, np.flatnonzero(extents[lines[1:], axis] > reached[:-1]) + 1)


def _sections(extents: Extents, lines: Indices) -> list[Indices]:
    """Runs of rows down which a gutter runs unbroken."""
    sections: list[Indices] = []
    for band in _apart(extents, lines, 1):
        if sections:
            above = sections[-1]
            joined = np.concatenate([above, band])
            gap = extents[band, 1].min() - extents[above, 3].max()
            near = gap < 8 * (extents[band, 3] - extents[band, 1]).min()
            if near and len(_apart(extents, joined, 0)) > 1:
                sections[-1] = joined
                continue
        sections.append(band)
    return sections


def _columns(extents: Extents, lines: Indices) -> list[Indices]:
    """The section cut at each gutter that has prose on both sides."""
    columns: list[list[Indices]] = []
    after_prose = False
    for group in _apart(extents, lines, 0):
        left, top, right, bottom = extents[group].T
        prose = len(group) > 1 and bool(np.median((right - left) / (bottom - top)) > 2 * _PROSE)
        if not columns or (prose and after_prose):
            columns.append([])
        columns[-1].append(group)
        after_prose = prose
    # A table can have two wordy columns, but then it has narrow ones too.
    if any(len(groups) > 2 for groups in columns):
        return [lines]
    return [np.concatenate(groups) for groups in columns]


def _by_rows(extents: Extents, lines: Indices) -> list[int]:
    middles = (extents[lines, 1] + extents[lines, 3]) / 2
    rows: list[list[int]] = []
    floor = -np.inf
    for line in lines[np.argsort(middles, kind="stable")].tolist():
        if extents[line, 1] > floor:
            rows.append([])
            floor = np.inf
        rows[-1].append(line)
        floor = min(floor, extents[line, 3])
    return [line for row in rows for line in sorted(row, key=lambda line: extents[line, 0])]
