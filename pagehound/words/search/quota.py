"""Gathering the keys of matches, and knowing when no later one can be among the first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import subroutine
from pagehound.words.packing.terms import POSITION_BITS
from pagehound.words.search.keys import NO_KEY, ORDER_SHIFT, ORDERS, Keys

_FIRST_ROOM = 1 << 14
_FOUND, _OTHERS = range(2)


class Quota(NamedTuple):
    """The search may stop when it has the least `size` hits past the key `after`."""

    size: int = 1
    after: int = NO_KEY
    hits: NDArray[np.bool_] = np.ones(ORDERS, np.bool_)
    """By order, whether a match is a hit."""
    others: int = 0
    """The most that are wanted of the matches that are no hits."""


EVERY_MATCH = Quota()


class Tally(NamedTuple):
    """A quota inside a compiled loop."""

    keys: Keys
    counts: NDArray[np.int64]
    """The keys found so far, and the others that are still wanted."""
    leaders: Keys
    """The least hits so far past `after`."""
    after: int
    hits: NDArray[np.bool_]
    last_hit: int
    """The greatest order that is a hit."""


def gather(quota: Quota, search: Callable[[Tally], None]) -> Keys:
    """Every hit that `search` offers, or if the quota is filled, at least those that fill it."""
    room, last_hit = _FIRST_ROOM, int(np.flatnonzero(quota.hits).max(initial=-1))
    while True:
        keys, counts = np.empty(room, np.int64), np.array([0, quota.others])
        search(Tally(keys, counts, np.full(quota.size, NO_KEY), quota.after, quota.hits, last_hit))
        if counts[_FOUND] <= room:
            return keys[: counts[_FOUND]]
        room = int(counts[_FOUND])


@subroutine
def offer(tally: Tally, key: int) -> None:
    """A key for which there is no room is still counted."""
    keys, counts, leaders, after, hits, _ = tally
    at = len(leaders) - 1
    if not hits[key >> ORDER_SHIFT]:
        if counts[_OTHERS] == 0:
            return
        counts[_OTHERS] -= 1
    elif key > leaders[at]:
        return
    elif key > after:
        while at and leaders[at - 1] > key:
            leaders[at] = leaders[at - 1]
            at -= 1
        leaders[at] = key
    if counts[_FOUND] < len(keys):
        keys[counts[_FOUND]] = key
    counts[_FOUND] += 1


@subroutine
def is_too_late(tally: Tally, order: int, row: int) -> bool:
    """Whether no match is wanted that has this order or a worse, on this row or a later."""
    if order > tally.last_hit and tally.counts[_OTHERS] == 0:
        return True
    last: int = tally.leaders[len(tally.leaders) - 1]
    return order << ORDER_SHIFT | row << POSITION_BITS > last
