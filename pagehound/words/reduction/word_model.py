"""One word's evidence, as lexicon reduction consults it round after round."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp, inf

import numpy as np
from numpy.typing import NDArray

from pagehound.words.folding import fold
from pagehound.words.lattice import Lattice
from pagehound.words.likelihood import Likelihood
from pagehound.words.reduction.candidate_graph import LETTER_BONUS, Candidate, CandidateGraph
from pagehound.words.reduction.components import with_components
from pagehound.words.reduction.crf import LetterPairs
from pagehound.words.reduction.diverse import diverse_solutions

_MOST_FRAMES = 600
"""About 200 letters. Anything longer is no word, and its best reading is its only solution."""


@dataclass(frozen=True, slots=True)
class Effort:
    """How far to look beyond the best reading."""

    candidates: int
    solutions: int
    reach: float
    """A solution that is `exp(reach)` times less likely than the best is left out."""
    sizes: tuple[int, ...]
    """Of the lexicon, after each round of reduction."""
    radius: int | None = None
    """The greatest group edit distance of a word worth keeping."""
    shortfall: float = inf
    """How much worse than the best a lexicon word may fit, and still go on to another round."""
    tie: int = 1
    """Words within this many edits of the nearest count as tied with it."""


class WordModel:
    def __init__(
        self, lattice: Lattice, effort: Effort, picture: NDArray[np.uint8] | None = None
    ) -> None:
        self.effort = effort
        self.labels = [""]
        self.candidates: list[Candidate] = []
        self._lattice = lattice
        self._known: dict[str, float] = {}
        if 0 < len(lattice) <= _MOST_FRAMES:
            graph = CandidateGraph.from_lattice(lattice, faintest=exp(-effort.reach))
            if picture is not None:
                graph = with_components(graph, picture)
            self.labels = graph.labels
            self.candidates = graph.candidates(effort.candidates, effort.reach)

    def solutions(self, pairs: LetterPairs | None) -> list[str]:
        """Diverse solutions, best first. Without a lexicon's pairs, the pairwise terms are flat."""
        shape = len(self.labels), len(self.labels)
        pairwise = np.zeros(shape) if pairs is None else pairs.pairwise_terms(self.labels)
        return self.infer(pairwise) or [self.reading]

    def infer(self, pairwise: NDArray[np.float64]) -> list[str]:
        count, reach = self.effort.solutions, self.effort.reach
        return diverse_solutions(self.candidates, self.labels, pairwise, count, reach)

    def log_likelihoods(self, words: Sequence[str]) -> NDArray[np.float64]:
        if new := [word for word in words if word not in self._known]:
            self._known.update(zip(new, self._likelihood.log(new).tolist(), strict=True))
        return np.array([self._known[word] for word in words])

    def fits(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Each word's log-likelihood, with the bonus for its letters."""
        return self.log_likelihoods(words) + LETTER_BONUS * np.fromiter(map(len, words), np.float64)

    @cached_property
    def reading(self) -> str:
        """The network's best path, folded."""
        return fold(self._lattice.reading())

    @cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(self._lattice)
