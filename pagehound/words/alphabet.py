"""The characters that the recogniser can read."""

from functools import cache
from pathlib import Path

from pagehound.errors import Misconfigured
from pagehound.words.lattice import BLANK, SPACE
from pagehound.words.networks.model_files import load_model, model_file


@cache
def class_symbols(model_folder: Path | None = None) -> tuple[int, ...]:
    """The lattice symbol of each of the recogniser's output classes, in order."""
    path = model_file("rec", model_folder)
    listed = {entry.key: entry.value for entry in load_model(path).metadata_props}.get("character")
    if listed is None:
        raise Misconfigured(
            f"{path} does not list its characters. Use a recogniser as RapidOCR publishes them,"
            " with a `character` entry in its metadata."
        )
    entries = listed.removesuffix("\n").split("\n")
    return (BLANK, *(SPACE if entry.isspace() else ord(entry[0]) for entry in entries), SPACE)


@cache
def readable_characters(model_folder: Path | None = None) -> frozenset[str]:
    """Every character that can appear in a reading, as printed (not folded)."""
    return frozenset(chr(symbol) for symbol in class_symbols(model_folder) if symbol != BLANK)
