"""The characters that the recogniser can read."""

from functools import cache
from pathlib import Path

from pagehound.words.lattice import BLANK
from pagehound.words.networks.runtime import parts_of


@cache
def readable_characters(model_folder: Path | None = None) -> frozenset[str]:
    """Every character that can appear in a reading, as printed (not folded)."""
    return frozenset(map(chr, parts_of("rec", model_folder)["symbols"].tolist())) - {chr(BLANK)}
