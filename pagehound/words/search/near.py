"""Places that nearly spell a clause, or hold it inside a word: the candidates for rescoring.

A bounded number of tokens is chosen from all segments together, and the clause is aligned with the
text round them. On a few pages every token is looked at; on more, tokens are found by their terms.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.search.alignment import CANDIDATE, SPOT, align
from pagehound.words.search.corpus import Selection
from pagehound.words.search.likeness import FINE, spelling_penalties
from pagehound.words.search.near_terms import near_terms
from pagehound.words.search.query import Clause
from pagehound.words.search.row_filter import RowFilter, skip_pages, skip_postings
from pagehound.words.search.segment_format import (
    CERTAINTY_SHIFT,
    NIBBLE,
    NUMBER,
    RIVAL,
    RUN_SHIFT,
    TOKEN_SHIFT,
)
from pagehound.words.search.segment_view import Locations, view_of
from pagehound.words.search.term_table import look_up

_SHORTEST = 3
"""Nearly everything is one edit from a shorter clause."""
_CELLS, _LEAST_ANCHORS = 120_000, 25
"""Of alignment tables, for one clause; and the tokens that even the longest is aligned with."""
_SCANNED, _SCANNED_SHARE = 20_000, 1 / 8000
"""The most tokens that are all looked at; or their share of a corpus in which lookups cost more."""
_TERMS = 3
"""For each anchor, so many terms are looked up."""


def near_candidates(clause: Clause, selection: Selection, effort: int = 1) -> NDArray[np.void]:
    """`effort` multiplies the number of tokens."""
    if len(clause.text) < 2 or clause.letters < _SHORTEST:
        return np.empty(0, CANDIDATE)
    limit = effort * (_CELLS // (3 * len(clause.text) * max(len(clause.text), 8)) + _LEAST_ANCHORS)
    locations = selection.corpus.locations
    spots = np.empty(max(_SCANNED, int(_SCANNED_SHARE * selection.corpus.entries)), SPOT)
    count = _list_tokens(locations, selection.filter, spots)
    if count < 0:
        return align(clause, locations, looked_up_anchors(clause, selection, limit))
    spots = spots[:count]
    if count > limit:
        # Certainty only breaks ties, since there is room for all that are anything like the clause.
        spots["penalty"] += spelling_penalties(clause, locations, spots)
    return align(clause, locations, _best(spots, limit))


def looked_up_anchors(clause: Clause, selection: Selection, limit: int) -> NDArray[np.void]:
    """Tokens of the terms that are most like the clause, and of its own rarest tokens."""
    corpus = selection.corpus
    terms = near_terms(clause, selection, _TERMS * limit)
    spelling = spelling_penalties(clause, corpus.locations, terms)
    order = np.argsort(spelling + FINE * terms["penalty"], kind="stable")
    # The clause itself is a literal match, and needs no aligning.
    order = order[spelling[order] > 0][:limit]
    terms["penalty"] = spelling
    anchors = [_tokens_of(terms[order], selection, limit)]
    if clause.breaks:
        for token in sorted(set(clause.tokens), key=lambda t: (corpus.frequency(t), t))[:2]:
            found = look_up(corpus.locations, token)
            segments = np.flatnonzero(found["postings"])
            own = np.zeros(len(segments), SPOT)
            own["segment"], own["term"] = segments, found["term"][segments]
            anchors.append(_tokens_of(own, selection, limit))
    return np.concatenate(anchors)


def _best(spots: NDArray[np.void], limit: int) -> NDArray[np.void]:
    if len(spots) <= limit:
        return spots
    ranks = spots["penalty"] * len(spots) + np.arange(len(spots))
    return spots.take(np.argpartition(ranks, limit)[:limit])


def _tokens_of(terms: NDArray[np.void], selection: Selection, limit: int) -> NDArray[np.void]:
    """The most doubtful of a few tokens of each term. The first terms have most tried."""
    shares = limit // (4 * np.arange(1, len(terms) + 1)) + 1
    spots = np.empty(shares.sum(), SPOT)
    count = _visit(selection.corpus.locations, selection.filter, terms, shares, spots)
    return _best(spots[:count], limit)


@jit
def _list_tokens(locations: Locations, wanted: RowFilter, spots: NDArray[np.void]) -> int:
    """All of the selected pages' tokens, with their certainties; or -1 if there are too many."""
    count = 0
    for writing in range(2):
        count = 0
        for segment in range(len(locations)):
            view, page = view_of(locations, segment), 0
            while page < view.page_count:
                ahead = skip_pages(view, wanted, page)
                if ahead == page:
                    first, stop = view.starts[page], view.starts[page + 1]
                    if count + stop - first > len(spots):
                        return -1
                    for token in range(first, stop if writing else first):
                        spot, read = spots[count + token - first], view.tokens[token]
                        spot["segment"], spot["term"], spot["token"] = segment, read & NUMBER, token
                        spot["penalty"] = read >> CERTAINTY_SHIFT & NIBBLE
                    count, ahead = count + stop - first, page + 1
                page = ahead
    return count


@jit
def _visit(
    locations: Locations,
    wanted: RowFilter,
    terms: NDArray[np.void],
    shares: NDArray[np.int64],
    spots: NDArray[np.void],
) -> int:
    """A token's penalty is its term's and its own certainty."""
    count = 0
    for n in range(len(terms)):
        view, term, enough = view_of(locations, terms[n]["segment"]), terms[n]["term"], count
        at, end, enough = view.offsets[term] + 0, view.offsets[term + 1] + 0, enough + shares[n]
        while count < enough and at < end and view.postings[at] >> RUN_SHIFT != RIVAL:
            ahead = skip_postings(view, wanted, at, end)
            if ahead == at:
                token = view.postings[at] >> TOKEN_SHIFT & NUMBER
                spots[count] = terms[n]
                spots[count]["token"] = token
                spots[count]["penalty"] += FINE * (view.tokens[token] >> CERTAINTY_SHIFT & NIBBLE)
                count, ahead = count + 1, at + 1
            at = ahead
    return count
