"""Where the pretrained networks are."""

import hashlib
import importlib.util
from pathlib import Path
from typing import Literal

from pagehound.errors import Misconfigured

Role = Literal["det", "rec"]


def model_file(role: Role, folder: Path | None) -> Path:
    """The line detector or the recogniser: from `folder`, or else the one RapidOCR ships."""
    if folder is None:
        # Importing RapidOCR would take a second, and only its files are needed.
        package = importlib.util.find_spec("rapidocr")
        if package is None or package.origin is None:
            raise Misconfigured("The rapidocr package, which holds the models, is not installed.")
        return Path(package.origin).parent / "models" / f"PP-OCRv6_{role}_small.onnx"
    files = sorted(folder.glob(f"*{role}*.onnx"))
    if len(files) != 1:
        raise Misconfigured(
            f"The model folder {folder} holds {len(files)} files named like *{role}*.onnx. It needs"
            " one PP-OCR detector (*det*.onnx) and one PP-OCR recogniser (*rec*.onnx)."
        )
    return files[0]


def activations_file(path: Path) -> Path:
    """Where scripts/measure_activations.py records how large this very model's tensors get."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Path(__file__).parent / "activations" / f"{digest[:16]}.npz"
