"""A page's lattices in about twelve bytes a word.

Nearly all of a lattice follows from its line's text. What is stored is where the characters fall,
and each frame's rivals to its best symbol.
"""

from collections.abc import Sequence
from itertools import pairwise, starmap

import msgspec
import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import code_points
from pagehound.words.lattice import BLANK, Lattice, join
from pagehound.words.packing.columns import (
    PROBABILITIES,
    compress,
    decompress,
    pack_integers,
    pack_text,
    probabilities_of,
    probability_bytes,
    running_sums,
    text_of,
)
from pagehound.words.page_text import Line

_LEAST = 38
"""0.35% as a byte. Less likely rivals would double the size, and hardly ever decide a match."""

_NEARLY_ALL = 2
"""98% as a byte. What a frame lacks beyond that is mostly rounding, which would not compress."""

_BLANK, _NEW, _REPEAT = range(3)
_KIND_BITS = 2
_MOST_RIVALS = 255 >> _KIND_BITS


class LatticeRecord(msgspec.Struct, array_like=True):
    lines: bytes
    """Integer columns: each line's number of frames, of rivals, and of characters in `readings`."""
    readings: bytes
    """Text: the best path of each line, except where it spells the line's own text."""
    frames: bytes
    """A byte a frame: its number of rivals << 2, plus 0 if its best symbol is the blank, 1 if that
    is the next character of the reading, and 2 if it is the previous frame's again."""
    totals: bytes
    """A probability a frame: of its best symbol and its rivals together."""
    rivals: bytes
    """Text: a character a rival, with U+0000 for the blank."""
    chances: bytes
    """A probability a rival."""


def pack_lattices(lines: Sequence[Line]) -> LatticeRecord:
    empty = Lattice(np.zeros(1, np.int32), np.empty(0, np.uint32), np.empty(0, np.float32))
    lattice = join([empty, *(line.lattice for line in lines)])
    line_starts = np.cumsum([0, *(len(line.lattice) for line in lines)])
    firsts = lattice.starts[:-1]
    owners = np.repeat(np.arange(len(lattice)), np.diff(lattice.starts))
    chances, ranks = (
        probability_bytes(lattice.probabilities),
        np.arange(len(owners)) - firsts[owners],
    )
    is_rival = (ranks > 0) & (ranks <= _MOST_RIVALS) & (chances <= _LEAST)
    owners, chances = owners[is_rival], chances[is_rival]
    rivalry = np.bincount(owners, probabilities_of(chances), len(lattice))
    totals = probability_bytes(rivalry + lattice.probabilities[firsts])
    totals[totals <= _NEARLY_ALL] = 0

    best = lattice.symbols[firsts]
    repeats = np.append(False, best[1:] == best[:-1])[: len(best)]
    repeats[line_starts[line_starts < len(best)]] = False
    kinds = np.where(best == BLANK, _BLANK, np.where(repeats, _REPEAT, _NEW))
    frames = np.bincount(owners, minlength=len(lattice)) << _KIND_BITS | kinds
    spelled = _as_text(best[kinds == _NEW])
    bounds = np.append(0, np.cumsum(kinds == _NEW))[line_starts].tolist()
    paths = (spelled[start:stop] for start, stop in pairwise(bounds))
    readings = ["" if path == line.text else path for path, line in zip(paths, lines, strict=True)]
    rivals = np.diff(owners.searchsorted(line_starts))
    return LatticeRecord(
        pack_integers(np.stack([np.diff(line_starts), rivals, list(map(len, readings))])),
        pack_text("".join(readings)),
        compress(frames.astype(np.uint8).tobytes()),
        compress(totals.tobytes()),
        pack_text(_as_text(lattice.symbols[is_rival])),
        compress(chances.tobytes()),
    )


class PackedLattices:
    def __init__(self, record: LatticeRecord) -> None:
        lines, readings, self._frames, self._totals, rivals, self._chances = decompress(
            *msgspec.structs.astuple(record)
        )
        self._bounds = running_sums(lines, 3)
        self._readings, self._rivals = text_of(readings), text_of(rivals)

    def lattice(self, line: int, text: str) -> Lattice:
        """`text` is the line's."""
        own, rivals, reading = starmap(slice, self._bounds[:, line : line + 2].tolist())
        frames, chances = self._frames[own], self._chances[rivals]
        symbols = code_points(self._rivals[rivals] + (self._readings[reading] or text))
        size = len(frames) + len(chances)
        arrays = (
            np.zeros(len(frames) + 1, np.int32),
            np.empty(size, np.uint32),
            np.empty(size, np.float32),
        )
        _unpack(frames, self._totals[own], chances, symbols, PROBABILITIES, *arrays)
        return Lattice(*arrays)


@jit
def _unpack(
    frames: bytes,
    totals: bytes,
    chances: bytes,
    spelled: NDArray[np.uint32],
    probability_of: NDArray[np.float32],
    starts: NDArray[np.int32],
    symbols: NDArray[np.uint32],
    probabilities: NDArray[np.float32],
) -> None:
    """`spelled` holds a line's rivals, and then its reading."""
    rival, letter = 0, len(chances) - 1
    for frame in range(len(frames)):
        first, kind = starts[frame], frames[frame] & ((1 << _KIND_BITS) - 1)
        starts[frame + 1] = first + 1 + (frames[frame] >> _KIND_BITS)
        letter += kind == _NEW
        symbols[first] = BLANK if kind == _BLANK else spelled[letter]
        best = probability_of[totals[frame]]
        for entry in range(first + 1, starts[frame + 1]):
            symbols[entry], probabilities[entry] = spelled[rival], probability_of[chances[rival]]
            best -= probabilities[entry]
            rival += 1
        # Rounding must not put the best symbol behind its first rival.
        if first + 1 < starts[frame + 1] and best < probabilities[first + 1]:
            best = probabilities[first + 1]
        probabilities[first] = best


def _as_text(symbols: NDArray[np.uint32]) -> str:
    return symbols.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
