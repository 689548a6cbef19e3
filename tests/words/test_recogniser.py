"""Each short cut in the networks, against the published model run plainly."""

from functools import cache

import numba
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import numpy_helper
from scipy.special import softmax

from pagehound.words.lattice import Lattice
from pagehound.words.networks import building
from pagehound.words.networks.model_files import model_file
from pagehound.words.networks.runtime import Network, blue_green_red, parts_of
from pagehound.words.recogniser import ALTERNATIVES, Recogniser, _likeliest
from pagehound.words.splicing import splice
from tests.words.printing import LETTER, printed


@cache
def plain(role):
    graph = building.float_graph(model_file(role, None))
    return Network(graph.finish({"output": graph.original_output}), 1)


def certain(path):
    symbols = np.array([0 if mark == "." else ord(mark) for mark in path], np.uint32)
    return Lattice(np.arange(len(path) + 1, dtype=np.int32), symbols, np.ones(len(path), "f"))


def test_the_fast_recogniser_agrees_with_the_published_one():
    recogniser = Recogniser(None, 1)
    for line in [*LETTER, "Total: 1,250.00 (net) - 19%"]:
        strip = np.array(printed([line], (560, 48), at=(8, 2), size=32))
        classes = plain("rec").run(blue_green_red(strip))[0].argmax(axis=1)
        expected = parts_of("rec", None)["symbols"][classes]
        lattice = recogniser.read(strip)
        assert lattice.reading().strip() == line
        assert np.mean(lattice.symbols[lattice.starts[:-1]] == expected) > 0.9


def test_the_fast_detector_agrees_with_the_published_one():
    picture = blue_green_red(np.array(printed(shape=(448, 192))))
    fast = Network(parts_of("det", None)["network"], 1).run(picture)[0] > 0.3
    expected = plain("det").run(picture)[0] > 0.3
    assert (fast & expected).sum() > 0.9 * (fast | expected).sum()


@pytest.mark.parametrize("role", ["det", "rec"])
def test_no_sum_of_two_products_overflows_16_bits_on_older_processors(role):
    model = onnx.load_from_string(parts_of(role, None)["network"].tobytes())
    arrays = map(numpy_helper.to_array, model.graph.initializer)
    largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
    assert 2 * 255 * largest <= np.iinfo(np.int16).max


def test_networks_are_built_once_and_again_if_their_file_is_damaged(tmp_path, monkeypatch):
    builds, network = [], np.arange(1000)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        building, "build", lambda *both: builds.append(both) or {"network": network}
    )
    parts_of("det", None)
    assert np.array_equal(parts_of("det", None)["network"], network)
    assert len(builds) == 1
    (kept,) = tmp_path.iterdir()
    for count, damaged in enumerate([kept.read_bytes()[:2000], b"", bytes(2000)], 2):
        kept.write_bytes(damaged)
        assert np.array_equal(parts_of("det", None)["network"], network)
        assert len(builds) == count


@given(st.integers(0, 1000), st.integers(1, 60), st.floats(0.1, 12))
def test_the_sparse_softmax_keeps_the_likeliest_classes(seed, count, spread):
    logits = np.random.default_rng(seed).normal(0, spread, (5, count)).astype(np.float32)
    starts, classes, probabilities = _likeliest(logits)
    for frame, row in enumerate(softmax(logits.astype(float), axis=1)):
        expected = [index for index in np.argsort(-row)[:ALTERNATIVES] if row[index] >= 1e-4]
        entries = slice(starts[frame], starts[frame + 1])
        assert classes[entries].tolist() == expected
        assert probabilities[entries] == pytest.approx(row[expected], rel=1e-3)


@pytest.mark.parametrize("after", ["c..d.e..f.g", "c.d..e..f.g", "c...de..f.g", ".cd..e.f..g"])
def test_a_splice_neither_doubles_nor_loses_a_letter_that_moved(after):
    lattice = splice(certain("a.b.c..d.e.."), certain(after), 8)
    assert (lattice.reading(), len(lattice)) == ("abcdefg", 15)
