"""From a strip of pixels that holds one line to its lattice."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pagehound.words.alphabet import class_symbols
from pagehound.words.lattice import Lattice
from pagehound.words.model_files import model_file

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

RECOGNISER_VERSION = 1


def open_network(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def planes(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    colour = np.stack([image] * 3) if image.ndim == 2 else image.transpose(2, 0, 1)[::-1]
    return colour[None].astype(np.float32) / 127.5 - 1


class Recogniser:
    def __init__(self, model_folder: Path | None, threads: int) -> None:
        self._network = open_network(model_file("rec", model_folder), threads)
        self._symbols = np.array(class_symbols(model_folder), np.uint32)

    def read(self, strip: NDArray[np.uint8]) -> Lattice:
        posteriors = self._network.run(None, {"x": planes(strip)})[0][0]
        frames, classes = np.nonzero(posteriors >= np.minimum(2e-4, posteriors.max(1)[:, None]))
        kept = posteriors[frames, classes]
        order = np.lexsort((-kept, frames))
        order = order[np.arange(len(order)) - np.searchsorted(frames, frames) < 12]
        starts = np.searchsorted(frames[order], np.arange(len(posteriors) + 1)).astype(np.int32)
        return Lattice(starts, self._symbols[classes[order]], kept[order])
