"""A match as one sortable integer: order << 50 | row << 20 | the token's position on its page."""

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.terms import POSITION_BITS, RANKS

Keys = NDArray[np.int64]

ORDER_SHIFT = 50
PLACE = (1 << ORDER_SHIFT) - 1
DOUBT_BITS = 4
"""An order is kind << 4 | doubt. For a reduced lexicon, the kind is the term's rank in it."""
ORDERS = (len(RANKS) + 1) << DOUBT_BITS
NO_KEY = (1 << 63) - 1

WHOLE, REPUNCTUATED, PART, SPLIT = range(4)
"""Kinds: whole words as typed; whole words with other punctuation, or run together; a prefix, or
the part of a word between punctuation; with a space that was not typed, a decimal point elsewhere,
or an end inside a token, which only the lattice can judge."""


def rows_of(keys: Keys) -> Keys:
    return (keys & PLACE) >> POSITION_BITS


def among(values: Keys, ascending: Keys) -> NDArray[np.bool_]:
    """As `np.isin`, but without sorting or a table as long as the values' range."""
    if not len(ascending):
        return np.zeros(len(values), np.bool_)
    return np.asarray(ascending.take(ascending.searchsorted(values), mode="clip") == values)
