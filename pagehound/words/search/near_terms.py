"""The terms that share most trigrams with a clause, and were read with most doubt."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit, subroutine
from pagehound.words.ragged import Integers
from pagehound.words.search.alignment import SPOT
from pagehound.words.search.corpus import Corpus, Selection
from pagehound.words.search.likeness import FINE, Penalties
from pagehound.words.search.query import Clause
from pagehound.words.search.row_filter import RowFilter, has_pages, skip_postings
from pagehound.words.search.segment_format import NIBBLE, NUMBER, NUMBER_BITS
from pagehound.words.search.segment_view import Locations, View, view_of
from pagehound.words.search.trigrams import LENGTH_SHIFT, LONGEST, trigrams_of

_ENTRIES, _LEAST_TRIGRAMS, _MOST_TRIGRAMS = 1_000_000, 6, 24
"""The shortest lists are read: as many as have about so many entries, within these limits."""
_ENTRIES_A_TERM = 400
"""More entries are read if many terms are asked for."""
_WORST_WORD, _WORST_PHRASE = 36, 56
"""The least penalty that is too great. A term covers only part of a phrase, which adds to it."""
_MISSES = 12
"""Under a filter, so many terms that are only on other pages count as one that is taken."""
_BLOCK = 1 << 15
"""Terms whose shared trigrams are counted at a time, so that the counts stay in the cache."""


class _Estimates(NamedTuple):
    penalties: NDArray[np.int64]
    """By a term's length and its shared trigrams, with which it never grows."""
    doubted: NDArray[np.bool_]
    """Likewise, whether the term would have to be misread, so that its certainty counts."""


class _Work(NamedTuple):
    cursors: NDArray[np.int64]
    """(3, trigrams): in each list, where the block starts, where it stops, and the list's end."""
    shared: NDArray[np.uint8]
    needed: NDArray[np.uint8]
    """By length, the fewest shared trigrams with which a term could be taken."""
    reached: Integers
    taken: NDArray[np.int64]
    """By penalty, the number of terms, each counted `_MISSES` times."""


def near_terms(clause: Clause, selection: Selection, limit: int) -> NDArray[np.void]:
    """Spots without a token. Their penalty is only for the trust that the reading deserves."""
    corpus, trigrams = selection.corpus, trigrams_of(clause.text)
    chosen = _shortest_lists(trigrams, corpus, max(_ENTRIES, _ENTRIES_A_TERM * limit))
    at_ends = np.count_nonzero((chosen == 0) | (chosen == len(trigrams) - 1))
    worst = _WORST_PHRASE if clause.breaks else _WORST_WORD
    work = _Work(
        np.empty((3, len(chosen)), np.int64),
        np.zeros(_BLOCK, np.uint8),
        np.ones(LONGEST + 1, np.uint8),
        np.empty(_BLOCK + 1, np.int32),
        np.zeros(worst, np.int64),
    )
    estimates = _estimates(clause, len(chosen), int(at_ends))
    # No penalty is given to more than `limit` terms before the bar has come down to it.
    found = np.empty(limit * worst, SPOT)
    wanted = trigrams[chosen], estimates, limit
    return found[: _collect(corpus.locations, selection.filter, *wanted, work, found)]


def _shortest_lists(trigrams: Integers, corpus: Corpus, entries: int) -> NDArray[np.intp]:
    sample = corpus.scopes[corpus.sample].segment
    offsets = sample.arrays.trigram_offsets
    lists = trigrams & (len(offsets) - 2)
    sizes = (offsets[lists + 1] - offsets[lists]) * (corpus.entries / max(len(sample), 1))
    order: NDArray[np.intp] = sizes.argsort()
    affordable = int(sizes[order].cumsum().searchsorted(entries))
    return order[: min(max(affordable, _LEAST_TRIGRAMS), _MOST_TRIGRAMS)]


def _estimates(clause: Clause, read: int, at_ends: int) -> _Estimates:
    """`read` of the clause's trigrams are looked up, of which some are `at_ends` of it.

    An edit spoils at most three trigrams, and each end that is not shared spoils one.
    """
    size, (edit, overhang, shortfall, unseen) = len(clause.text), Penalties.of(clause)
    lengths, shared = np.arange(LONGEST + 1)[:, None], np.arange(read + 1)
    extra, missing = lengths - min(size, LONGEST), read - shared
    whole = edit * np.maximum(np.maximum(abs(extra), 1), (missing + 2) // 3)
    wrong_inside = (np.maximum(missing - at_ends, 0) + 2) // 3
    longer = np.where(extra > 0, overhang + edit * wrong_inside + extra, whole)
    wrong_in_part = (np.maximum((lengths - 1) * read // size - shared, 0) + 2) // 3
    shorter = np.where(extra < 0, shortfall - extra * unseen + edit * wrong_in_part, whole)
    # Many more terms share a trigram or two by chance than by a misreading.
    chance = FINE * (np.maximum(missing - 3, 0) + 5 * (shared < 2) + 3 * (shared < 3))
    penalties = (np.minimum(whole, np.minimum(longer, shorter)) + chance) // FINE
    return _Estimates(penalties, (extra <= 0) | (wrong_inside > 0))


@jit
def _collect(
    locations: Locations,
    wanted: RowFilter,
    trigrams: Integers,
    estimates: _Estimates,
    limit: int,
    work: _Work,
    found: NDArray[np.void],
) -> int:
    """The bar on the penalty is lowered whenever `limit` terms are under it.

    A spot's `token` holds that penalty, so that those over the last bar can be dropped.
    """
    cursors, shared, needed, reached, taken = work
    count, bar, under, needed_for = 0, len(taken), 0, -1
    for segment in range(len(locations)):
        view = view_of(locations, segment)
        if not has_pages(view, wanted):
            continue
        for n in range(len(trigrams)):
            own = trigrams[n] & (view.trigram_count - 1)
            cursors[1, n], cursors[2, n] = view.trigram_offsets[own], view.trigram_offsets[own + 1]
        for block in range(0, view.term_count, _BLOCK):
            for length in range(len(needed) if bar != needed_for else 0):
                while needed[length] <= len(trigrams):
                    if estimates.penalties[length, needed[length]] < bar:
                        break
                    needed[length] += 1
            needed_for = bar
            for r in range(_count_shared(view, block + _BLOCK, cursors, shared, needed, reached)):
                term, length = reached[r] & NUMBER, reached[r] >> LENGTH_SHIFT & LONGEST
                common = shared[term - block]
                trust = (reached[r] >> NUMBER_BITS & NIBBLE) * estimates.doubted[length, common]
                if estimates.penalties[length, common] + trust >= bar:
                    continue
                # A reading that recurs is likelier to be right, and is in every segment.
                postings = view.offsets[term + 1] - view.offsets[term]
                while postings > 1 and not wanted.narrow:
                    trust, postings = trust + 2, postings >> 2
                penalty = estimates.penalties[length, common] + trust
                if penalty >= bar:
                    continue
                weight = 1
                if not wanted.narrow or _occurs(view, wanted, term):
                    spot = found[count]
                    spot["segment"], spot["term"], spot["penalty"] = segment, term, trust
                    spot["token"], count, weight = penalty, count + 1, _MISSES
                taken[penalty] += weight
                under += weight
                while under >= limit * _MISSES:
                    bar -= 1
                    under -= taken[bar]
            for n in range(len(trigrams)):
                for at in range(cursors[0, n], cursors[1, n]):
                    shared[view.trigram_terms[at] & (_BLOCK - 1)] = 0
    kept = 0
    for n in range(count):
        if found[n]["token"] <= bar:
            found[kept] = found[n]
            kept += 1
    return kept


@subroutine
def _count_shared(
    view: View,
    stop: int,
    cursors: NDArray[np.int64],
    shared: NDArray[np.uint8],
    needed: NDArray[np.uint8],
    reached: Integers,
) -> int:
    """Read each list on to the term `stop`, and note the entries that reach what they need."""
    count = 0
    for n in range(cursors.shape[1]):
        at = cursors[0, n] = cursors[1, n]
        end, previous = cursors[2, n], -1
        while at < end:
            entry = view.trigram_terms[at]
            if entry & NUMBER >= stop:
                break
            if entry & NUMBER != previous:
                previous, own = entry & NUMBER, entry & (_BLOCK - 1)
                shared[own] += 1
                reached[np.uint64(count)] = entry
                count += shared[own] == needed[entry >> LENGTH_SHIFT & LONGEST]
            at += 1
        cursors[1, n] = at
    return count


@subroutine
def _occurs(view: View, wanted: RowFilter, term: int) -> bool:
    at, end = view.offsets[term] + 0, view.offsets[term + 1] + 0
    while at < end:
        ahead = skip_postings(view, wanted, at, end)
        if ahead == at:
            return True
        at = ahead
    return False
