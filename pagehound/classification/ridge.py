"""Kernel ridge regression onto classes, calibrated by leaving each document out in closed form."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

RIDGE = 0.03
# The weights of a document's first page and of each later one. Rivals share their first page.
_PAGES, _RIVAL_PAGES = np.array([1, 0.5]), np.array([0.4, 1])
_FACTORS = np.exp(np.linspace(-4, 1, 34))  # by which examples may scale the prior sharpness
_MISLABELLED = 0.05  # of examples; without this allowance a few would blunt every answer
_SPREAD, _RIVAL_SPREAD = 0.3, 1.5  # of the logarithm of that factor, before seeing examples


class Ridge:
    def __init__(
        self,
        gram: NDArray[np.floating],
        classes: NDArray[np.integer],
        documents: NDArray[np.integer],
        positions: NDArray[np.integer],
        prior_sharpness: float,
    ) -> None:
        self.classes, columns = np.unique(classes, return_inverse=True)
        self._targets = np.eye(len(self.classes))[columns]
        self._inverse = np.linalg.inv(gram + RIDGE * np.eye(len(gram)))
        self._weights = self._inverse @ self._targets

        _, firsts, owners = np.unique(documents, return_index=True, return_inverse=True)
        scores = np.zeros((len(firsts), 2, len(self.classes)))
        np.add.at(scores, (owners, np.minimum(positions, 1)), self.left_out(owners))
        # The only document of a class cannot be recognised once it is left out.
        truth = columns[firsts]
        sizes = np.bincount(truth)[truth]
        self._held_out, self._truth, sizes = scores[sizes > 1], truth[sizes > 1], sizes[sizes > 1]
        # Leaving a document out weakens its own class and no other, which a new one does not.
        handicap = np.sqrt(sizes / (sizes - 1))[:, None]
        self._held_out[np.arange(len(sizes)), :, self._truth] *= handicap
        wrong = (_PAGES @ self._held_out).argmax(axis=1) != self._truth
        self.error_rate = float(wrong.sum() / max(len(wrong), 1))
        """Of the examples, each judged by the others."""
        self._has_later_pages = bool(positions.any())
        self._choices = prior_sharpness * _FACTORS
        posterior = self._posterior(_PAGES @ self._held_out, self._truth, _SPREAD)
        self._sharpness = posterior @ self._choices

    def left_out(self, documents: NDArray[np.integer]) -> NDArray[np.float64]:
        """Each page's scores as they would be without any page of its document."""
        residuals = self._weights / self._inverse.diagonal()[:, None]
        for document in np.flatnonzero(np.bincount(documents) > 1):
            pages = np.flatnonzero(documents == document)
            block = self._inverse[np.ix_(pages, pages)]
            residuals[pages] = np.linalg.solve(block, self._weights[pages])
        return np.asarray(self._targets - residuals)

    def scores(self, kernels: NDArray[np.floating]) -> NDArray[np.float64]:
        """(pages, examples) gives (pages, classes)."""
        return np.asarray(kernels @ self._weights)

    def probabilities(self, kernels: NDArray[np.floating]) -> NDArray[np.float64]:
        """Of each of `classes`, for one document that is known to be of one of them."""
        return np.asarray(softmax(self._sharpness * _PAGES @ self._first_and_later(kernels)))

    def support(self, kernel: NDArray[np.floating], of_class: int) -> tuple[float, int]:
        """A page's score for a class, and the number of that class's documents behind it."""
        column = np.searchsorted(self.classes, of_class)
        return float(self.scores(kernel)[column]), max(int((self._truth == column).sum()), 1)

    def between(
        self, kernels: NDArray[np.floating], rivals: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """The same among classes that share a template, by how separable their examples are.

        The rest of the collection may be easy while nothing at all tells these apart.
        """
        columns = np.searchsorted(self.classes, rivals)
        documents, truth = np.nonzero(self._truth[:, None] == columns)
        pages = _RIVAL_PAGES if len(kernels) > 1 and self._has_later_pages else _PAGES
        held_out = pages @ self._held_out[documents][..., columns]
        posterior = self._posterior(held_out, truth, _RIVAL_SPREAD)
        scores = pages @ self._first_and_later(kernels)[:, columns]
        return np.asarray(posterior @ softmax(self._choices[:, None] * scores, axis=1))

    def _first_and_later(self, kernels: NDArray[np.floating]) -> NDArray[np.float64]:
        scores = self.scores(kernels)
        return np.array([scores[0], scores[1:].sum(axis=0)])

    def _posterior(
        self, scores: NDArray[np.float64], truth: NDArray[np.intp], spread: float
    ) -> NDArray[np.float64]:
        """Over the choices of sharpness."""
        logits = self._choices[:, None, None] * scores
        right = softmax(logits, axis=2)[:, np.arange(len(truth)), truth]
        likelihoods = np.log((1 - _MISLABELLED) * right + _MISLABELLED / scores.shape[1]).sum(1)
        return np.asarray(softmax(likelihoods - (np.log(_FACTORS) / spread) ** 2 / 2))
