"""The pretrained networks, made ready to run. This takes a moment, so nothing is kept on disk."""

import hashlib
import os
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from pagehound.imaging.scaling import Pixels
from pagehound.words.networks.graph_editor import GraphEditor
from pagehound.words.networks.model_files import load_model
from pagehound.words.networks.quantisation import quantise_backbone

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read once, on import.
import onnxruntime


class Network:
    def __init__(self, model: bytes, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # A plan would be kept for every shape of input, and hardly two are alike.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def run(self, item: Pixels | NDArray[np.float32]) -> list[NDArray[np.float32]]:
        """The outputs for one item, which is given and returned without a batch axis."""
        return [output[0] for output in self._session.run(None, {self._input: item[None]})]


def blue_green_red(picture: Pixels) -> Pixels:
    """A grey or RGB picture in the channels that the networks were trained on."""
    if picture.ndim == 2:
        return np.stack([picture] * 3, axis=2)
    return np.ascontiguousarray(picture[:, :, ::-1])


def float_graph(path: Path) -> GraphEditor:
    """A PP-OCR model as it was published, but taking bytes with their channels last."""
    graph = GraphEditor(load_model(path))
    planes = graph.add("Transpose", "image", perm=[0, 3, 1, 2])
    halves = graph.add(
        "Div", graph.add("Cast", planes, to=onnx.TensorProto.FLOAT), np.float32(127.5)
    )
    graph.replace(graph.original_input, graph.add("Sub", halves, np.float32(1)))
    return graph


def activations_file(path: Path) -> Path:
    """Where scripts/measure_activations.py records how large this very model's tensors get."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Path(__file__).parent / "activations" / f"{digest[:16]}.npz"


def fastest_graph(path: Path) -> tuple[GraphEditor, bool]:
    """The model, and whether it is one of those that were measured and so run in 8 bits."""
    graph = float_graph(path)
    table = activations_file(path)
    if measured := table.exists():
        with np.load(table) as arrays:
            quantise_backbone(graph, {name: arrays[name].astype(np.float32) for name in arrays})
    return graph, measured
