"""Many strings as one array, which is how compiled loops take them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

BOUNDARY = "\n"


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def pack(words: Iterable[str]) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """`letters, bounds`, where folded word `i` is `letters[bounds[i] + 1 : bounds[i + 1]]`."""
    letters = code_points(BOUNDARY.join(["", *words, ""]))
    return letters, (letters == ord(BOUNDARY)).nonzero()[0]
