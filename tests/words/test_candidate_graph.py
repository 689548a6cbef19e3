from itertools import combinations, pairwise
from math import exp

import numpy as np
import pytest

from pagehound.words.likelihood import FLOOR
from pagehound.words.reduction.candidate_graph import LETTER_BONUS, CandidateGraph
from pagehound.words.reduction.components import component_spans, with_components
from tests.words.sketched_lattices import every_word, lattice_of, random_frames, spelt


def graph_of(frames):
    return CandidateGraph.from_lattice(lattice_of(frames), faintest=1e-3)


def readings(graph, count=10, reach=6.0):
    return {
        "".join(graph.labels[label] for label in unary.argmin(1)): cost + unary.min(1).sum()
        for unary, _, cost in graph.candidates(count, reach)
    }


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (spelt("Straße-5"), ["strasse5"]),
        (spelt("c", {"a": 0.9}, "t"), ["cat", "ct"]),
        (spelt("ca", {"r": 0.05}, "t"), ["cat", "cart"]),
        ([{"l": 1.0}, {"l": 0.95}, {"l": 1.0}], ["l", "ll"]),
        ([{"l": 1.0}, {"l": 0.2}, {"l": 1.0}], ["ll", "l"]),
        (spelt({"O": 0.5, "o": 0.5}), ["o"]),
        (spelt("..."), []),
    ],
)
def test_candidates_differ_in_how_the_word_is_cut(frames, expected):
    assert list(readings(graph_of(frames))) == expected


@pytest.mark.parametrize("seed", range(15))
def test_a_node_costs_what_its_frames_read_as_one_character(seed):
    frames = random_frames(seed, "abc", 6)
    graph = graph_of(frames)
    for (start, stop), unary in zip(graph.spans, graph.unary, strict=True):
        words = every_word(lattice_of(frames[start:stop]))
        for label, cost in zip(graph.labels[1:], unary[1:], strict=True):
            assert exp(-cost) == pytest.approx(words[label] if words[label] >= 1e-3 else 0)


@pytest.mark.parametrize("seed", range(15))
def test_candidates_are_the_cheapest_of_all_paths(seed):
    graph = graph_of(random_frames(seed, "abc", 6))
    labels, costs = graph.unary.argmin(1), {}
    for size in range(7):
        for path in combinations(range(len(graph.spans)), size):
            gaps = [(graph.spans[b, 0] - graph.spans[a, 1], a, b) for a, b in pairwise(path)]
            if all(gap > 0 or (gap == 0 and labels[a] != labels[b]) for gap, a, b in gaps):
                blank = graph.frames[:, 0] + FLOOR
                for node in path:
                    blank[slice(*graph.spans[node])] = 1
                cost = sum(graph.unary[node].min() - LETTER_BONUS for node in path)
                reading = "".join(graph.labels[labels[node]] for node in path)
                costs[reading] = min(cost - np.log(blank).sum(), costs.get(reading, np.inf))
    del costs[""]
    assert readings(graph, 1000, 100.0) == pytest.approx(costs)
    assert list(readings(graph, 3, 100.0))[:1] == sorted(costs, key=costs.get)[:1]


def three_blobs():
    picture = np.full((48, 56), 230, np.uint8)
    for frame in (1, 3, 5):
        picture[10:40, 8 * frame + 1 : 8 * frame + 7] = 20
    picture[2:5, 18:21] = 20
    return picture


@pytest.mark.parametrize(
    "picture", [three_blobs(), 255 - three_blobs(), np.dstack([three_blobs()] * 3)]
)
def test_components_are_the_letter_sized_blobs_in_either_polarity(picture):
    assert component_spans(picture, 7) == [(1, 2), (3, 4), (5, 6)]


def test_a_component_recovers_a_letter_that_the_network_passed_over():
    graph = graph_of(spelt("c", {"a": 0.0005}, "t"))
    assert list(readings(graph)) == ["ct"]
    assert list(readings(with_components(graph, three_blobs()))) == ["ct", "cat"]
