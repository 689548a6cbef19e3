"""The poster's retrieval: every word that has a clause in its reduced lexicon."""

from collections.abc import Sequence

import numpy as np

from pagehound.words.packing.terms import CERTAINTY_SHIFT, MOST_CERTAIN, STARTS_WORD
from pagehound.words.ragged import Integers
from pagehound.words.search.keys import DOUBT_BITS, ORDER_SHIFT, Keys
from pagehound.words.search.query import Clause
from pagehound.words.search.segment import (
    MARKS,
    RANK,
    RANK_SHIFT,
    TERM_SHIFT,
    TOKEN_SHIFT,
    Scope,
    Segment,
)


def lexicon_matches(clause: Clause, scopes: Sequence[Scope]) -> Keys:
    """In a phrase, each word is in the lexicon of the next word along. The worst rank counts."""
    found = [np.empty(0, np.int64)]
    for segment, pages in scopes:
        tokens, ranks = _phrases(clause, segment)
        if len(tokens):
            doubts = MOST_CERTAIN - ((segment.tokens[tokens] & MARKS) >> CERTAINTY_SHIFT)
            keys = (ranks.astype(np.int64) << DOUBT_BITS | doubts) << ORDER_SHIFT
            found.append((keys | segment.places(tokens))[pages[segment.pages_of(tokens)]])
    return np.concatenate(found)


def _phrases(clause: Clause, segment: Segment) -> tuple[Integers, Integers]:
    """The first token and the rank of each match, worked outwards from the rarest word."""
    *earlier, last = map("".join, clause.words)
    lists = [*map(segment.postings_of, earlier), segment.postings_of(last, prefix=clause.prefix)]
    if clause.prefix:
        # Several terms of one lexicon may start alike. The best of them stands for the word.
        ranked = np.sort(lists[-1][_ranks(lists[-1]) != 0])
        lists[-1] = ranked[np.diff(ranked >> TOKEN_SHIFT, prepend=-1) != 0]
    rarest = min(range(len(lists)), key=lambda word: len(lists[word]))
    postings = lists[rarest][_ranks(lists[rarest]) != 0]
    first = final = postings >> TOKEN_SHIFT
    ranks = _ranks(postings)
    for word in [*range(rarest + 1, len(lists)), *reversed(range(rarest))]:
        if not len(first):
            break
        if word > rarest:
            tokens = final = _neighbours(final, 1, segment)
        else:
            tokens = first = _neighbours(first, -1, segment)
        postings = lists[word].take(lists[word].searchsorted(tokens << TOKEN_SHIFT), mode="clip")
        kept = (postings >> TOKEN_SHIFT == tokens) & (_ranks(postings) != 0)
        first, final, ranks = first[kept], final[kept], np.maximum(ranks, _ranks(postings))[kept]
    return first, ranks


def _ranks(postings: Integers) -> Integers:
    return postings >> RANK_SHIFT & RANK


def _neighbours(tokens: Integers, step: int, segment: Segment) -> Integers:
    """The first token of the next or previous word with letters or digits; -1 beyond the page."""
    edges = segment.starts[segment.pages_of(tokens) + (step > 0)] - (step < 0)
    found, moving, bounds = tokens + step, np.arange(len(tokens)), segment.terms.bounds
    while len(moving := moving[found[moving] != edges[moving]]):
        passed = segment.tokens[found[moving]]
        terms = passed >> TERM_SHIFT
        moving = moving[(bounds[terms + 1] - bounds[terms] == 1) | (passed & STARTS_WORD == 0)]
        found[moving] += step
    found[found == edges] = -1
    return found
