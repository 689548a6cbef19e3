"""Edit distances between solutions and lexicon words."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein


def group_edit_distances(words: Sequence[str], solutions: Sequence[str]) -> NDArray[np.int32]:
    """Each word's least edit distance to any of the solutions."""
    distances = process.cdist(solutions, words, scorer=Levenshtein.distance, dtype=np.int32)
    least: NDArray[np.int32] = distances.min(axis=0)
    return least


def average_edit_distance(words: Sequence[str]) -> float:
    """Over all pairs of the words; 0 if there is no pair."""
    distances = [Levenshtein.distance(*pair) for pair in combinations(words, 2)]
    return sum(distances) / max(len(distances), 1)
