"""From a strip of pixels that holds one line to its lattice."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import Misconfigured
from pagehound.imaging.scaling import Pixels
from pagehound.jit import jit
from pagehound.words.lattice import Lattice
from pagehound.words.networks.model_files import model_file
from pagehound.words.networks.runtime import Network, blue_green_red, parts_of
from pagehound.words.splicing import splice

FRAME_WIDTH = 8
FULL_HEIGHT = 48
_LOW_HEIGHT = 32

ALTERNATIVES = 12
_LEAST_PROBABILITY = 1e-4
_LONGEST_PIECE = 192  # In frames. Attention costs the square of a piece's length.
_OVERLAP = 24
# Where another character stands, no common class scores this high, not even the blank.
_CONVINCING_LOGIT = 12


class Recogniser:
    def __init__(self, model_folder: Path | None, threads: int) -> None:
        parts = parts_of("rec", model_folder)
        self._symbols, self._common = parts["symbols"], parts["common"]
        self._network = Network(parts["network"], threads)
        rebuilt = "whole_layer" in parts
        self._whole_layer = Network(parts["whole_layer"], threads) if rebuilt else None
        self.least_height = _LOW_HEIGHT if rebuilt else FULL_HEIGHT
        logits = self._network.run(np.zeros((FULL_HEIGHT, 4 * FRAME_WIDTH, 4), np.uint8))[0]
        if logits.shape != (4, len(self._common)):
            path = model_file("rec", model_folder)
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
            if (self._symbols[winners] > self._common.max()).any():
                logits, symbols = self._whole_layer.run(features[0])[0], self._symbols
        starts, classes, probabilities = _likeliest(logits)
        return Lattice(starts, symbols[classes], probabilities)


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
