"""Recognition of a word image, with or without a lexicon."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.words.code_points import pack
from pagehound.words.folding import fold
from pagehound.words.lattice import Lattice
from pagehound.words.page_text import PageText
from pagehound.words.reduction.confidence import reading_probability, word_probabilities
from pagehound.words.reduction.crf import LetterPairs
from pagehound.words.reduction.iterative import reduce_lexicon, rerank
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.reduction.word_model import Effort, WordModel

RECOGNITION_SIZE = 10
RECOGNITION = Effort(candidates=4, solutions=5, reach=8.0, sizes=(30, RECOGNITION_SIZE))


@dataclass(frozen=True, slots=True)
class Recognition:
    text: str
    """The best word of the lexicon as the user spelt it, or without a lexicon the reading."""
    confidence: float
    """The probability that `text` is what the picture shows; low if no word fits."""
    reading: str
    """What the network reads unaided."""
    reduced_lexicon: tuple[str, ...]
    """Best first, spelt like `text`. Without a lexicon, the folded reading and its rivals."""
    diverse_solutions: tuple[str, ...]
    """Folded, best first."""


def best_words(model: WordModel, lexicon: Lexicon) -> tuple[list[str], list[str]]:
    """The ten best words of the lexicon, and the diverse solutions that chose them."""
    reduced = reduce_lexicon(model, lexicon)
    solutions = model.solutions(LetterPairs(pack(reduced)[0]))
    # The last solutions may lead back to a word that an earlier round dropped.
    words = list(dict.fromkeys(reduced + lexicon.nearest(solutions, 1)))
    ranked = rerank(words, solutions, model.fits(words), model.effort.tie)
    return ranked[:RECOGNITION_SIZE], solutions


def recognize(
    text: PageText, lexicon: Lexicon | None, picture: NDArray[np.uint8] | None = None
) -> Recognition:
    """`text` is a word image read as one line; its `picture` adds connected-component nodes."""
    if not text.lines:
        return Recognition("", 0.0, "", (), ())
    (line,) = text.lines
    upright = None if picture is None else np.rot90(picture, text.rotation // 90)
    model = WordModel(line.lattice, RECOGNITION, upright)
    if lexicon is None:
        if not (reading := fold(line.text)):
            return Recognition(line.text, 0.0, line.text, (), ())
        solutions = model.solutions(None)
        confidence = reading_probability(model.log_likelihoods([reading])[0])
        rivals = tuple(dict.fromkeys([reading, *solutions]))
        return Recognition(line.text, confidence, line.text, rivals, tuple(solutions))
    words, solutions = best_words(model, lexicon)
    spelt = tuple(lexicon.spelling(word, line.text) for word in words)
    confidence = word_probabilities(model, words, len(lexicon))[0]
    return Recognition(spelt[0], confidence, line.text, spelt, tuple(filter(None, solutions)))


def warm() -> None:
    """Compile or load every loop that recognition and reduction use."""
    lattice = Lattice(
        np.array([0, 1], np.int32), np.array([ord("1")], np.uint32), np.ones(1, np.float32)
    )
    best_words(WordModel(lattice, RECOGNITION), Lexicon.from_words(map(str, range(1000))))
