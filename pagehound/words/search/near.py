"""Places that nearly spell a clause, or hold it inside a word: the candidates for rescoring.

Terms are chosen by their bigrams, and the clause is aligned with the text round a bounded number
of their postings. The work does not grow with the number of places that hold a term.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.dictionary import Bytes, as_bytes
from pagehound.words.packing.terms import CERTAINTY_SHIFT, SPACED
from pagehound.words.ragged import Integers, select
from pagehound.words.search.query import Clause
from pagehound.words.search.segment import MARKS, TERM_SHIFT, TOKEN_SHIFT, Scope, Stream, page_of

_FIELDS = "place", "skip", "length", "cost", "tokens", "certainty", "listed"
CANDIDATE = np.dtype([(name, np.int64) for name in _FIELDS])
"""`length` characters, from `skip` into the first of `tokens` at `place`; or if that is 0, the
whole word. `listed` says that the clause is in the word's reduced lexicon."""

EDIT, CUT, GAP = 16, 5, 2
"""The costs of a wrong character, of an end inside a token, and of a space that was not typed."""

_SHORTEST = 3
"""Nearly everything is one edit from a shorter clause."""
_CELLS = 200_000
"""Of alignment tables, for one clause over all segments."""
_LEAST_PLACES = 25
_START_BITS = 16
_INSIDE, _BETWEEN_TOKENS, _BETWEEN_WORDS = range(3)


def near_candidates(clause: Clause, scopes: Sequence[Scope]) -> NDArray[np.void]:
    length = len(clause.text)
    if length < 2 or clause.letters < _SHORTEST:
        return np.empty(0, CANDIDATE)
    places = _CELLS // (3 * length * max(length, 8))
    sizes = [np.diff(scope.segment.starts)[scope.pages].sum() for scope in scopes]
    found = [
        _in_segment(clause, scope, size, int(places * size / sum(sizes)) + _LEAST_PLACES)
        for scope, size in zip(scopes, sizes, strict=True)
        if size
    ]
    return np.vstack([np.empty((0, len(_FIELDS)), np.int64), *found]).view(CANDIDATE)[:, 0]


def _in_segment(clause: Clause, scope: Scope, size: int, limit: int) -> NDArray[np.int64]:
    segment, text = scope.segment, clause.text
    among = None
    if size * 8 < len(segment.tokens):
        # Under a narrow filter the nearest terms are mostly on other pages.
        among = np.zeros(len(segment.terms), np.bool_)
        tokens = select(np.flatnonzero(scope.pages), segment.starts, segment.tokens)
        among[tokens >> TERM_SHIFT] = True
    inside, alike = segment.bigrams.near(text, limit, among)
    if clause.letters > len(text):
        # A token of one character shares few bigrams, so start from those that the clause has.
        stretches = segment.terms.stretches(spelled := as_bytes(text), len(spelled))
        own = np.unique(stretches[stretches[:, 4] == 1, 2])
        own = own[np.argsort(segment.offsets[own + 1] - segment.offsets[own], kind="stable")]
        alike = np.concatenate([own, alike[~np.isin(alike, own)]])

    breaks = np.zeros(len(text) + 1, np.bool_)
    breaks[clause.breaks] = True
    wanted = np.array([int.from_bytes(c.encode()) for c in text]), breaks, clause.prefix
    work = np.empty((3, 4 * len(text) + 256), np.int64), np.empty(len(text) + 1, np.int64)
    anchors = np.empty((2 * limit, 2), np.int64)
    postings = segment.offsets, segment.postings, segment.stream, scope.pages
    count = _pick_anchors(inside, *postings, anchors[:limit])
    count += _pick_anchors(alike, *postings, anchors[count : count + limit])
    spans = np.empty((count, 5), np.int32)
    _align(*wanted, anchors[:count], segment.stream, *work, spans)

    spans = spans[(spans[:, 3] < EDIT * (len(text) // 2 + 1)) & (spans[:, 2] > 0)]
    first = spans[:, 0]
    certainties = (segment.tokens[first] & MARKS) >> CERTAINTY_SHIFT
    return np.column_stack([segment.places(first), spans[:, 1:], certainties, 0 * first])


@jit
def _pick_anchors(
    terms: Integers,
    offsets: Integers,
    postings: Integers,
    stream: Stream,
    allowed: NDArray[np.bool_],
    anchors: NDArray[np.int64],
) -> int:
    """Fill `anchors` with token and page. No term may take more than its share."""
    _, _, _, starts, signposts = stream
    count = 0
    share = len(anchors) // 8 + 1
    for t in range(len(terms)):
        enough = count + share
        for p in range(offsets[terms[t]], offsets[terms[t] + 1]):
            if count == enough or count == len(anchors):
                break
            token = postings[p] >> TOKEN_SHIFT
            page = page_of(token, starts, signposts)
            if allowed[page]:
                anchors[count, 0], anchors[count, 1] = token, page
                count += 1
    return count


@jit
def _characters(token: int, letters: Bytes, bounds: Integers) -> int:
    count = 0
    for at in range(bounds[token >> TERM_SHIFT], bounds[(token >> TERM_SHIFT) + 1] - 1):
        count += letters[at] & 0xC0 != 0x80
    return count


@jit
def _align(
    text: NDArray[np.int64],
    breaks: NDArray[np.bool_],
    prefix: bool,
    anchors: NDArray[np.int64],
    stream: Stream,
    context: NDArray[np.int64],
    column: NDArray[np.int64],
    spans: Integers,
) -> None:
    """For each anchor, the cheapest stretch that touches it: token, skip, length, cost, tokens.

    A character is its bytes in UTF-8, as one number. Rows of `context` hold each one round the
    anchor, what parts it from the one before, and its token. A cell of the edit table's `column`
    holds cost << 16 | start of the stretch.
    """
    tokens, letters, bounds, starts, _ = stream
    size, edit, never = len(text), EDIT << _START_BITS, 1 << 40
    for a in range(len(anchors)):
        anchor, page = anchors[a, 0], anchors[a, 1]
        own = _characters(tokens[anchor], letters, bounds)
        reach = size - own + 2 if own < size else 1
        token, before = anchor, 0
        while before < reach and token > starts[page]:
            longer = before + _characters(tokens[token - 1], letters, bounds)
            if longer > 2 * reach + 16:
                break
            token, before = token - 1, longer
        width, parting = 0, _BETWEEN_TOKENS
        while token < starts[page + 1] and width < before + own + reach:
            if tokens[token] & SPACED:
                parting = _BETWEEN_WORDS
            term = tokens[token] >> TERM_SHIFT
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
        start = opened = best & ((1 << _START_BITS) - 1)
        while opened > 0 and context[1, opened] == _INSIDE:
            opened -= 1
        spans[a, 0], spans[a, 1] = context[2, start], start - opened
        spans[a, 2], spans[a, 3] = stop - start, best >> _START_BITS
        spans[a, 4] = context[2, stop - 1] - context[2, start] + 1
