"""The pretrained networks, made ready to run."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from pagehound.imaging.scaling import Pixels
from pagehound.words.networks.model_files import Role, activations_file, model_file

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read once, on import.
import onnxruntime

_HERE = Path(__file__).parent
_NOT_KEPT = OSError, EOFError, ValueError, BadZipFile


class Network:
    def __init__(self, model: NDArray[np.uint8], threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # A plan would be kept for every shape of input, and hardly two are alike.
        options.enable_mem_pattern = False
        # Each network's arena would stay as large as it ever was.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(model.tobytes(), options, ["CPUExecutionProvider"])
        self._session, self._input = session, session.get_inputs()[0].name

    def run(self, item: Pixels | NDArray[np.float32]) -> list[NDArray[np.float32]]:
        """The outputs for one item, which is given and returned without a batch axis."""
        return [output[0] for output in self._session.run(None, {self._input: item[None]})]


def blue_green_red(picture: Pixels) -> Pixels:
    """A grey or RGB picture in the channels that the networks were trained on, and one spare."""
    code = cv2.COLOR_GRAY2BGRA if picture.ndim == 2 else cv2.COLOR_RGB2BGRA
    return np.asarray(cv2.cvtColor(picture, code), np.uint8)


def parts_of(role: Role, folder: Path | None) -> dict[str, NDArray[Any]]:
    """A model's `network`. A recogniser also has the lattice `symbols` of all its classes, those
    `common` ones that its network scores, and, if they are fewer, the `whole_layer` for all.

    Building them takes a second, so they are kept where Numba keeps compiled code.
    """
    path = model_file(role, folder)
    table = activations_file(path)
    recipe = hashlib.sha256()
    for source in [*sorted(_HERE.glob("*.py")), *table.parent.glob(table.name)]:
        recipe.update(source.read_bytes())
    kept = Path(numba.config.CACHE_DIR or _HERE / "__pycache__") / f"{role}-{table.name}"
    with suppress(*_NOT_KEPT), kept.open("rb") as file, np.load(file) as saved:
        if saved["recipe"] == recipe.hexdigest():
            return dict(saved)

    from pagehound.words.networks.building import build

    parts = build(role, path) | {"recipe": np.array(recipe.hexdigest())}
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=kept.parent) as drafts:
            np.savez(draft := Path(drafts) / kept.name, allow_pickle=False, **parts)
            draft.replace(kept)
    return parts
