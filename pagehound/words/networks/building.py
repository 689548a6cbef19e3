"""From a published model to the graphs that are run."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from pagehound.errors import Misconfigured
from pagehound.words.lattice import BLANK, SPACE
from pagehound.words.networks.graph_editor import GraphEditor
from pagehound.words.networks.model_files import Role, activations_file
from pagehound.words.networks.quantisation import quantise

# Latin, Greek, punctuation and currencies come before this: a twentieth of the output layer.
_FIRST_RARE = 0x2100


def build(role: Role, path: Path) -> dict[str, NDArray[Any]]:
    """The parts that `runtime.parts_of` describes. A model that was measured runs in 8 bits."""
    graph, table = float_graph(path), activations_file(path)
    if table.exists():
        with np.load(table) as arrays:
            quantise(graph, {name: arrays[name].astype(np.float32) for name in arrays})
    if role == "det":
        return {"network": graph.finish({"cores": graph.original_output})}
    symbols = _symbols(graph, path)
    if not table.exists():
        network = graph.finish({"logits": graph.add("Log", graph.original_output)})
        return {"network": network, "symbols": symbols, "common": symbols}
    common = symbols < _FIRST_RARE
    outputs, whole_layer = _split_output_layer(graph, common)
    _accept_lower_strips(graph)
    networks = {"network": graph.finish(outputs), "whole_layer": whole_layer}
    return networks | {"symbols": symbols, "common": symbols[common]}


def float_graph(path: Path) -> GraphEditor:
    """A PP-OCR model as it was published, but taking bytes with their channels last."""
    try:
        graph = GraphEditor(onnx.load(path))
    except (DecodeError, IndexError) as error:
        raise Misconfigured(f"{path} is not an ONNX model. Download it again.") from error
    planes = graph.add("Transpose", "image", perm=[0, 3, 1, 2])
    colours = graph.add("Gather", planes, np.arange(3), axis=1)
    floats = graph.add("Cast", colours, to=onnx.TensorProto.FLOAT)
    halves = graph.add("Div", floats, np.float32(127.5))
    graph.replace(graph.original_input, graph.add("Sub", halves, np.float32(1)))
    return graph


def _symbols(graph: GraphEditor, path: Path) -> NDArray[np.uint32]:
    if "character" not in graph.metadata:
        raise Misconfigured(
            f"{path} does not list its characters. Use a recogniser as RapidOCR publishes them,"
            " with a `character` entry in its metadata."
        )
    entries = graph.metadata["character"].removesuffix("\n").split("\n")
    listed = (SPACE if entry.isspace() else ord(entry[0]) for entry in entries)
    return np.array([BLANK, *listed, SPACE], np.uint32)


def _split_output_layer(
    graph: GraphEditor, common: NDArray[np.bool_]
) -> tuple[dict[str, str], NDArray[np.uint8]]:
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


def _accept_lower_strips(graph: GraphEditor) -> None:
    """The backbone ends in a mean over three rows. Padded, it also takes the two of 32 pixels."""
    pool = next(node for node in graph.original_nodes if node.op_type == "AveragePool")
    options = {"kernel_shape": [3, 2], "strides": [3, 2], "pads": [0, 0, 1, 0]}
    graph.replace(pool.output[0], graph.add("AveragePool", pool.input[0], **options))
