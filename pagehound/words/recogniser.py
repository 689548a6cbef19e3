"""From a strip of pixels that holds one line to its lattice."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from pagehound.errors import Misconfigured
from pagehound.imaging.scaling import Pixels
from pagehound.jit import jit
from pagehound.words.alphabet import class_symbols
from pagehound.words.lattice import Lattice
from pagehound.words.networks.graph_editor import GraphEditor
from pagehound.words.networks.model_files import model_file
from pagehound.words.networks.runtime import Network, blue_green_red, fastest_graph
from pagehound.words.splicing import splice

FRAME_WIDTH = 8
FULL_HEIGHT = 48

ALTERNATIVES = 12
_LEAST_PROBABILITY = 1e-4
_LONGEST_PIECE = 192  # In frames. Attention costs the square of a piece's length.
_OVERLAP = 24
# Latin, Greek, punctuation and currencies: a twentieth of the output layer.
_FIRST_RARE = 0x2100
# Where another character stands, no common class scores this high, not even the blank.
_CONVINCING_LOGIT = 12


class Recogniser:
    def __init__(self, model_folder: Path | None, threads: int) -> None:
        path = model_file("rec", model_folder)
        graph, measured = fastest_graph(path)
        self._symbols = np.array(class_symbols(model_folder), np.uint32)
        self._common = self._symbols
        self._whole_layer: Network | None = None
        self.least_height = FULL_HEIGHT
        if measured:
            self._common = self._symbols[self._symbols < _FIRST_RARE]
            outputs, whole_layer = _split_output_layer(graph, self._symbols < _FIRST_RARE)
            self._whole_layer = Network(whole_layer, threads)
            self.least_height = _accept_lower_strips(graph)
        else:
            outputs = {"logits": graph.add("Log", graph.original_output)}
        self._network = Network(graph.finish(outputs), threads)
        logits = self._network.run(np.zeros((FULL_HEIGHT, 4 * FRAME_WIDTH, 3), np.uint8))[0]
        if logits.shape != (4, len(self._common)):
            raise Misconfigured(f"{path} is not a PP-OCR recogniser for the characters it lists.")

    def read(self, strip: Pixels) -> Lattice:
        """`strip` is grey or RGB, `least_height` or `FULL_HEIGHT` high, and whole frames wide."""
        frames = strip.shape[1] // FRAME_WIDTH
        lattice = self._read_piece(strip[:, : _LONGEST_PIECE * FRAME_WIDTH])
        while len(lattice) < frames:
            start = (len(lattice) - _OVERLAP) * FRAME_WIDTH
            piece = self._read_piece(strip[:, start : start + _LONGEST_PIECE * FRAME_WIDTH])
            lattice = splice(lattice, piece, _OVERLAP)
        return lattice

    def _read_piece(self, strip: Pixels) -> Lattice:
        logits, *features = self._network.run(blue_green_red(strip))
        symbols = self._common
        if self._whole_layer and (odd := logits.max(axis=1) < _CONVINCING_LOGIT).any():
            winners = self._whole_layer.run(features[0][odd])[0].argmax(axis=1)
            if (self._symbols[winners] >= _FIRST_RARE).any():
                logits, symbols = self._whole_layer.run(features[0])[0], self._symbols
        starts, classes, probabilities = _likeliest(logits)
        return Lattice(starts, symbols[classes], probabilities)


def _split_output_layer(
    graph: GraphEditor, common: NDArray[np.bool_]
) -> tuple[dict[str, str], bytes]:
    """Outputs that score the common classes alone, and a model from features to every class."""
    addition = graph.maker(graph.maker(graph.original_output).input[0])
    features, weights_name = graph.maker(addition.input[0]).input
    weights, bias = graph.constant(weights_name), graph.constant(addition.input[1])
    logits = graph.add("Add", graph.add("MatMul", features, weights[:, common]), bias[common])
    layer = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"]), helper.make_node("Add", ["y", "b"], ["z"])],
        "output layer",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, "frames", len(weights)])],
        [helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(bias, "b")],
    )
    return {"logits": logits, "features": features}, graph.serialise(layer)


def _accept_lower_strips(graph: GraphEditor) -> int:
    """The backbone ends in a mean over three rows. Padded, it also takes the two of 32 pixels."""
    pool = next(node for node in graph.original_nodes if node.op_type == "AveragePool")
    options = {"kernel_shape": [3, 2], "strides": [3, 2], "pads": [0, 0, 1, 0]}
    graph.replace(pool.output[0], graph.add("AveragePool", pool.input[0], **options))
    return 32


@jit
def _likeliest(
    logits: NDArray[np.float32],
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]:
    """A sparse softmax of (frames, classes): starts, classes and probabilities, as in a lattice."""
    starts = np.zeros(len(logits) + 1, np.int32)
    classes = np.zeros(len(logits) * ALTERNATIVES + 1, np.int32)
    shares = np.zeros(len(classes), np.float32)
    for frame in range(len(logits)):
        row = logits[frame]
        top = row[0]
        for logit in row:
            top = max(top, logit)
        first = stop = int(starts[frame])
        total = 0.0
        for index in range(len(row)):
            if row[index] < top - 14:  # Less than a millionth of the best.
                continue
            share = np.exp(row[index] - top)
            total += share
            place = stop
            while place > first and shares[place - 1] < share:
                shares[place], classes[place] = shares[place - 1], classes[place - 1]
                place -= 1
            shares[place], classes[place] = share, index
            stop = min(stop + 1, first + ALTERNATIVES)
        for place in range(first, stop):
            shares[place] /= total
        while stop > first + 1 and shares[stop - 1] < _LEAST_PROBABILITY:
            stop -= 1
        starts[frame + 1] = stop
    return starts, classes[: starts[-1]], shares[: starts[-1]].copy()
