"""Groups of look-alike pages, kept tight because labelling a mixed group makes wrong examples."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from pagehound.classification.ngrams import hash_ngrams
from pagehound.layout.descriptor import turns

SMALLEST_GROUP = 3

# Mean Euclidean distances between descriptors, which are unit vectors.
_ALIKE = 0.09  # copies of one form lie this close
_UNLIKE = 0.19  # receipts of different shops begin here
_LEAP = 1.3  # in between, a group's spread may grow by this factor in one merger

# A page's heading is its first letters, as a bag of 4-grams whose weight fades along the text.
_HEADING_LETTERS = (20, 240)  # at least, at most
_HALF_WEIGHT = 60  # letters
_WEIGHTS = 0.5 ** (np.arange(_HEADING_LETTERS[1], dtype=np.float32) / _HALF_WEIGHT)
_BUCKETS = 1021
# What multiplies the distance of pages with the same heading, and of those with nothing shared.
_HEADING_FACTORS = 0.42, 1.5
_NOT_LETTERS = re.compile(r"[\W\d_]+")


def group_pages(descriptors: NDArray[np.float32], texts: Sequence[str | None]) -> list[list[int]]:
    """Indices into (n, SIZE) descriptors: the largest group first, and its most typical page.

    Average linkage merges groups until one would lose its tightness at a leap, which is how two
    sibling forms show themselves. Time and memory grow with the square of n.
    """
    count = len(descriptors)
    if count < SMALLEST_GROUP:
        return []
    distances = _layout_distances(descriptors) * _heading_factors(texts)
    growing = {page: ([page], 0.0) for page in range(count)}
    closed: list[list[int]] = []
    mergers = linkage(squareform(distances, checks=False), "average")
    for node, (left, right, distance, _) in enumerate(mergers.tolist(), count):
        sides = [growing.pop(int(side)) for side in (left, right) if side in growing]
        spreads = [spread for pages, spread in sides if len(pages) > 1]
        reach = min(max(_LEAP * max(spreads, default=_UNLIKE), _ALIKE), _UNLIKE)
        if len(sides) == 2 and distance <= reach:
            growing[node] = (sides[0][0] + sides[1][0], distance)
        else:
            closed += (pages for pages, _ in sides)
    closed += (pages for pages, _ in growing.values())
    groups = [_typical_first(pages, distances) for pages in closed if len(pages) >= SMALLEST_GROUP]
    return sorted(groups, key=len, reverse=True)


def _layout_distances(descriptors: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, n), each pair at the turn that brings it closest."""
    turned = turns(descriptors)
    upright = descriptors @ descriptors.T  # which BLAS knows to be symmetric
    quarter, half = (descriptors @ turned[:, quarters].T for quarters in (1, 2))
    # Three quarters of a turn of one page is a quarter turn of the other.
    cosines = np.maximum(np.maximum(upright, half), np.maximum(quarter, quarter.T))
    return np.asarray(np.sqrt(np.maximum(2 - 2 * cosines, 0)), np.float32)


def _heading_factors(texts: Sequence[str | None]) -> NDArray[np.float32]:
    """(n, n), and 1 where either page has no heading.

    Headings part senders who share a template, and join one sender's long and short invoices.
    """
    headings = np.array([_heading(text or "") for text in texts])
    least, most = _HEADING_FACTORS
    factors = np.maximum(most * np.sqrt(np.maximum(1 - headings @ headings.T, 0)), least)
    known = np.asarray(headings.any(axis=1))
    return np.where(known & known[:, None], factors, 1).astype(np.float32)


def _heading(text: str) -> NDArray[np.float32]:
    """A unit vector, or zeros if there are too few letters to tell."""
    least, most = _HEADING_LETTERS
    letters = _NOT_LETTERS.sub("", text[: 3 * most].casefold())[:most]
    heading = np.zeros(_BUCKETS, np.float32)
    if len(letters) >= least:
        grams = hash_ngrams(letters, 4)
        np.maximum.at(heading, grams % _BUCKETS, _WEIGHTS[: len(grams)])
        heading /= np.linalg.norm(heading)
    return heading


def _typical_first(pages: list[int], distances: NDArray[np.float32]) -> list[int]:
    return [pages[at] for at in np.argsort(distances[np.ix_(pages, pages)].sum(axis=1))]
