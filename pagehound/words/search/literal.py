"""Matches that the index alone settles: in the best readings, or in the reduced lexicons.

All of them are found, however many. Each is one sortable key: order << 50 | row << 20 | position.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.packing.terms import (
    CERTAINTY_SHIFT,
    MOST_CERTAIN,
    POSITION_BITS,
    SPACED,
    STARTS_WORD,
)
from pagehound.words.search.query import Clause
from pagehound.words.search.segment import (
    NEXT_LETTER,
    RANK,
    RANK_SHIFT,
    TOKEN_SHIFT,
    Scope,
    Segment,
    Stream,
)
from pagehound.words.search.term_index import Integers, Letters

ORDER_SHIFT = 50
PLACE = (1 << ORDER_SHIFT) - 1
DOUBT_BITS = 4
"""An order is kind << 4 | doubt. For a reduced lexicon, the kind is the term's rank in it."""

WHOLE, REPUNCTUATED, PART, SPLIT = range(4)
"""Kinds: whole words as typed; whole words with other punctuation, or run together; a prefix, or
the part of a word between punctuation; with a space that was not typed, which may be chance."""


def rows_of(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return (keys & PLACE) >> POSITION_BITS


def reading_matches(
    clause: Clause, scope: Scope, after: int = -1, enough: int = PLACE
) -> NDArray[np.int64]:
    """The runs of tokens that spell the clause: at least the first `enough` past `after`."""
    segment, text = scope.segment, clause.text
    anchors = _anchors(clause, segment)
    terms = anchors[:, 2]
    keys = np.empty((segment.offsets[terms + 1] - segment.offsets[terms]).sum(), np.int64)
    breaks = np.zeros(len(text) + 1, np.bool_)
    breaks[[0, *clause.breaks, -1]] = True
    wanted = segment.terms.spell(text), breaks, len(clause.breaks), clause.prefix, after, enough
    pages = segment.rows, segment.starts, scope.pages
    postings = anchors, segment.offsets, segment.postings
    return keys[: _follow_runs(*wanted, *postings, *pages, segment.stream, keys)]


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
    if not len(first):
        return np.empty(0, np.int64)
    kept = scope.pages[segment.pages_of(first)]
    first, ranks = first[kept], ranks[kept]
    doubts = MOST_CERTAIN - (segment.marks[first] >> CERTAINTY_SHIFT)
    orders: NDArray[np.int64] = ranks.astype(np.int64) << DOUBT_BITS | doubts
    return orders << ORDER_SHIFT | segment.places(first)


def _anchors(clause: Clause, segment: Segment) -> Integers:
    """(n, 3): `start, stop, term` in the clause, such that every match has exactly one of them.

    They are the terms that cover one character: that for which they cost least to follow up.
    """
    length, pieces = len(clause.text), segment.terms.pieces(clause.text)
    starts, stops, terms = pieces.T
    if clause.prefix:
        terms = segment.terms.starting(clause.text, alternatives=False)
        sizes = segment.terms.bounds[terms + 1] - segment.terms.bounds[terms] - 1
        longer = np.column_stack([np.zeros_like(terms), sizes, terms])
        return np.vstack([pieces[(starts == 0) & (stops < length)], longer])
    costs = (segment.offsets[terms + 1] - segment.offsets[terms]) / np.where(stops < length, 10, 1)
    steps = np.bincount(starts, costs, length + 1) - np.bincount(stops, costs, length + 1)
    cheapest = steps[:-1].cumsum().argmin()
    return np.asarray(pieces[(starts <= cheapest) & (cheapest < stops)])


def _holders(text: str, segment: Segment, *, prefix: bool) -> tuple[Integers, Integers]:
    """The first tokens of the words with `text` in their reduced lexicon, and its rank there."""
    terms = segment.terms.starting(text, alternatives=True) if prefix else segment.terms.equal(text)
    postings = segment.postings_of(terms)
    postings = postings[postings >> RANK_SHIFT & RANK != 0]
    if prefix:
        # Several terms of one lexicon may start alike. The best of them stands for the word.
        postings = np.sort(postings)
        postings = postings[np.diff(postings >> TOKEN_SHIFT, prepend=-1) != 0]
    return postings >> TOKEN_SHIFT, postings >> RANK_SHIFT & RANK


def _next_words(tokens: Integers, segment: Segment) -> Integers:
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
def page_of(token: int, starts: Integers, page: int) -> int:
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
    text: Letters,
    breaks: NDArray[np.bool_],
    typed_breaks: int,
    prefix: bool,
    after: int,
    enough: int,
    anchors: Integers,
    offsets: Integers,
    postings: Integers,
    rows: NDArray[np.int64],
    starts: Integers,
    allowed: NDArray[np.bool_],
    stream: Stream,
    keys: NDArray[np.int64],
) -> int:
    """From each anchor, step back to where the text would start, and read on from there.

    Postings come by row, so once a term has given `enough` of the best order that it could give,
    the rest of them would only follow.
    """
    tokens, marks, letters, bounds = stream
    count = 0
    for a in range(len(anchors)):
        start, stop, term = anchors[a, 0], anchors[a, 1], anchors[a, 2]
        best = (
            PART if stop > len(text) else WHOLE if breaks[start] and breaks[stop] else REPUNCTUATED
        )
        page, previous, unbeaten = 0, -1, 0
        for p in range(offsets[term], offsets[term + 1]):
            if stop < len(text) and (postings[p] ^ text[stop]) & NEXT_LETTER:
                continue
            anchor = postings[p] >> TOKEN_SHIFT
            if anchor >= starts[page + 1]:
                page = page_of(anchor, starts, int(page))
            if not allowed[page] or tokens[anchor] != term or anchor == previous:
                continue
            first, done, previous = anchor, int(start), anchor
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
            unbeaten += kind == best and doubt == 0 and keys[count] > after
            count += 1
            if unbeaten == enough:
                break
    return count
