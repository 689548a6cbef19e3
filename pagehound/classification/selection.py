"""Which examples are used, when there are too many to hold."""

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.examples import Examples

CAPACITY = 3000
"""Pages, or more if it takes more for every class to have one."""
LATEST = 300
"""This many of the pages labelled last are always used, so that a correction takes effect."""
DEEPEST = 32
"""Later pages of a long document say nothing new of its class."""


def rank_in_group(groups: NDArray[np.integer]) -> NDArray[np.intp]:
    """How many earlier entries belong to the same group."""
    by_group = np.argsort(groups, kind="stable")
    ordered = groups[by_group]
    ranks = np.empty(len(groups), np.intp)
    ranks[by_group] = np.arange(len(groups)) - np.searchsorted(ordered, ordered)
    return ranks


def spaced(items: NDArray[np.intp], limit: int) -> NDArray[np.intp]:
    """At most `limit` of the items, evenly spaced from the first to the last."""
    return items[np.linspace(0, len(items) - 1, min(limit, len(items))).round().astype(np.intp)]


def select(examples: Examples) -> NDArray[np.intp]:
    """Indexes of the pages to use, latest first.

    Classes take turns, so a small one keeps all that it has. Within a class the latest documents
    alternate with a sample of all. The sample goes by a hash, so one more label changes few of
    the choices, and every process makes the same ones.
    """
    latest_first = np.lexsort((examples.rows, examples.positions, -examples.order.astype(np.int64)))
    pages = latest_first[examples.positions[latest_first] < DEEPEST]
    if len(pages) <= CAPACITY:
        return pages
    classes, positions = examples.classes[pages], examples.positions[pages].astype(np.int64)
    hashes = examples.rows[pages].astype(np.uint32) * np.uint32(0x9E3779B1)
    shuffled = np.argsort(hashes)
    # Each position in a class queues on its own, and the later the position the slower.
    queues = classes.astype(np.int64) * DEEPEST + positions
    by_hash = np.empty(len(pages), np.intp)
    by_hash[shuffled] = rank_in_group(queues[shuffled])
    turn = (np.minimum(2 * rank_in_group(queues), 2 * by_hash + 1) + 1) * (positions + 1)
    needed = np.count_nonzero(turn[LATEST:] == 1) + LATEST
    turn[:LATEST] = 0
    return pages[np.sort(np.argsort(turn, kind="stable")[: max(CAPACITY, needed)])]
