"""The poster's retrieval: every word that has a clause in its reduced lexicon."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit, subroutine
from pagehound.words.dictionary import Bytes, as_bytes
from pagehound.words.packing.terms import MOST_CERTAIN
from pagehound.words.search.corpus import Selection
from pagehound.words.search.keys import DOUBT_BITS, ORDER_SHIFT, PLACE, Keys
from pagehound.words.search.query import Clause
from pagehound.words.search.quota import EVERY_MATCH, Quota, Tally, gather, is_too_late, offer
from pagehound.words.search.row_filter import RowFilter, has_pages, skip_postings
from pagehound.words.search.segment_format import (
    CERTAINTY_SHIFT,
    JOINED,
    NIBBLE,
    NUMBER,
    RANK_SHIFT,
    RIVAL,
    RUN_SHIFT,
    STARTS_WORD,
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
from pagehound.words.search.term_table import find_terms

_VISITS, _LEAST_VISITS = 3000, 12
"""The postings that `some_lexicon_matches` follows up: in all, and besides in each segment."""
_UNLISTED = NIBBLE + 1


class _Phrase(NamedTuple):
    text: Bytes
    edges: NDArray[np.int64]
    """Word `n` is `text[edges[n] : edges[n + 1]]`."""
    prefix: bool
    terms: NDArray[np.int64]
    """(words, 2): room for the range of each word's terms in a segment."""


class _Effort(NamedTuple):
    first_run: int
    share: float
    """Of a segment's postings, the most to follow up."""


def lexicon_matches(clause: Clause, selection: Selection, quota: Quota = EVERY_MATCH) -> Keys:
    """In a phrase, each word is in the lexicon of the next word along. The worst rank counts."""
    size = quota.size
    while True:
        offered = _matches(clause, selection, quota._replace(size=size), _Effort(JOINED, 1.0))
        keys = _best_by_place(offered) if clause.prefix else offered
        if _hits_in(offered, quota) < size or _hits_in(keys, quota) >= quota.size:
            return keys
        size *= 4


def some_lexicon_matches(clause: Clause, selection: Selection) -> Keys:
    """As candidates: a bounded number, and for one word only where it is not the best reading."""
    first_run = RIVAL if len(clause.words) == 1 else JOINED
    effort = _Effort(first_run, _VISITS / max(selection.corpus.entries, 1))
    return _matches(clause, selection, EVERY_MATCH, effort)


def _matches(clause: Clause, selection: Selection, quota: Quota, effort: _Effort) -> Keys:
    edges = np.cumsum([0, *(len("".join(word).encode()) for word in clause.words)])
    terms = np.empty((len(clause.words), 2), np.int64)
    phrase = _Phrase(as_bytes(clause.text), edges, clause.prefix, terms)
    locations = selection.corpus.locations
    return gather(quota, partial(_search, locations, selection.filter, phrase, effort))


def _best_by_place(keys: Keys) -> Keys:
    """Several terms of one lexicon may start alike. The best of them stands for the word."""
    keys = np.sort(keys)
    return keys[np.unique(keys & PLACE, return_index=True)[1]]


def _hits_in(keys: Keys, quota: Quota) -> int:
    return int(np.count_nonzero((keys > quota.after) & quota.hits[keys >> ORDER_SHIFT]))


@jit
def _search(
    locations: Locations, wanted: RowFilter, phrase: _Phrase, effort: _Effort, tally: Tally
) -> None:
    """Each match is worked outwards from the word that is cheapest to follow up."""
    text, edges, prefix, terms = phrase
    best, last = 1 << DOUBT_BITS, len(terms) - 1
    for segment in range(len(locations)):
        view = view_of(locations, segment)
        if is_too_late(tally, best, view.rows[0]):
            break
        if not has_pages(view, wanted):
            continue
        anchor, least = last, 1 << 62
        for word in range(last, -1, -1):
            low, high = find_terms(
                view, text, edges[word], edges[word + 1], prefix & (word == last)
            )
            terms[word, 0], terms[word, 1] = low, high
            cost = view.offsets[high] - view.offsets[low]
            cost *= 1 if word == last else terms[last, 1] - terms[last, 0]
            if cost < least:
                anchor, least = word, cost
        visits = _LEAST_VISITS + effort.share * view.offsets[view.term_count]
        for term in range(terms[anchor, 0], terms[anchor, 1]):
            end = view.offsets[term + 1] + 0
            at = view.offsets[term] + 0
            at = first_at_least(view.postings, at, end, effort.first_run << RUN_SHIFT)
            while at < end and visits > 0:
                token = view.postings[at] >> TOKEN_SHIFT & NUMBER
                page, run = page_of(view, token), view.postings[at] >> RUN_SHIFT
                ahead = skip_postings(view, wanted, at, end)
                if is_too_late(tally, best, view.rows[page]):
                    ahead = first_at_least(view.postings, at, end, (run + 1) << RUN_SHIFT)
                elif ahead == at:
                    rank = view.postings[at] if run == RIVAL else view.tokens[token] >> RANK_SHIFT
                    key = _read(view, terms, anchor, page, token, rank & NIBBLE)
                    if key >= 0:
                        offer(tally, key)
                    ahead, visits = at + 1, visits - 1
                at = ahead
            if visits <= 0:
                break


@subroutine
def _read(
    view: View, terms: NDArray[np.int64], anchor: int, page: int, token: int, rank: int
) -> int:
    """The key of the phrase whose word `anchor` is at a token with that rank, or else -1."""
    if rank == 0:
        return -1
    first = token
    for step in range(1, -2, -2):
        first = token
        for word in range(anchor + step, len(terms) if step > 0 else -1, step):
            first += step
            # Only the first token of a word with letters or digits has a lexicon.
            while view.starts[page] <= first < view.starts[page + 1]:
                own = view.tokens[first] & NUMBER
                if view.tokens[first] & STARTS_WORD and view.bounds[own + 1] - view.bounds[own] > 1:
                    break
                first += step
            if not view.starts[page] <= first < view.starts[page + 1]:
                return -1
            rank = max(rank, _best_rank(view, terms[word, 0], terms[word, 1], first))
            if rank == _UNLISTED:
                return -1
    doubt: int = MOST_CERTAIN - (view.tokens[first] >> CERTAINTY_SHIFT & NIBBLE)
    return (rank << DOUBT_BITS | doubt) << ORDER_SHIFT | place_of(view, page, first)


@subroutine
def _best_rank(view: View, first: int, last: int, token: int) -> int:
    """Of the terms `first:last` in the reduced lexicon of a token's word."""
    best: int = view.tokens[token] >> RANK_SHIFT & NIBBLE
    if best == 0 or not first <= view.tokens[token] & NUMBER < last:
        best = _UNLISTED
    rival = RIVAL << RUN_SHIFT | token << TOKEN_SHIFT
    for term in range(first, last):
        end = view.offsets[term + 1] + 0
        at = first_at_least(view.postings, view.offsets[term] + 0, end, rival)
        if at < end and view.postings[at] - rival < best:
            best = view.postings[at] - rival
    return best
