"""The candidate graph: nodes are character hypotheses, and each path is a candidate word.

A node is a span of frames that may read as one character. An edge joins it to any node that
begins after it ends, at the cost of the frames between them being blank. All costs are negative
natural logarithms.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.lattice import Lattice
from pagehound.words.likelihood import FLOOR, fold_symbol

LETTER_BONUS = 1.5
"""Taken off the cost of each character, as the network drops far more of them than it invents."""

_ENDS_PER_START = 6
"""A character is a few frames wide, which bounds the nodes that can begin at one frame."""


class Candidate(NamedTuple):
    """A path through the graph: a chain of characters, not yet labelled."""

    unary: NDArray[np.float64]
    """(nodes, labels)"""
    touching: NDArray[np.bool_]
    """Whether no frame parts a node from the one before, so that their labels must differ."""
    cost: float
    """Of its edges, less the bonus for its characters."""


@dataclass(frozen=True, slots=True)
class CandidateGraph:
    labels: list[str]
    """The folded characters that the network considered. The first is empty: the blank."""
    frames: NDArray[np.float64]
    """(frames, labels) probabilities."""
    spans: NDArray[np.int64]
    """(nodes, 2): each node's `start, stop` in frames."""
    unary: NDArray[np.float64]
    """(nodes, labels), infinite where a node cannot take a label."""

    @classmethod
    def from_lattice(cls, lattice: Lattice, faintest: float) -> "CandidateGraph":
        """Leaves out the characters whose probability is below `faintest`."""
        numbers = {"": 0}
        entry_labels = [
            numbers.setdefault(fold_symbol(symbol), len(numbers))
            for symbol in lattice.symbols.tolist()
        ]
        frames = np.zeros((len(lattice), len(numbers)))
        entry_frames = np.arange(len(lattice)).repeat(lattice.starts[1:] - lattice.starts[:-1])
        np.add.at(frames, (entry_frames, np.array(entry_labels, np.intp)), lattice.probabilities)
        spans = np.empty((_ENDS_PER_START * len(lattice), 2), np.int64)
        unary = np.empty((len(spans), len(numbers)))
        count = 0
        if len(numbers) > 1:
            count = _find_nodes(frames, frames[:, 1:].argmax(1) + 1, faintest, spans, unary)
        return cls(list(numbers), frames, spans[:count], unary[:count])

    def candidates(self, count: int, reach: float) -> list[Candidate]:
        """The cheapest paths that read differently, none more than `reach` dearer than the best."""
        blank = [0.0]
        for probability in self.frames[:, 0].tolist():
            blank.append(blank[-1] - log(probability + FLOOR))
        spans = self.spans.tolist()
        labels, costs = self.unary.argmin(1).tolist(), self.unary.min(1).tolist()

        # A path costs what a wholly blank word does, plus what each node changes. So the best
        # paths among the nodes that end by some frame extend those that end by an earlier one,
        # and a beam of `count` is kept at each. A path is its cost, its reading and its nodes.
        stops = [-1]
        best: list[list[tuple[float, str, tuple[int, ...]]]] = [[(0.0, "", ())]]
        for node in self.spans[:, 1].argsort(kind="stable").tolist():
            (start, stop), label = spans[node], labels[node]
            change = costs[node] - LETTER_BONUS - (blank[stop] - blank[start])
            apart = best[bisect_left(stops, start) - 1]
            beside = best[bisect_right(stops, start) - 1]
            paths = [
                (cost + change, reading + self.labels[label], (*path, node))
                for cost, reading, path in (apart if apart is beside else apart + beside)
                if not path or spans[path[-1]][1] < start or labels[path[-1]] != label
            ]
            paths = sorted(paths + best[-1])
            kept: dict[str, tuple[float, str, tuple[int, ...]]] = {}
            for entry in paths:
                if entry[0] > paths[0][0] + reach or len(kept) == count:
                    break
                kept.setdefault(entry[1], entry)
            stops.append(stop)
            best.append(list(kept.values()))

        return [
            Candidate(
                self.unary.take(path, axis=0),
                np.array([spans[a][1] == spans[b][0] for a, b in pairwise((path[0], *path))]),
                blank[-1] + cost - sum(costs[node] for node in path),
            )
            for cost, _, path in best[-1]
            if path
        ]


@jit
def _find_nodes(
    frames: NDArray[np.float64],
    likeliest: NDArray[np.intp],
    faintest: float,
    spans: NDArray[np.int64],
    unary: NDArray[np.float64],
) -> int:
    """Fill `spans` and `unary` with every run of frames that may be one character; count them."""
    length, labels = frames.shape
    # Whether a character may begin at each frame, and whether one may end just before it.
    cuts = np.empty((length + 1, 2))
    work = np.empty((2, labels))
    # A character may begin or end where the likeliest letter changes, or at a peak of the blank,
    # which is all that tells `ll` from a wide `l`.
    previous = 0
    for frame in range(length + 1):
        letter = 0
        if frame < length and frames[frame, likeliest[frame]] >= faintest:
            letter = likeliest[frame]
            if (
                0 < frame < length - 1
                and previous == letter == likeliest[frame + 1]
                and frames[frame, 0] >= max(faintest, frames[frame - 1, 0], frames[frame + 1, 0])
            ):
                letter = 0
        cuts[frame, 0] = letter != previous and letter != 0
        cuts[frame, 1] = letter != previous and previous != 0
        previous = letter

    count = 0
    for start in range(length):
        if not cuts[start, 0]:
            continue
        # The probability that the frames so far are blank, are within a label, or are past it.
        before, found = 1.0, 0
        for label in range(labels):
            work[0, label] = work[1, label] = 0.0
        for frame in range(start, length):
            most = 0.0
            for label in range(1, labels):
                work[1, label] = (work[1, label] + work[0, label]) * frames[frame, 0]
                work[0, label] = (work[0, label] + before) * frames[frame, label]
                most = max(most, work[0, label] + work[1, label])
            before *= frames[frame, 0]
            if min(most, frames[frame, likeliest[frame]]) < faintest or found == _ENDS_PER_START:
                break
            if cuts[frame + 1, 1]:
                spans[count, 0], spans[count, 1] = start, frame + 1
                for label in range(labels):
                    probability = work[0, label] + work[1, label]
                    unary[count, label] = (
                        -np.log(probability) if probability >= faintest else np.inf
                    )
                count += 1
                found += 1
    return count
