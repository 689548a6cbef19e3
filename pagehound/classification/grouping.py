"""Groups of look-alike pages, cut cautiously: a mixed group teaches a wrong label."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from pagehound.layout.descriptor import turns

SMALLEST_GROUP = 3

# Mean Euclidean distances between descriptors, which are unit vectors.
_ALIKE = 0.09  # copies of one form lie this close
_UNLIKE = 0.19  # receipts of different shops begin here
_LEAP = 1.3  # in between, a group's spread may grow by this factor in one merger


def group_pages(descriptors: NDArray[np.float32]) -> list[list[int]]:
    """Indices into (n, SIZE) descriptors: the largest group first, and its most typical page.

    Average linkage merges groups until one would lose its tightness at a leap, which is how two
    sibling forms show themselves. Time and memory grow with the square of n.
    """
    count = len(descriptors)
    if count < SMALLEST_GROUP:
        return []
    distances = _distances(descriptors)
    growing = {page: ([page], 0.0) for page in range(count)}
    closed: list[list[int]] = []
    mergers = linkage(squareform(distances, checks=False), "average")
    for node, (left, right, distance, _) in enumerate(mergers.tolist(), count):
        sides = [growing.pop(int(side)) for side in (left, right) if side in growing]
        spreads = [spread for pages, spread in sides if len(pages) > 1]
        reach = np.clip(_LEAP * max(spreads, default=_UNLIKE), _ALIKE, _UNLIKE)
        if len(sides) == 2 and distance <= reach:
            growing[node] = (sides[0][0] + sides[1][0], distance)
        else:
            closed += (pages for pages, _ in sides)
    closed += (pages for pages, _ in growing.values())
    groups = [_typical_first(pages, distances) for pages in closed if len(pages) >= SMALLEST_GROUP]
    return sorted(groups, key=len, reverse=True)


def _distances(descriptors: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, n), each pair at the turn that brings it closest."""
    turned = turns(descriptors)
    upright, quarter, half = (descriptors @ turned[:, quarters].T for quarters in range(3))
    # Three quarters of a turn of one page is a quarter turn of the other.
    cosines = np.maximum(np.maximum(upright, half), np.maximum(quarter, quarter.T))
    return np.asarray(np.sqrt(np.maximum(2 - 2 * cosines, 0)), np.float32)


def _typical_first(pages: list[int], distances: NDArray[np.float32]) -> list[int]:
    return [pages[at] for at in np.argsort(distances[np.ix_(pages, pages)].sum(axis=1))]
