"""Iterative lexicon reduction, and the reduced lexicons by which a page's words are indexed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from math import log

import numpy as np
from numpy.typing import NDArray

from pagehound.words.code_points import pack
from pagehound.words.folding import fold
from pagehound.words.lattice import Lattice
from pagehound.words.likelihood import Likelihood
from pagehound.words.page_text import PageText
from pagehound.words.reduction.confidence import word_probabilities
from pagehound.words.reduction.crf import LetterPairs
from pagehound.words.reduction.edit_distance import average_edit_distance, group_edit_distances
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.reduction.retrieval import RETRIEVAL_SIZE
from pagehound.words.reduction.word_model import Effort, WordModel

RETRIEVAL = Effort(candidates=3, solutions=4, reach=4.0, sizes=(10, RETRIEVAL_SIZE), shortfall=8.0)
THETA = 3.5
"""The average edit distance at which a reduced lexicon shrinks to its first word."""

_LONGEST = 64
"""Letters. A longer run of text is indexed as it was read."""
_SURE = log(0.95)
"""The log-likelihood of a reading that needs no alternatives."""
_SURE_OUTSIDE = log(0.998)
"""The same for a reading that the lexicon lacks, which is a reason for doubt."""
_CONFIDENT = log(0.3)
"""The log-likelihood of a reading that is indexed although the lexicon lacks it."""
_HOPELESS = 0.01
"""The probability below which a lexicon word is not worth its place in the index."""


def rerank(
    words: Sequence[str], solutions: Sequence[str], fits: NDArray[np.float64], tie: int
) -> list[str]:
    """By group edit distance, with ties going to the word that fits the network's output best.

    Some solution is nearly always a stray word of a large lexicon, at distance 0, so words within
    `tie` edits of the nearest count as tied with it.
    """
    distances = group_edit_distances(words, solutions)
    order = np.lexsort((distances, -fits, np.maximum(distances, distances.min() + tie)))
    return [words[index] for index in order.tolist()]


def reduce_lexicon(model: WordModel, lexicon: Lexicon) -> list[str]:
    """Infer, keep the nearest words, and infer again with their sharper pairwise terms."""
    effort = model.effort
    solutions = model.solutions(lexicon.letter_pairs)
    words = lexicon.nearest(solutions, effort.sizes[0], effort.radius)
    if not words:
        return []
    fits = model.fits(words)
    hopeful = fits >= fits.max() - effort.shortfall
    words = rerank([*compress(words, hopeful)], solutions, fits[hopeful], effort.tie)
    del words[effort.sizes[0] :]
    for size in effort.sizes[1:]:
        if len(words) > size:
            solutions = model.solutions(LetterPairs(pack(words)[0]))
            words = rerank(words, solutions, model.fits(words), effort.tie)[:size]
    return words


def partial_reduction(words: Sequence[str], theta: float = THETA) -> tuple[str, ...]:
    """Words that are alike may be confused, and are all kept. Of unlike ones, the first is."""
    return tuple(words[:1] if average_edit_distance(words) >= theta else words)


def reduce_page(text: PageText, lexicon: Lexicon | None) -> PageText:
    """Fill every word's reduced lexicon, from the lattices alone."""
    lines = []
    for line in text.lines:
        readings = [fold(word.text) for word in line.words]
        likelihoods = Likelihood(line.lattice).log(
            [reading[:_LONGEST] for reading in readings], [word.frames for word in line.words]
        )
        words = []
        for word, reading, likelihood in zip(
            line.words, readings, likelihoods.tolist(), strict=True
        ):
            if not reading:
                terms: tuple[str, ...] = ()
            elif len(reading) > _LONGEST or _is_sure(reading, likelihood, lexicon):
                terms = (reading,)
            else:
                terms = _terms(line.lattice.cut(*word.frames), reading, likelihood, lexicon)
            words.append(replace(word, reduced_lexicon=terms))
        lines.append(replace(line, words=tuple(words)))
    return replace(text, lines=tuple(lines))


def _is_sure(reading: str, likelihood: float, lexicon: Lexicon | None) -> bool:
    if likelihood >= _SURE_OUTSIDE:
        return True
    return likelihood >= _SURE and (lexicon is None or reading in lexicon)


def _terms(
    lattice: Lattice, reading: str, likelihood: float, lexicon: Lexicon | None
) -> tuple[str, ...]:
    """The reduced lexicon of a word that is in doubt."""
    # The better the reading, the less is to be found far from it.
    radius = 3 if likelihood < _CONFIDENT else 0 if lexicon and reading in lexicon else 1
    model = WordModel(lattice, replace(RETRIEVAL, radius=radius))
    likely: list[str] = []
    if lexicon is not None and (words := reduce_lexicon(model, lexicon)):
        probabilities = word_probabilities(model, words, len(lexicon))
        likely = [word for word, p in zip(words, probabilities, strict=True) if p >= _HOPELESS]
        if sum(probabilities) >= 0.5:
            terms = partial_reduction(likely)
            # Names and invoice numbers are in no dictionary.
            if likelihood >= _CONFIDENT and reading not in terms:
                return (*terms[: RETRIEVAL_SIZE - 1], reading)
            return terms
    # No lexicon word is probable, so the solutions themselves are candidates.
    candidates = dict.fromkeys([reading, *likely, *model.solutions(None)])
    return partial_reduction([*candidates][:RETRIEVAL_SIZE])
