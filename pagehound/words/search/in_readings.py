"""The runs of tokens that spell a clause in the best readings, found from the index alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.dictionary import Bytes, as_bytes
from pagehound.words.packing.terms import CERTAINTY_SHIFT, MOST_CERTAIN, POSITION_BITS, SPACED
from pagehound.words.ragged import Integers
from pagehound.words.search.keys import (
    DOUBT_BITS,
    NO_KEY,
    ORDER_SHIFT,
    PART,
    REPUNCTUATED,
    SPLIT,
    WHOLE,
    Keys,
)
from pagehound.words.search.query import Clause
from pagehound.words.search.segment import (
    MARKS,
    NEXT_LETTER,
    TERM_SHIFT,
    TOKEN_SHIFT,
    Scope,
    Segment,
    Stream,
    page_of,
)


class Quota(NamedTuple):
    """The search may stop when it has the least `size` keys between two others."""

    size: int = 1
    after: int = NO_KEY
    before: int = NO_KEY


EVERY_MATCH = Quota()


def reading_matches(clause: Clause, scopes: Sequence[Scope], quota: Quota = EVERY_MATCH) -> Keys:
    """Every match, or if the quota is filled, at least those that fill it."""
    text = as_bytes(clause.text)
    # Clauses count characters, and the dictionary bytes.
    offsets = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text))
    breaks, firm = np.zeros((2, len(text) + 1), np.bool_)
    breaks[offsets[[0, *clause.breaks, -1]]] = firm[offsets[clause.firm]] = True
    points = len(set(clause.firm) & set(clause.breaks))
    leaders: Keys = np.full(quota.size, NO_KEY)
    wanted = text, breaks, firm, len(clause.breaks), points, clause.prefix
    found = [np.empty(0, np.int64)]
    for segment, pages in scopes:
        anchors = _anchors(text, segment, prefix=clause.prefix)
        most = (segment.offsets[anchors[:, 2]] - segment.offsets[anchors[:, 1]]).sum()
        keys = np.empty(most, np.int64)
        index = anchors, segment.offsets, segment.postings, segment.rows, pages, segment.stream
        count = _follow_runs(*wanted, quota.after, quota.before, leaders, *index, keys)
        found.append(keys[:count])
    return np.concatenate(found)


def _anchors(text: Bytes, segment: Segment, *, prefix: bool) -> Integers:
    """(n, 3): an offset in the text and a range of terms. Every match has exactly one of them.

    They are the terms that cover one byte: that for which they cost least to follow up.
    """
    stretches = segment.terms.stretches(text, 1 if prefix else len(text))
    starts, stops, first, last, whole = stretches.T
    last[:] = np.where(prefix & (stops == len(text)), last, first + whole)
    if not prefix:
        # The byte after a token rules out nine in ten of its postings.
        costs = (segment.offsets[last] - segment.offsets[first]) * np.where(
            stops < len(text), 1, 10
        )
        steps = np.bincount(starts, costs, len(text) + 1) - np.bincount(stops, costs, len(text) + 1)
        cheapest = steps[:-1].cumsum().argmin()
        stretches = stretches[(starts <= cheapest) & (cheapest < stops)]
    return stretches.take([0, 2, 3], axis=1)


@jit
def _follow_runs(
    text: Bytes,
    breaks: NDArray[np.bool_],
    firm: NDArray[np.bool_],
    typed_breaks: int,
    decimal_points: int,
    prefix: bool,
    after: int,
    before: int,
    leaders: Keys,
    anchors: Integers,
    offsets: Integers,
    postings: Integers,
    rows: NDArray[np.int64],
    allowed: NDArray[np.bool_],
    stream: Stream,
    keys: Keys,
) -> int:
    """From each anchor, step back to where the text would start, and read on from there.

    `leaders` are the least keys so far between `after` and `before`. Postings come by row, so a
    term is dropped at the first row on which even its best order could not join them.
    """
    tokens, letters, bounds, starts, signposts = stream
    count = 0
    for a in range(len(anchors)):
        start = anchors[a, 0]
        for term in range(anchors[a, 1], anchors[a, 2]):
            stop = start + bounds[term + 1] - bounds[term] - 1
            best = PART
            if stop <= len(text):
                best = WHOLE if breaks[start] and breaks[stop] else REPUNCTUATED
            best_key = best << DOUBT_BITS << ORDER_SHIFT
            letter, mask = (text[stop], NEXT_LETTER) if stop < len(text) else (text[0], 0)
            resume = 0
            for p in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
                anchor = postings[p] >> TOKEN_SHIFT
                if anchor < resume or (postings[p] ^ letter) & mask:
                    continue
                page = page_of(anchor, starts, signposts)
                if best_key | rows[page] << POSITION_BITS > leaders[len(leaders) - 1]:
                    break
                # Pass over a few pages that do not count. All of them would be slow for rare terms.
                ahead = page
                while ahead < len(allowed) and ahead < page + 64 and not allowed[ahead]:
                    ahead += 1
                resume = starts[ahead] if ahead > page else anchor + 1
                if ahead > page or tokens[anchor] >> TERM_SHIFT != term:
                    continue
                first, done = anchor, int(start)
                while done > 0 and first > starts[page]:
                    first -= 1
                    own = tokens[first] >> TERM_SHIFT
                    done -= bounds[own + 1] - bounds[own] - 1
                if done:
                    continue
                token, kind, agreed, moved, doubt, spaced = first, WHOLE, 0, decimal_points, 0, 0
                while done < len(text) and token < starts[page + 1]:
                    own, marks = tokens[token] >> TERM_SHIFT, tokens[token] & MARKS
                    size = bounds[own + 1] - bounds[own] - 1
                    same = size if token == anchor else 0
                    while same < size and done + same < len(text):
                        if letters[bounds[own] + same] != text[done + same]:
                            break
                        same += 1
                    if same < size and done + same < len(text):
                        break
                    spaced |= marks & SPACED
                    if size:
                        if done and breaks[done]:
                            agreed += 1
                            moved -= firm[done]
                        elif done and kind != SPLIT:
                            kind = SPLIT if spaced or firm[done] else REPUNCTUATED
                        if MOST_CERTAIN - (marks >> CERTAINTY_SHIFT) > doubt:
                            doubt = MOST_CERTAIN - (marks >> CERTAINTY_SHIFT)
                        spaced = 0
                    done += size
                    token += 1
                if done < len(text) or (done > len(text) and not prefix):
                    continue
                ends_word = token == starts[page + 1] or tokens[token] & SPACED != 0
                if moved:
                    kind = SPLIT
                if kind < PART and not (done == len(text) and ends_word and tokens[first] & SPACED):
                    kind = PART
                elif kind == WHOLE and agreed < typed_breaks:
                    kind = REPUNCTUATED
                place = rows[page] << POSITION_BITS | (first - starts[page])
                key = keys[count] = (kind << DOUBT_BITS | doubt) << ORDER_SHIFT | place
                count += 1
                at = len(leaders) - 1
                if after < key < before and key < leaders[at]:
                    while at and leaders[at - 1] > key:
                        leaders[at] = leaders[at - 1]
                        at -= 1
                    leaders[at] = key
    return count
