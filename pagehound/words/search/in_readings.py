"""The runs of tokens that spell a clause in the best readings, found from the index alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit, subroutine
from pagehound.words.dictionary import Bytes, as_bytes
from pagehound.words.packing.terms import MOST_CERTAIN
from pagehound.words.ragged import Integers
from pagehound.words.search.corpus import Selection
from pagehound.words.search.keys import (
    DOUBT_BITS,
    ORDER_SHIFT,
    PART,
    REPUNCTUATED,
    SPLIT,
    WHOLE,
    Keys,
)
from pagehound.words.search.query import Clause
from pagehound.words.search.quota import EVERY_MATCH, Quota, Tally, gather, is_too_late, offer
from pagehound.words.search.row_filter import RowFilter, has_pages, skip_postings
from pagehound.words.search.segment_format import (
    BEFORE_SPACE,
    CERTAINTY_SHIFT,
    JOINED,
    NIBBLE,
    NUMBER,
    RIVAL,
    RUN_SHIFT,
    SPACED,
    TOKEN_SHIFT,
)
from pagehound.words.search.segment_view import (
    Locations,
    View,
    first_at_least,
    page_of,
    place_of,
    view_of,
)
from pagehound.words.search.term_table import compare, find_term, find_terms

_STRIDE, _BATCH = 32, 32
"""The postings whose hints are tested at a time, and those that are followed up at a time."""
_SHORTEST_LOOSE = 4
_EFFORT = (200, 16, 3)
"""What a posting costs to follow up, with a hint of no bytes, of one and of two."""


class _Typed(NamedTuple):
    """A clause in UTF-8, with its `breaks` and `firm` offsets as masks over the bytes."""

    text: Bytes
    breaks: NDArray[np.bool_]
    firm: NDArray[np.bool_]
    typed_breaks: int
    decimal_points: int
    prefix: bool
    loose: bool
    """Whether a run that ends inside a token is a candidate, as `05:27PM` is for `0527`."""
    batch: NDArray[np.int64]
    """(2, `_BATCH`): room for some postings' numbers, and their tokens."""


def reading_matches(clause: Clause, selection: Selection, quota: Quota = EVERY_MATCH) -> Keys:
    """Every match, or if the quota is filled, at least those that fill it."""
    text, corpus = as_bytes(clause.text), selection.corpus
    offsets = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text))
    breaks, firm = np.zeros((2, len(text) + 1), np.bool_)
    breaks[offsets[[0, *clause.breaks, -1]]] = firm[offsets[clause.firm]] = True
    points = len(set(clause.firm) & set(clause.breaks))
    loose = clause.open_ended and len(clause.text) >= _SHORTEST_LOOSE
    batch = np.empty((2, _BATCH), np.int64)
    typed = _Typed(text, breaks, firm, len(clause.breaks), points, clause.prefix, loose, batch)
    efforts = np.zeros(len(text), np.int64)
    if corpus.scopes and not clause.prefix:
        _add_efforts(corpus.locations, corpus.sample, text, efforts)
    pivot = int(efforts.argmin())
    return gather(
        quota, lambda tally: _search(corpus.locations, selection.filter, typed, pivot, tally)
    )


@jit
def _add_efforts(
    locations: Locations, segment: int, text: Bytes, efforts: NDArray[np.int64]
) -> None:
    """For each byte, the cost of following up all the terms that could cover it."""
    view = view_of(locations, segment)
    for start in range(len(text)):
        for stop in range(start + 1, min(len(text), start + view.longest[0]) + 1):
            term = find_term(view, text, start, stop)
            if term >= 0:
                postings = view.offsets[term + 1] - view.offsets[term]
                for at in range(start, stop):
                    efforts[at] += postings * _EFFORT[min(len(text) - stop, 2)]


@jit
def _search(
    locations: Locations, wanted: RowFilter, typed: _Typed, pivot: int, tally: Tally
) -> None:
    """Every match has exactly one token that covers the byte `pivot`, which is 0 for a prefix."""
    size = len(typed.text)
    for segment in range(len(locations)):
        view = view_of(locations, segment)
        if is_too_late(tally, 0, view.rows[0]):
            break
        if not has_pages(view, wanted):
            continue
        for start in range(pivot + 1):
            for stop in range(min(size, start + view.longest[0]), pivot, -1):
                term = find_term(view, typed.text, start, stop)
                if term >= 0:
                    _follow_term(view, wanted, typed, term, start, tally)
        if typed.prefix and not is_too_late(tally, PART << DOUBT_BITS, view.rows[0]):
            first, last = find_terms(view, typed.text, 0, size, typed.prefix)
            for term in range(first, last):
                if view.bounds[term + 1] - view.bounds[term] - 1 > size:
                    _follow_term(view, wanted, typed, term, 0, tally)


@subroutine
def _follow_term(
    view: View, wanted: RowFilter, typed: _Typed, term: int, start: int, tally: Tally
) -> None:
    """Offer the matches in which a term stands at `start` of the text.

    A run of postings comes by row, so it is dropped at the first row on which even its best order
    would be too late.
    """
    text, breaks, batch = typed.text, typed.breaks, typed.batch
    stop = start + view.bounds[term + 1] - view.bounds[term] - 1
    hint = mask = 0
    for following in range(stop, stop + 2):
        hint, mask = hint << 4, mask << 4
        if following < len(text):
            hint, mask = hint | text[following] & NIBBLE, mask | NIBBLE
    at, end = view.offsets[term] + 0, view.offsets[term + 1] + 0
    for run in range(JOINED, RIVAL):
        if stop > len(text) or (stop == len(text) and run == JOINED):
            kind = PART
        elif run == BEFORE_SPACE and not breaks[stop]:
            kind = SPLIT
        else:
            kind = WHOLE if breaks[start] and breaks[stop] else REPUNCTUATED
        order, next_run = kind << DOUBT_BITS, (run + 1) << RUN_SHIFT
        if is_too_late(tally, order, view.rows[0]):
            continue
        at = first_at_least(view.postings, at, end, run << RUN_SHIFT)
        in_time = True
        while in_time and at < end and view.postings[at] < next_run:
            count = 0
            while count < (1 if wanted.narrow else _BATCH):
                at = _next_hinted(view.postings, at, end, next_run, mask, hint)
                if at == end or view.postings[at] >= next_run:
                    break
                batch[0, count], count, at = at, count + 1, at + 1
            # Read in a loop of their own, the tokens come from memory side by side and not in turn.
            for n in range(count):
                batch[1, n] = view.tokens[view.postings[batch[0, n]] >> TOKEN_SHIFT & NUMBER]
            for n in range(count):
                token = view.postings[batch[0, n]] >> TOKEN_SHIFT & NUMBER
                first = _first_token(view, text, token, start, stop)
                if first < 0 and not wanted.narrow:
                    continue
                page = page_of(view, token)
                if is_too_late(tally, order, view.rows[page]):
                    in_time = False
                    break
                ahead = skip_postings(view, wanted, batch[0, n], end)
                if ahead == batch[0, n] and first >= view.starts[page]:
                    key = _key(view, typed, page, first)
                    if key >= 0:
                        offer(tally, key)
                at = max(at, ahead)


@subroutine
def _next_hinted(postings: Integers, at: int, end: int, next_run: int, mask: int, hint: int) -> int:
    """The first posting from `at` on that has a hint, or else the end of the run."""
    while mask and at + _STRIDE <= end and postings[at + _STRIDE - 1] < next_run:
        # A loop without a branch is compiled to vector instructions.
        found = False
        for ahead in range(_STRIDE):
            found |= np.int32((postings[at + ahead] ^ hint) & mask) == 0
        if found:
            break
        at += _STRIDE
    while at < end and postings[at] < next_run and postings[at] & mask != hint:
        at += 1
    return at


@subroutine
def _first_token(view: View, text: Bytes, anchor: int, start: int, stop: int) -> int:
    """If the tokens round one that is `text[start:stop]` spell the rest, their first; else -1.

    The ends of pages are not heeded, and the last token may go on past the text.
    """
    first = last = anchor
    while start > 0 or stop < len(text):
        backwards = start > 0
        first, last = first - backwards, last + (not backwards)
        if first < 0 or last == view.starts[view.page_count]:
            return -1
        term = view.tokens[first if backwards else last] & NUMBER
        size = view.bounds[term + 1] - view.bounds[term] - 1
        start, stop = (start - size, stop) if backwards else (start, stop + size)
        offset = start if backwards else stop - size
        if offset < 0 or compare(view, term, text, offset, min(offset + size, len(text))):
            return -1
    return first


@subroutine
def _key(view: View, typed: _Typed, page: int, first: int) -> int:
    """Of the tokens that spell the text from `first` on; -1 if they do not end as it must."""
    text, breaks, firm, typed_breaks, moved, prefix, loose, _ = typed
    tokens, bounds, end = view.tokens, view.bounds, view.starts[page + 1]
    token, kind, done, agreed, doubt, spaced = first, WHOLE, 0, 0, 0, 0
    while done < len(text) and token < end:
        term = tokens[token] & NUMBER
        size = bounds[term + 1] - bounds[term] - 1
        spaced |= tokens[token] & SPACED
        if size:
            if done and breaks[done]:
                agreed += 1
                moved -= firm[done]
            elif done and kind != SPLIT:
                kind = SPLIT if spaced or firm[done] else REPUNCTUATED
            doubt = max(doubt, MOST_CERTAIN - (tokens[token] >> CERTAINTY_SHIFT & NIBBLE))
            spaced = 0
        done += size
        token += 1
    cut = done > len(text) and not prefix
    if done < len(text) or (cut and (kind == SPLIT or not loose)):
        return -1
    ends_word = token == end or tokens[token] & SPACED != 0
    if moved or cut:
        kind = SPLIT
    if kind < PART and not (done == len(text) and ends_word and tokens[first] & SPACED):
        kind = PART
    elif kind == WHOLE and agreed < typed_breaks:
        kind = REPUNCTUATED
    return (kind << DOUBT_BITS | doubt) << ORDER_SHIFT | place_of(view, page, first)
