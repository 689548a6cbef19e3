"""Diverse solutions (Batra et al., ECCV 2012): penalise the labels chosen, and infer again."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.reduction.candidate_graph import Candidate
from pagehound.words.reduction.crf import infer

_FIRST_LAMBDA = 0.25
_LAMBDA_GROWTH = 1.25


def diverse_solutions(
    candidates: Sequence[Candidate],
    labels: Sequence[str],
    pairwise: NDArray[np.float64],
    count: int,
    reach: float,
) -> list[str]:
    """The `count` best of every candidate's diverse solutions, by their unpenalised energy.

    There are fewer if the others' energy exceeds the least by more than `reach`.
    """
    energies: dict[str, float] = {}
    found = np.empty(count)
    for unary, touching, cost in candidates:
        labellings = np.empty((count, len(unary)), np.int64)
        work = np.zeros((2, *unary.shape))
        size = _diverse(unary, pairwise, touching, reach, work[0], work[1], labellings, found)
        for labelling, energy in zip(labellings[:size].tolist(), found.tolist(), strict=False):
            solution = "".join([labels[label] for label in labelling])
            energies[solution] = min(cost + energy, energies.get(solution, np.inf))
    best = sorted(energies, key=energies.__getitem__)[:count]
    return [solution for solution in best if energies[solution] <= energies[best[0]] + reach]


@jit
def _diverse(
    unary: NDArray[np.float64],
    pairwise: NDArray[np.float64],
    touching: NDArray[np.bool_],
    reach: float,
    chosen: NDArray[np.float64],
    penalised: NDArray[np.float64],
    labellings: NDArray[np.int64],
    energies: NDArray[np.float64],
) -> int:
    """Fill `labellings` and `energies`; count them. Lambda is raised until each one is new."""
    nodes, labels = unary.shape
    for size in range(len(labellings)):
        diversity = _FIRST_LAMBDA
        while True:
            for node in range(nodes):
                for label in range(labels):
                    penalised[node, label] = unary[node, label] + diversity * chosen[node, label]
            energy = infer(penalised, pairwise, touching, labellings[size])
            repeated = False
            for earlier in range(size):
                shared = 0
                for node in range(nodes):
                    shared += labellings[earlier, node] == labellings[size, node]
                repeated |= shared == nodes
            if not repeated:
                break
            # A lambda of `reach` has tried every label that is within reach.
            if diversity > reach:
                return size
            diversity *= _LAMBDA_GROWTH
        if energy == np.inf:
            return size
        for node in range(nodes):
            energy -= diversity * chosen[node, labellings[size, node]]
            chosen[node, labellings[size, node]] += 1
        energies[size] = energy
    return len(labellings)
