from math import log

import numpy as np
import pytest

from pagehound.words.likelihood import FLOOR, Likelihood
from tests.words.sketched_lattices import every_word, lattice_of, page_of, random_frames, spelt


@pytest.mark.parametrize("seed", range(30))
def test_likelihood_is_the_sum_over_every_path(seed):
    lattice = lattice_of(random_frames(seed, "sSßé-", 7))
    expected = every_word(lattice) | {"x": 0.0}
    found = np.exp(Likelihood(lattice, floor=0.0).log(list(expected)))
    assert found == pytest.approx(list(expected.values()), abs=1e-9)


def test_each_letter_that_the_lattice_lacks_costs_the_floor():
    scores = Likelihood(lattice_of(spelt("cat"))).log(["cat", "cut", "at", "cart", "dug"])
    assert (scores / log(FLOOR)).round().tolist() == [0, 1, 1, 1, 3]


def test_words_are_scored_on_their_own_frames():
    (line,) = page_of(spelt("to"), spelt({"b": 0.75, "h": 0.25}, "e")).lines
    first, second = (word.frames for word in line.words)
    scores = Likelihood(line.lattice).log(["to", "be", "he"], [first, second, second])
    assert np.exp(scores) == pytest.approx([1, 0.75, 0.25], abs=1e-3)


def test_a_long_line_does_not_underflow():
    lattice = lattice_of(spelt(*[{"a": 0.1, "b": 0.9}] * 400))
    (score,) = Likelihood(lattice, floor=0.0).log(["a" * 400])
    assert score == pytest.approx(400 * log(0.1))


def test_a_word_longer_than_the_lattice_scores_lowest_but_finite():
    wrong, impossible = Likelihood(lattice_of(spelt("a"))).log(["xyz", "abcdefgh"])
    assert -np.inf < impossible < wrong
