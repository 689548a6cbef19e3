"""Where the pretrained networks are."""

import importlib.util
from pathlib import Path
from typing import Literal

import onnx
from google.protobuf.message import DecodeError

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


def load_model(path: Path) -> onnx.ModelProto:
    complaint = Misconfigured(f"{path} is not an ONNX model. Download it again.")
    try:
        model = onnx.load(path)
    except DecodeError as error:
        raise complaint from error
    if not model.graph.input:
        raise complaint
    return model
