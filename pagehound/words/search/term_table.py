"""Finding a segment's terms: by their hash, or else by bisection.

The hash table has the terms of the best readings, which a search asks for by the dozen. A slot
holds nine bits of the hash << 22 | the term, or -1 if it is free.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit, subroutine
from pagehound.words.dictionary import Bytes, Dictionary, as_bytes
from pagehound.words.ragged import Integers
from pagehound.words.search.segment_format import NUMBER, NUMBER_BITS
from pagehound.words.search.segment_view import Locations, View, view_of

_FACTOR = 0x2545F4914F6CDD1D
_CHECK = 511 << NUMBER_BITS
_FOUND = np.dtype([("term", np.int64), ("postings", np.int64)])


def hash_terms(terms: Dictionary, read: Integers) -> Integers:
    slots = np.full(len(read) * 4 // 3 + 1, -1, np.int32)
    _fill(terms.letters, terms.bounds, read, slots)
    return slots


def look_up(locations: Locations, text: str, *, prefix: bool = False) -> NDArray[np.void]:
    """For each segment: the first `term` that matches, and the `postings` of all that do."""
    found = np.empty(len(locations), _FOUND)
    _look_up(locations, as_bytes(text), prefix, found)
    return found


@subroutine
def _hash(text: Bytes, start: int, stop: int, slot_count: int) -> tuple[int, int]:
    """The first slot to try, and the bits that the right slot has."""
    hashed = 0
    for at in range(start, stop):
        hashed = (hashed + text[at]) * _FACTOR
    return (hashed >> 33 & 0x7FFFFFFF) * slot_count >> 31, hashed & _CHECK


@jit
def _fill(letters: Bytes, bounds: Integers, terms: Integers, slots: Integers) -> None:
    for term in terms:
        slot, check = _hash(letters, bounds[term] + 0, bounds[term + 1] - 1, len(slots))
        while slots[slot] >= 0:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        slots[slot] = check | term


@subroutine
def compare(view: View, term: int, text: Bytes, start: int, stop: int) -> int:
    """Negative, 0 or positive, as the term's start sorts against `text[start:stop]`."""
    for at in range(stop - start):
        difference = np.int64(view.letters[view.bounds[term] + at]) - text[start + at]
        if difference:
            return difference  # type: ignore[no-any-return]
    return 0


@subroutine
def find_term(view: View, text: Bytes, start: int, stop: int) -> int:
    """The term of a best reading that is `text[start:stop]`, or -1."""
    slot, check = _hash(text, start, stop, view.slot_count)
    while view.slots[slot] >= 0:
        term: int = view.slots[slot] & NUMBER
        if (
            view.slots[slot] & _CHECK == check
            and view.bounds[term + 1] - view.bounds[term] - 1 == stop - start
            and compare(view, term, text, start, stop) == 0
        ):
            return term
        slot = slot + 1 if slot + 1 < view.slot_count else 0
    return -1


@subroutine
def find_terms(view: View, text: Bytes, start: int, stop: int, prefix: bool) -> tuple[int, int]:
    """The range of terms that are `text[start:stop]`, or with `prefix` that begin with it."""
    term = -1 if prefix else find_term(view, text, start, stop)
    if term >= 0:
        return term, term + 1
    first = low = 0
    for past in range(2):
        first, high = low, view.term_count
        if past and not prefix:
            whole = low < high and view.bounds[low + 1] - view.bounds[low] - 1 == stop - start
            high = low + whole
        while low < high:
            middle = (low + high) >> 1
            if compare(view, middle, text, start, stop) < past:
                low = middle + 1
            else:
                high = middle
    return first, low


@jit
def _look_up(locations: Locations, text: Bytes, prefix: bool, found: NDArray[np.void]) -> None:
    for segment in range(len(locations)):
        view = view_of(locations, segment)
        first, last = find_terms(view, text, 0, len(text), prefix)
        found[segment]["term"] = first
        found[segment]["postings"] = view.offsets[last] - view.offsets[first]
