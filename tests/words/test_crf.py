from itertools import pairwise, product

import numpy as np
import pytest

from pagehound.words.code_points import pack
from pagehound.words.reduction.candidate_graph import Candidate
from pagehound.words.reduction.crf import PAIRWISE_WEIGHT, LetterPairs, infer
from pagehound.words.reduction.diverse import diverse_solutions
from pagehound.words.reduction.recognition import RECOGNITION
from pagehound.words.reduction.word_model import WordModel
from tests.words.sketched_lattices import lattice_of, spelt

LABELS = ["", "a", "b", "c"]


def random_chain(seed):
    random = np.random.default_rng(seed)
    nodes = random.integers(1, 6)
    unary = random.exponential(2, (nodes, len(LABELS)))
    unary[:, 0] = unary[random.integers(nodes), random.integers(1, 4)] = np.inf
    return unary, random.exponential(1, (len(LABELS),) * 2), random.random(nodes) < 0.3


def every_energy(unary, pairs, touching):
    return {
        labels: unary[range(len(unary)), labels].sum()
        + sum(pairs[pair] for pair in pairwise((0, *labels, 0)))
        for labels in product(range(1, len(LABELS)), repeat=len(unary))
        if not any(touching[i] and labels[i - 1] == labels[i] for i in range(1, len(labels)))
    }


@pytest.mark.parametrize("seed", range(40))
def test_inference_equals_brute_force(seed):
    chain = random_chain(seed)
    energies = every_energy(*chain)
    labelling = np.empty(len(chain[0]), np.int64)
    assert infer(*chain, labelling) == pytest.approx(min(energies.values()))
    assert tuple(labelling) == min(energies, key=energies.get)


@pytest.mark.parametrize("seed", range(40))
def test_diverse_solutions_equal_brute_force_with_a_rising_lambda(seed):
    unary, pairs, touching = random_chain(seed)
    energies, chosen = every_energy(unary, pairs, touching), []
    for _ in range(4):
        shared = {new: sum(np.equal(new, old).sum() for old in chosen) for new in energies}
        for diversity in 0.25 * 1.25 ** np.arange(30):
            best = min((energies[new] + diversity * shared[new], new) for new in energies)[1]
            if best not in chosen:
                chosen.append(best)
                break
    expected = ["".join(LABELS[i] for i in labels) for labels in sorted(chosen, key=energies.get)]
    assert diverse_solutions([Candidate(unary, touching, 0.0)], LABELS, pairs, 4, 150.0) == expected


def test_lambda_rises_until_each_solution_differs():
    frames = spelt({"c": 0.99, "e": 0.01}, {"a": 0.998, "o": 0.002}, {"t": 0.95, "l": 0.05})
    assert WordModel(lattice_of(frames), RECOGNITION).solutions(None)[:4] == [
        "cat",
        "cal",
        "eat",
        "cot",
    ]


def test_a_certain_word_has_one_solution():
    assert WordModel(lattice_of(spelt("Köln")), RECOGNITION).solutions(None) == ["koln"]


def test_pairwise_terms_fall_as_a_pair_grows_common():
    terms = LetterPairs(pack(["ab", "abss"])[0]).pairwise_terms(["", "a", "b", "ss"])
    counts = [[0, 2, 0, 0], [0, 0, 2, 0], [1, 0, 0, 1], [1, 0, 0, 1]]
    assert terms == pytest.approx(PAIRWISE_WEIGHT / (1 + np.array(counts)))


def test_the_lexicon_settles_what_the_network_cannot():
    model = WordModel(lattice_of(spelt("t", {"b": 0.53, "h": 0.47}, "e")), RECOGNITION)
    assert model.solutions(None) == ["tbe", "the"]
    assert model.solutions(LetterPairs(pack(["this", "she"])[0])) == ["the", "tbe"]
