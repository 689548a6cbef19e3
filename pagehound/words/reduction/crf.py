"""The CRF over a candidate word: pairwise terms from a lexicon, and exact inference."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import BOUNDARY, code_points

PAIRWISE_WEIGHT = 0.5
"""The cost of two neighbouring letters that no word of the lexicon has."""

_SAMPLED_PAIRS = 2**20


class LetterPairs:
    """How often each letter follows another in a lexicon, the ends of words included."""

    def __init__(self, letters: NDArray[np.uint32]) -> None:
        """`letters` are the lexicon's words as `pack` joins them."""
        first, second = letters[:-1], letters[1:]
        if len(first) > _SAMPLED_PAIRS:
            sample = np.random.default_rng(0).integers(len(first), size=_SAMPLED_PAIRS)
            first, second = first[sample], second[sample]
        self._pairs, self._counts = np.unique(_pair(first, second), return_counts=True)

    def pairwise_terms(self, labels: Sequence[str]) -> NDArray[np.float64]:
        """(labels, labels) costs of the second following the first; the empty label is an end.

        A large lexicon has nearly every pair many times, so its terms are weak. They sharpen as
        it is reduced, which is the point of reducing it.
        """
        ends = code_points("".join([label[-1:] or BOUNDARY for label in labels]))
        beginnings = code_points("".join([label[:1] or BOUNDARY for label in labels]))
        pairs = _pair(ends[:, None], beginnings)
        places = self._pairs[:-1].searchsorted(pairs)
        counts: NDArray[np.intp] = self._counts[places] * (self._pairs[places] == pairs)
        return PAIRWISE_WEIGHT / (1.0 + counts)


def _pair(first: NDArray[np.uint32], second: NDArray[np.uint32]) -> NDArray[np.int64]:
    return first.astype(np.int64) << 21 | second


@jit
def infer(
    unary: NDArray[np.float64],
    pairwise: NDArray[np.float64],
    touching: NDArray[np.bool_],
    labelling: NDArray[np.int64],
) -> float:
    """Write the labelling of least energy, by Viterbi's algorithm, and return that energy.

    `unary` is (nodes, labels). Label 0 stands before and after the chain. Nodes that touch take
    different labels, as CTC would read equal ones as a single character.
    """
    nodes, labels = unary.shape
    # The least energy of the chain from a node on, and the next node's label that gives it.
    ahead = np.empty((nodes, labels))
    following = np.empty((nodes, labels))
    for node in range(nodes - 1, -1, -1):
        for label in range(labels):
            least, choice = np.inf, 0
            if node == nodes - 1:
                least = pairwise[label, 0]
            elif unary[node, label] < np.inf:
                for other in range(labels):
                    energy = pairwise[label, other] + ahead[node + 1, other]
                    if energy < least and not (other == label and touching[node + 1]):
                        least, choice = energy, other
            ahead[node, label] = unary[node, label] + least
            following[node, label] = choice
    least, choice = np.inf, 0
    for label in range(labels):
        if pairwise[0, label] + ahead[0, label] < least:
            least, choice = pairwise[0, label] + ahead[0, label], label
    for node in range(nodes):
        labelling[node] = choice
        choice = int(following[node, choice])
    return least
