"""One agreed way up for every page, so that a large search need not scan once for each turn.

A compass is a linear score, and a page is filed under the turn that scores highest. That turn need
not be the upright one. It only has to be the same for pages that look alike.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pagehound.layout.descriptor import SIZE, turns

_RIDGE = 0.1  # share of the variance that turning causes
_ROUNDS = 6
_DOUBT = 0.3  # share of the median gap between a page's best turn and its second
_ORDERS = turns(np.arange(SIZE, dtype=np.float32)).astype(np.intp)


@dataclass(frozen=True, slots=True, eq=False)
class Compass:
    weights: NDArray[np.float32]  # (4, SIZE): each row scores one clockwise turn
    doubt: float  # a turn that loses by less may be the one that a like page is filed under

    @classmethod
    def fit(cls, sample: NDArray[np.float32]) -> Self:
        """Fit weights under which each page's best turn scores far above its others.

        Start from the pages as they lie, then alternate between a ridge regression that tells each
        page's chosen turn from its other three, and choosing the turns again.
        """
        varying = sample - turns(sample).mean(axis=1)
        lying = varying.T @ varying / len(sample)
        moments = np.sum([lying.take(order, 0).take(order, 1) for order in _ORDERS], axis=0)
        moments[np.diag_indices(SIZE)] += _RIDGE * np.trace(moments) + 1e-6
        inverse = np.linalg.inv(moments)
        chosen = varying
        for _ in range(_ROUNDS):
            # Turning the weights back scores the same as turning the page.
            weights = turns(inverse @ chosen.mean(axis=0))[[0, 3, 2, 1]]
            chosen = cls(weights, 0).align(varying)
        scores = np.sort(sample @ weights.T)
        return cls(weights, _DOUBT * float(np.median(scores[:, -1] - scores[:, -2])))

    def align(self, descriptors: NDArray[np.floating]) -> NDArray[np.float32]:
        """Turn each of (..., SIZE) descriptors to where it scores highest."""
        aligned = np.array(descriptors, np.float32, order="C")
        pages = aligned.reshape(-1, SIZE)
        best = (pages @ self.weights.T).argmax(axis=1)
        for quarters in set(best.tolist()) - {0}:
            pages[best == quarters] = pages[best == quarters].take(_ORDERS[quarters], axis=1)
        return aligned

    def likely_turns(self, descriptor: NDArray[np.floating]) -> NDArray[np.float32]:
        """(1 to 4, SIZE): the turns of a page under which similar pages may be filed."""
        scores = self.weights @ descriptor.astype(np.float32)
        return turns(descriptor).compress(scores >= scores.max() - self.doubt, axis=0)
