"""Lists of a segment's terms by their runs of three characters, to find those like a text.

A term's two ends count as characters, so it has as many trigrams as characters. Trigrams share
lists by their hash. A list ascends by term. An entry is length << 26 | certainty << 22 | term, so
that most terms are ruled out without another look.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.words.code_points import BOUNDARY, code_points
from pagehound.words.dictionary import Dictionary
from pagehound.words.ragged import Integers, group, select
from pagehound.words.search.segment_format import NUMBER_BITS

LENGTH_SHIFT, LONGEST = NUMBER_BITS + 4, 63
"""Longer terms are entered as `LONGEST`."""

_MOST_LIST_BITS = 16
_FACTOR = np.uint32(0x9E3779B1)


def list_by_trigram(
    terms: Dictionary, listed: Integers, certainties: Integers
) -> tuple[Integers, Integers]:
    """The lists of some terms, each with the least certainty that any of its tokens has.

    They are offsets and entries, and the number of lists is a power of two.
    """
    points = code_points(BOUNDARY + select(listed, terms.bounds, terms.letters).tobytes().decode())
    ends = points == ord(BOUNDARY)
    lengths = (np.diff(np.flatnonzero(ends)) - 1).astype(np.int32)
    entries = lengths.clip(max=LONGEST) << LENGTH_SHIFT | certainties << NUMBER_BITS | listed
    count = 1 << min((len(points) // 4).bit_length(), _MOST_LIST_BITS)
    return group(_hashes(points)[~ends[1:-1]] & (count - 1), entries.repeat(lengths), count)


def trigrams_of(text: str) -> Integers:
    """A hash for each character. Its low bits are the number of a list."""
    return _hashes(code_points(BOUNDARY + text + BOUNDARY))


def _hashes(points: NDArray[np.uint32]) -> Integers:
    mixed = ((points[:-2] * _FACTOR ^ points[1:-1]) * _FACTOR ^ points[2:]) * _FACTOR
    return np.asarray(mixed >> (32 - _MOST_LIST_BITS), np.int32)
