import itertools

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from pagehound.layout.descriptor import SIZE, run_length_descriptor, turns
from pagehound.layout.run_lengths import run_length_histograms


def plain_histograms(ink):
    """The paper's steps 3 and 4, a run at a time."""
    height, width = ink.shape
    histograms = []
    for grid in (1, 2, 4):
        for y, x in itertools.product(range(grid), repeat=2):
            rows = slice(height * y // grid, height * (y + 1) // grid)
            region = ink[rows, width * x // grid : width * (x + 1) // grid]
            offsets = range(-height, width)
            diagonals = [region.diagonal(offset) for offset in offsets]
            antidiagonals = [region[:, ::-1].diagonal(offset) for offset in offsets]
            counts = np.zeros((4, 2, 9), int)
            for direction, lines in enumerate((region, region.T, diagonals, antidiagonals)):
                for line in lines:
                    for colour, run in itertools.groupby(line.tolist()):
                        length = len(list(run))
                        counts[direction, int(colour), min((length - 1).bit_length(), 8)] += 1
            histograms.append(counts)
    return np.array(histograms)


def blots(height, width, seed):
    """Rectangles of every size, so that every bin of length is met."""
    random = np.random.default_rng(seed)
    ink = random.random((height, width)) < random.choice([0, 0.002, 0.5, 1])
    for _ in range(random.integers(12)):
        y, x = random.integers((height, width))
        down, right = 2 ** random.integers(9, size=2) + random.integers(2, size=2)
        ink[y : y + down, x : x + right] ^= True
    return ink


sides = st.integers(1, 200) | st.sampled_from([63, 64, 65, 127, 128, 129, 256])


@given(sides, sides, st.integers(0, 1000))
@example(804, 620, 1)
@example(3, 2000, 2)
def test_bit_parallel_histograms_equal_plain_ones(height, width, seed):
    ink = blots(height, width, seed)
    np.testing.assert_array_equal(run_length_histograms(ink), plain_histograms(ink))


def test_the_descriptor_is_the_root_of_the_normalised_histograms():
    ink = blots(90, 70, 3)
    counts = plain_histograms(ink).ravel()
    assert len(counts) == SIZE == 1512
    np.testing.assert_allclose(run_length_descriptor(ink) ** 2, counts / counts.sum(), rtol=1e-5)


@given(st.integers(1, 80), st.integers(1, 80), st.integers(0, 1000))
def test_turning_a_page_clockwise_permutes_its_descriptor(height, width, seed):
    ink = blots(4 * height, 4 * width, seed)
    turned = [run_length_descriptor(np.rot90(ink, -quarters)) for quarters in range(4)]
    np.testing.assert_array_equal(turns(run_length_descriptor(ink)), turned)
