"""Matches that the index alone settles: in the best readings, or in the reduced lexicons.

All of them are found, however many. Each is one sortable key: order << 50 | row << 20 | position.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.page_terms import (
    CERTAINTY_SHIFT,
    MOST_CERTAIN,
    POSITION_BITS,
    SPACED,
    STARTS_WORD,
)
from pagehound.words.query import Clause
from pagehound.words.segment import RANK_BITS, Scope, Segment
from pagehound.words.term_index import letters_of

ORDER_SHIFT = 50
PLACE = (1 << ORDER_SHIFT) - 1
DOUBT_BITS = 4
"""An order is kind << 4 | doubt. For a reduced lexicon, the kind is the term's rank in it."""

WHOLE, REPUNCTUATED, PART, SPLIT = range(4)
"""Kinds: whole words as typed; whole words with other punctuation, or run together; a prefix, or
the part of a word between punctuation; with a space that was not typed, which may be chance."""


def rows_of(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return (keys & PLACE) >> POSITION_BITS


def reading_matches(clause: Clause, scope: Scope) -> NDArray[np.int64]:
    """The runs of tokens that spell the clause."""
    segment, text = scope.segment, clause.text
    terms, shifts = _anchors(clause, segment)
    keys = np.empty((segment.offsets[terms + 1] - segment.offsets[terms]).sum(), np.int64)
    breaks = np.zeros(len(text), np.bool_)
    breaks[clause.breaks] = True
    wanted = letters_of(text), breaks, len(clause.breaks), clause.prefix
    pages = segment.rows, segment.starts, scope.pages
    stream = segment.tokens, segment.marks, segment.terms.letters, segment.terms.bounds
    postings = terms, shifts, segment.offsets, segment.postings
    return keys[: _follow_runs(*wanted, *postings, *pages, *stream, keys)]


def lexicon_matches(clause: Clause, scope: Scope) -> NDArray[np.int64]:
    """The poster's retrieval. In a phrase, each word is in the lexicon of the next word along."""
    segment = scope.segment
    *earlier, last = map("".join, clause.words)
    first, ranks = _holders(last, segment, prefix=clause.prefix)
    for word in reversed(earlier):
        tokens, word_ranks = _holders(word, segment, prefix=False)
        following = _next_words(tokens, segment)
        _, mine, theirs = np.intersect1d(following, first, return_indices=True)
        first, ranks = tokens[mine], np.maximum(word_ranks[mine], ranks[theirs])
    kept = scope.pages[segment.pages_of(first)]
    first, ranks = first[kept], ranks[kept]
    doubts = MOST_CERTAIN - (segment.marks[first] >> CERTAINTY_SHIFT)
    return (ranks.astype(np.int64) << DOUBT_BITS | doubts) << ORDER_SHIFT | segment.places(first)


def _anchors(clause: Clause, segment: Segment) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Terms, and where each starts in the clause, such that every match has exactly one of them.

    They are the terms that cover one character: that for which they have the fewest postings.
    """
    text = clause.text
    starts, stops, terms = segment.terms.pieces(text).T
    if clause.prefix:
        shorter = terms[(starts == 0) & (stops < len(text))]
        terms = np.concatenate([shorter, segment.terms.containing(f"\n{text}")])
        return terms, np.zeros_like(terms)
    counts = segment.offsets[terms + 1] - segment.offsets[terms]
    steps = np.bincount(starts, counts, len(text) + 1) - np.bincount(stops, counts, len(text) + 1)
    rarest = steps[:-1].cumsum().argmin()
    covering = (starts <= rarest) & (rarest < stops)
    return terms[covering], starts[covering]


def _holders(
    text: str, segment: Segment, *, prefix: bool
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first tokens of the words with `text` in their reduced lexicon, and its rank there."""
    postings = segment.postings_of(segment.terms.containing(f"\n{text}" + "\n" * (not prefix)))
    postings = postings[postings.astype(np.uint8) != 0]
    if prefix:
        # Several terms of one lexicon may start alike. The best of them stands for the word.
        postings = np.sort(postings)
        postings = postings[np.diff(postings >> RANK_BITS, prepend=-1) != 0]
    return postings >> RANK_BITS, postings & ((1 << RANK_BITS) - 1)


def _next_words(tokens: NDArray[np.int32], segment: Segment) -> NDArray[np.int32]:
    """The first token of the next word with letters or digits, or -1 at the end of a page."""
    following, stops = tokens + 1, segment.starts[segment.pages_of(tokens) + 1]
    moving = np.arange(len(tokens))
    while len(moving := moving[following[moving] < stops[moving]]):
        terms = segment.tokens[following[moving]]
        empty = segment.terms.bounds[terms + 1] - segment.terms.bounds[terms] == 1
        moving = moving[empty | (segment.marks[following[moving]] & STARTS_WORD == 0)]
        following[moving] += 1
    following[following >= stops] = -1
    return following


@jit
def page_of(token: int, starts: NDArray[np.int32], page: int) -> int:
    """The page that holds a token, given one that is not beyond it."""
    step = 1
    while step:
        if page + step < len(starts) and starts[page + step] <= token:
            page += step
            step *= 2
        else:
            step //= 2
    return page


@jit
def _follow_runs(
    text: NDArray[np.int32],
    breaks: NDArray[np.bool_],
    typed_breaks: int,
    prefix: bool,
    terms: NDArray[np.int32],
    shifts: NDArray[np.int32],
    offsets: NDArray[np.int32],
    postings: NDArray[np.int32],
    rows: NDArray[np.int64],
    starts: NDArray[np.int32],
    allowed: NDArray[np.bool_],
    tokens: NDArray[np.int32],
    marks: NDArray[np.uint8],
    letters: NDArray[np.int32],
    bounds: NDArray[np.int32],
    keys: NDArray[np.int64],
) -> int:
    """From each anchor, step back to where the text would start, and read on from there."""
    count = 0
    for a in range(len(terms)):
        page, previous = np.int64(0), -1
        for p in range(offsets[terms[a]], offsets[terms[a] + 1]):
            anchor = postings[p] >> RANK_BITS
            if tokens[anchor] != terms[a] or anchor == previous:
                continue
            previous = anchor
            if anchor >= starts[page + 1]:
                page = page_of(anchor, starts, page)
            if not allowed[page]:
                continue
            first, done = anchor, np.int64(shifts[a])
            while done > 0 and first > starts[page]:
                first -= 1
                done -= bounds[tokens[first] + 1] - bounds[tokens[first]] - 1
            if done:
                continue
            token, kind, agreed, doubt, spaced = first, WHOLE, 0, 0, 0
            while done < len(text) and token < starts[page + 1]:
                at = bounds[tokens[token]] + 1
                size = bounds[tokens[token] + 1] - at
                same = size if token == anchor else 0
                while same < size and done + same < len(text):
                    if letters[at + same] != text[done + same]:
                        break
                    same += 1
                if same < size and done + same < len(text):
                    break
                spaced |= marks[token] & SPACED
                if size:
                    if done and breaks[done]:
                        agreed += 1
                    elif done and kind != SPLIT:
                        kind = SPLIT if spaced else REPUNCTUATED
                    if MOST_CERTAIN - (marks[token] >> CERTAINTY_SHIFT) > doubt:
                        doubt = MOST_CERTAIN - (marks[token] >> CERTAINTY_SHIFT)
                    spaced = 0
                done += size
                token += 1
            if done < len(text) or (done > len(text) and not prefix):
                continue
            ends_word = token == starts[page + 1] or marks[token] & SPACED != 0
            if kind < PART and not (done == len(text) and ends_word and marks[first] & SPACED):
                kind = PART
            elif kind == WHOLE and agreed < typed_breaks:
                kind = REPUNCTUATED
            place = rows[page] << POSITION_BITS | (first - starts[page])
            keys[count] = (kind << DOUBT_BITS | doubt) << ORDER_SHIFT | place
            count += 1
    return count
