"""Whether a page on no known template belongs to a class whose documents all differ."""

import numpy as np
from numpy.typing import NDArray

from pagehound.classification import calibration
from pagehound.classification.gallery import Gallery
from pagehound.classification.selection import spaced
from pagehound.classification.templates import Templates

_SAMPLE, _SURVEY = 12, 48  # examples sampled from a class, and from the collection
_PRIOR_VARIETY = 0.3
_STRANGER_ODDS = 0.08  # of a document of no class, before looking at it
_SEVERAL = 3  # templates that show a class to be about its title, and not about one issuer


class Variety:
    def __init__(self, gallery: Gallery, templates: Templates) -> None:
        self._classes, self._templates = gallery.classes, templates
        firsts = np.flatnonzero(gallery.positions == 0)
        classes = gallery.classes[firsts]
        # An example can share its template only if its class has another example.
        self._testable = firsts[np.bincount(classes)[classes] > 1]
        self._survey = spaced(self._testable, _SURVEY)

    def of(self, of_class: int) -> float:
        """How often a document of this class is on a template that no example has.

        This is Good and Turing's estimate, the share of examples that are alone on their template.
        The collection's share counts as two more examples, so a class of one has an estimate too.
        """
        return self._share_lone(self._sample(of_class), self._overall())

    def spans_templates(self, of_class: int) -> bool:
        """Whether the examples are on several templates, however many there are of each."""
        return self._templates.count(self._sample(of_class)) >= _SEVERAL

    def membership(self, of_class: int, support: calibration.Support) -> float:
        """The probability that a page on a new template is of this class, rather than of none."""
        variety = 1.0 if support.titled else self.of(of_class)
        likely = variety / (variety + _STRANGER_ODDS * (1 - variety))
        # Varied classes share a stranger's score out, as far as they have examples to do so.
        classes = {self._classes[at] for at in self._survey if self._templates.is_lone(at)}
        rivals = min(len(classes), self._overall() * len(self._testable) / support.examples)
        return likely * calibration.member(support, max(rivals, 1))

    def _sample(self, of_class: int) -> NDArray[np.intp]:
        return spaced(self._testable[self._classes[self._testable] == of_class], _SAMPLE)

    def _overall(self) -> float:
        return self._share_lone(self._survey, _PRIOR_VARIETY)

    def _share_lone(self, sample: NDArray[np.intp], prior: float) -> float:
        return (sum(map(self._templates.is_lone, sample)) + 2 * prior) / (len(sample) + 2)
