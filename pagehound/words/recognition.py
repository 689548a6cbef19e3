"""Recognition of a word image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.words.folding import fold
from pagehound.words.lexicon import Lexicon
from pagehound.words.page_text import PageText


@dataclass(frozen=True, slots=True)
class Recognition:
    text: str
    confidence: float
    reading: str
    reduced_lexicon: tuple[str, ...]
    diverse_solutions: tuple[str, ...]


def recognize(
    text: PageText, lexicon: Lexicon | None, picture: NDArray[np.uint8] | None = None
) -> Recognition:
    reading = text.text
    best = reading if lexicon is None else lexicon.spelling(lexicon.nearest([fold(reading)], 1)[0])
    return Recognition(best, text.confidence, reading, (best,), (fold(reading),))
