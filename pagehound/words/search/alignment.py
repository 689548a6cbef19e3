"""Lining a clause up with the text round some tokens, across spaces and inside words."""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit, subroutine
from pagehound.words.search.query import Clause
from pagehound.words.search.segment_format import CERTAINTY_SHIFT, NIBBLE, NUMBER, SPACED
from pagehound.words.search.segment_view import Locations, View, page_of, place_of, view_of

_FIELDS = "place", "skip", "length", "cost", "tokens", "certainty", "spelling", "listed"
CANDIDATE = np.dtype([(name, np.int64) for name in _FIELDS])
"""`length` characters, from `skip` into the first of `tokens` at `place`; or if that is 0, the
whole word. `spelling` is a hash of those tokens, or 0 if it is not known. `listed` says that the
clause is in the word's reduced lexicon."""

SPOT = np.dtype([(name, np.int64) for name in ("segment", "term", "token", "penalty")])
"""A term of a segment, or one of its tokens. The less its penalty, the likelier is a hit there."""

EDIT, CUT, GAP = 16, 5, 2
"""The costs of a wrong character, of an end inside a token, and of a space that was not typed."""

_START_BITS = 16
_HASH_FACTOR = 1_000_003
_INSIDE, _BETWEEN_TOKENS, _BETWEEN_WORDS = range(3)


def characters_of(text: str) -> NDArray[np.int64]:
    """Each character's bytes in UTF-8, as one number."""
    return np.array([int.from_bytes(character.encode()) for character in text])


def align(clause: Clause, locations: Locations, anchors: NDArray[np.void]) -> NDArray[np.void]:
    """For each anchor, the cheapest stretch that touches its token, unless half of it is wrong."""
    size = len(clause.text)
    breaks = np.zeros(size + 1, np.bool_)
    breaks[clause.breaks] = True
    work = np.empty((3, 4 * size + 256), np.int64), np.empty(size + 1, np.int64)
    found = np.zeros(len(anchors), CANDIDATE)
    _align(characters_of(clause.text), breaks, clause.prefix, locations, anchors, *work, found)
    return found[(found["cost"] < EDIT * (size // 2 + 1)) & (found["length"] > 0)]


@subroutine
def _characters(view: View, token: int) -> int:
    term, count = view.tokens[token] & NUMBER, 0
    for at in range(view.bounds[term], view.bounds[term + 1] - 1):
        count += view.letters[at] & 0xC0 != 0x80
    return count


@jit
def _align(
    text: NDArray[np.int64],
    breaks: NDArray[np.bool_],
    prefix: bool,
    locations: Locations,
    anchors: NDArray[np.void],
    context: NDArray[np.int64],
    column: NDArray[np.int64],
    found: NDArray[np.void],
) -> None:
    """Rows of `context` hold each character round the anchor, what parts it from the one before,
    and its token. A cell of the edit table's `column` holds cost << 16 | start of the stretch.
    """
    size, edit, never = len(text), EDIT << _START_BITS, 1 << 40
    for a in range(len(anchors)):
        view, anchor = view_of(locations, anchors[a]["segment"]), anchors[a]["token"]
        tokens, letters, bounds, starts = view.tokens, view.letters, view.bounds, view.starts
        page, own = page_of(view, anchor), _characters(view, anchor)
        reach = size - own + 2 if own < size else 1
        token, before = anchor, 0
        while before < reach and token > starts[page]:
            longer = before + _characters(view, token - 1)
            if longer > 2 * reach + 16:
                break
            token, before = token - 1, longer
        width, parting = 0, _BETWEEN_TOKENS
        while token < starts[page + 1] and width < before + own + reach:
            if tokens[token] & SPACED:
                parting = _BETWEEN_WORDS
            term = tokens[token] & NUMBER
            for at in range(bounds[term], bounds[term + 1] - 1):
                if letters[at] & 0xC0 == 0x80:
                    context[0, width - 1] = context[0, width - 1] << 8 | letters[at]
                elif width == context.shape[1] - 1:
                    break
                else:
                    context[0, width], context[1, width] = letters[at], parting
                    context[2, width], width, parting = token, width + 1, _INSIDE
            if width == context.shape[1] - 1:
                break
            parting = _BETWEEN_TOKENS if parting == _INSIDE else parting
            token += 1
        context[1, width] = parting

        best, stop = never, 0
        for i in range(size + 1):
            column[i] = never
        for j in range(width):
            gap = GAP << _START_BITS if context[1, j] == _BETWEEN_WORDS else 0
            opening = never
            if j < before + own:
                opening = (CUT if context[1, j] == _INSIDE else 0) << _START_BITS | j
            diagonal, above = opening, never
            for i in range(1, size + 1):
                left = column[i] + (0 if breaks[i] else gap)
                if opening + i * edit < left:
                    left = opening + i * edit
                cell = diagonal + (0 if text[i - 1] == context[0, j] else edit)
                if left + edit < cell:
                    cell = left + edit
                if above + edit < cell:
                    cell = above + edit
                column[i], above, diagonal = cell, cell, left
            if context[1, j + 1] == _INSIDE and not prefix:
                above += CUT << _START_BITS
            if j >= before and above >> _START_BITS < best >> _START_BITS:
                best, stop = above, j + 1
        if stop == 0:
            continue  # There is only punctuation here.
        start = opened = best & ((1 << _START_BITS) - 1)
        while opened > 0 and context[1, opened] == _INSIDE:
            opened -= 1
        first, candidate = context[2, start], found[a]
        candidate["place"], candidate["skip"] = place_of(view, page, first), start - opened
        candidate["length"], candidate["cost"] = stop - start, best >> _START_BITS
        candidate["tokens"] = context[2, stop - 1] - first + 1
        candidate["certainty"] = tokens[first] >> CERTAINTY_SHIFT & NIBBLE
        while opened < stop or (opened < width and context[1, opened] == _INSIDE):
            candidate["spelling"] = candidate["spelling"] * _HASH_FACTOR + context[0, opened]
            opened += 1
