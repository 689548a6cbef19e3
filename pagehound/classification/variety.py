"""Whether a page that shows no known face belongs to a class whose documents all differ."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from pagehound.classification.faces import Faces
from pagehound.classification.gallery import Gallery
from pagehound.classification.selection import spaced

_SAMPLE, _SURVEY = 12, 48  # examples tested for kin: of a class, and of the collection
_PRIOR_VARIETY = 0.3
_STRANGER_ODDS = 0.08  # of a document of no class, before looking at it
_MEMBERSHIP = (-3.0, 6.3)  # logistic: intercept, and slope on typicality
_ENOUGH = 9  # examples without kin; a class with fewer shows little of what it spans


class Variety:
    def __init__(self, gallery: Gallery, faces: Faces) -> None:
        self._classes, self._faces = gallery.classes, faces
        firsts = np.flatnonzero(gallery.positions == 0)
        classes = gallery.classes[firsts]
        # An example can be tested for kin only if its class has another.
        self._testable = firsts[np.bincount(classes)[classes] > 1]
        self._survey = spaced(self._testable, _SURVEY)

    def of(self, of_class: int) -> float:
        """How often a document of this class shows a face that no example has.

        This is Good and Turing's estimate, the share of examples without kin. The collection's
        share counts as two more examples, which is all that a class of one has to go by.
        """
        own = self._testable[self._classes[self._testable] == of_class]
        return self._share_lone(spaced(own, _SAMPLE), self._overall())

    def membership(self, of_class: int, typicality: float | None) -> float:
        """The probability that a page with a new face is of this class, rather than of none."""
        variety = self.of(of_class)
        likely = variety / (variety + _STRANGER_ODDS * (1 - variety))
        if typicality is None:
            return likely
        # The more varied classes are taught, the less is left for a stranger to be.
        classes = {self._classes[at] for at in self._survey if self._faces.is_lone(at)}
        varied = min(max(len(classes), 1), self._overall() * len(self._testable) / _ENOUGH)
        return likely * float(expit(np.dot(_MEMBERSHIP, (1, typicality)) + np.log(varied)))

    def _overall(self) -> float:
        return self._share_lone(self._survey, _PRIOR_VARIETY)

    def _share_lone(self, sample: NDArray[np.intp], prior: float) -> float:
        return (sum(map(self._faces.is_lone, sample)) + 2 * prior) / (len(sample) + 2)
