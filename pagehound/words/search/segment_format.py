"""The arrays of a segment, and what their bits mean. A change here needs a new `SIGNATURE`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.dictionary import Bytes
from pagehound.words.ragged import Integers

SIGNATURE = b"PHSEG001"

NUMBER_BITS = 22
NUMBER = (1 << NUMBER_BITS) - 1
"""Enough for the number of a term or of a token."""

FLAG_SHIFT, RANK_SHIFT, CERTAINTY_SHIFT = 21, 24, 28
STARTS_WORD, SPACED, NIBBLE = 1 << 22, 1 << 23, 15
"""A token is certainty << 28 | its term's rank in the word's reduced lexicon << 24 | flags | term.
The flags are those of `PageTerms.marks`, shifted."""

RUN_SHIFT, TOKEN_SHIFT = 30, 8
JOINED, BEFORE_SPACE, RIVAL = -1, 0, 1
"""A posting is run << 30 | token << 8 | a hint, and a term's postings ascend, so in three runs.

In the first two the term is the token's own, and a space follows it or not. The hint is then the
low four bits of each of the next two bytes of text, which rule out most runs of tokens without a
visit to the text. A rival is only in the word's reduced lexicon, and its hint is its rank there.
"""

SIGNPOST_BITS = 6


class SegmentArrays(NamedTuple):
    """Tokens are numbered through the pages, which come by row. Terms are numbered in order."""

    rows: NDArray[np.int64]
    starts: Integers
    """The first token of each page, and then the number of tokens."""
    signposts: Integers
    """The page of every 64th token."""
    tokens: Integers
    offsets: Integers
    """The first posting of each term, and then the number of postings."""
    postings: Integers
    letters: Bytes
    bounds: Integers
    """With `letters`, the terms: see `Dictionary`."""
    slots: Integers
    """A hash table of the terms: see `term_table`."""
    trigram_offsets: Integers
    trigram_terms: Integers
    """Lists of terms: see `trigrams`."""
    longest: Integers
    """One number: the bytes of the longest term."""
    alphabet: Bytes
    """Each character of the terms once, in UTF-8."""


TYPES = ("<i8", "<i4", "<i4", "<i4", "<i4", "<i4", "u1", "<i4", "<i4", "<i4", "<i4", "<i4", "u1")
