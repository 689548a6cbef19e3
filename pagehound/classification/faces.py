"""Whether a page is another copy of something taught.

A face is what the copies of a page share: one side of a form, one shop's receipt. A class may
have one face, several, or a new one for every document, as "letter" has. The kin of an example
are the other documents of its class that show its face.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.calibration import layout_match, text_match
from pagehound.classification.gallery import Gallery, Likeness
from pagehound.classification.wording import FixedWording, Wording

# Distances are 1 - cosine of two arrangements.
_SAME_LAYOUT = 0.11
_CLOSE = 0.078  # as nine in ten pairs of scans of one form are
_RELATED = 0.35  # as two receipts of one shop are
_CLEAR_OF_RIVALS = 1.7  # times the distance to the nearest example
_REACH = 1.5  # times the distance from an example to its typical relative

_SAME_WORDING = 0.45  # overlap
_MOST, _NEARLY_ALL = 0.75, 0.83  # of the fixed wording
_SAME_ISSUER = 0.97
_CONTRADICTED = 0.1  # a poor scan's match can be low, but another page's is lower
_UNCONFIRMED = 0.8  # the most that layout may claim where only text could be sure
_KIN = 4
_SAMPLE = 12
_PRIOR_VARIETY = 0.3


@dataclass(frozen=True, slots=True)
class Face:
    lone: bool
    """The example has no kin."""
    reach: float
    """The distance within which other copies of the example are expected."""
    wording: FixedWording | None
    """None if the example has too little text to go by."""


class Faces:
    """Works each face out when it is first asked for. Threads at worst repeat some work."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._faces: dict[int, Face] = {}
        self._alone: dict[int, bool] = {}
        firsts = np.flatnonzero(gallery.positions == 0)
        classes = gallery.classes[firsts]
        # An example can be tested for kin only if its class has another.
        self._testable = firsts[np.bincount(classes)[classes] > 1]
        self._survey = _spaced(self._testable, 4 * _SAMPLE)

    def of(self, index: int) -> Face:
        if index not in self._faces:
            self._faces[index] = self._describe(index)
        return self._faces[index]

    def match(self, likeness: Likeness, index: int) -> float:
        """The probability that the page shows the face of this example."""
        by_layout = layout_match(float(likeness.distances[index]))
        if likeness.page.text is None or (wording := self.of(index).wording) is None:
            return by_layout
        recall = wording.recall(likeness.page.wording)
        by_text = text_match(recall, lone=self.of(index).lone)
        nearly_all = float(np.interp(recall.whole, (_MOST, _NEARLY_ALL), (0, 1)))
        if wording.is_printed_form:
            # Sister forms share a title block and much wording, so a form asks for more.
            return by_text * max(by_layout, nearly_all)
        if wording.has_numbers_of_issuer(likeness.page.wording) and recall.whole > _MOST:
            return max(by_text, _SAME_ISSUER)
        return by_text

    def settles(self, likeness: Likeness) -> int | None:
        """The example whose class the page has, if layout makes that safe to say.

        Layout cannot see whose name is on a template. So the example's own text must show a
        printed form that names no issuer, and no other class may be laid out like it. If the
        page has been read anyway, its text must not contradict this.
        """
        distances, classes = likeness.distances, self._gallery.classes
        index = int(distances.argmin())
        rival = distances[classes != classes[index]].min(initial=1)
        if not distances[index] <= _SAME_LAYOUT < rival:
            return None
        face = self.of(index)
        if distances[index] > min(face.reach, rival / _CLEAR_OF_RIVALS):
            return None
        if self._gallery.read[index] and not (face.wording and face.wording.is_printed_form):
            return None
        is_legible = likeness.page.text is not None and likeness.page.wording.is_telling
        return None if is_legible and self.match(likeness, index) < _CONTRADICTED else index

    def trust_unread(self, likeness: Likeness, of_class: int) -> float:
        """The most that layout alone may claim for a page's showing a face of this class."""
        distances, own = likeness.distances, self._gallery.classes == of_class
        index = int(np.where(own, distances, np.inf).argmin())
        face = self.of(index)
        # One example cannot show how much its face varies, and gets the benefit of the doubt.
        if distances[index] > (_SAME_LAYOUT if face.lone else face.reach):
            return _UNCONFIRMED
        if face.wording and face.wording.names_issuer and self.variety(of_class) < 0.5:
            return _UNCONFIRMED
        if (distances[~own] > _CLOSE).all():
            return 1.0
        # Classes share this layout, and a few examples can part by luck: Laplace's rule.
        examples = np.count_nonzero(distances <= _SAME_LAYOUT)
        return (examples + 1) / (examples + 2)

    def variety(self, of_class: int) -> float:
        """How often a document of this class shows a face that no example has.

        This is Good and Turing's estimate, the share of examples without kin. The collection's
        share counts as two more examples, which is all that a class of one has to go by.
        """
        firsts = self._testable[self._gallery.classes[self._testable] == of_class]
        overall = self._share_alone(self._survey, _PRIOR_VARIETY)
        return self._share_alone(_spaced(firsts, _SAMPLE), overall)

    @property
    def varied_classes(self) -> int:
        """About how many classes have examples without kin."""
        return len({self._gallery.classes[at] for at in self._survey if self._is_alone(at)})

    def _share_alone(self, sample: NDArray[np.intp], prior: float) -> float:
        return (sum(map(self._is_alone, sample)) + 2 * prior) / (len(sample) + 2)

    def _is_alone(self, index: int) -> bool:
        if index not in self._alone:
            self._alone[index] = next(self._kin(index, *self._classmates(index)), None) is None
        return self._alone[index]

    def _describe(self, index: int) -> Face:
        others, distances = self._classmates(index)
        related = distances[distances <= _RELATED]
        typical = np.median(related) if len(related) else 0
        reach = float(np.clip(_REACH * typical, _CLOSE, _SAME_LAYOUT))
        kin = np.fromiter(self._kin(index, others, distances), np.intp)
        if not (wording := self._wording(index)).is_telling:
            return Face(not len(kin), reach, None)
        shared = FixedWording(wording, [self._wording(other) for other in _spaced(kin, _KIN)])
        return Face(not len(kin), reach, shared)

    def _classmates(self, index: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """The pages of its class's other documents, nearest first, and their distances."""
        classes, documents = self._gallery.classes, self._gallery.documents
        others = np.flatnonzero((classes == classes[index]) & (documents != documents[index]))
        distances = self._gallery.distances(index, others)
        order = np.argsort(distances)
        return others[order], distances[order]

    def _kin(
        self, index: int, others: NDArray[np.intp], distances: NDArray[np.float32]
    ) -> Iterator[int]:
        """By wording, or by layout if the example has too little text."""
        if not (wording := self._wording(index)).is_telling:
            return iter(others[distances <= _RELATED].tolist())
        # The nearest are likeliest to be kin, and the others show how much the face may vary.
        tried = [*others[: _SAMPLE // 2], *_spaced(others[_SAMPLE // 2 :], _SAMPLE // 2)]
        return (at for at in tried if wording.overlap(self._wording(at)) >= _SAME_WORDING)

    def _wording(self, index: int) -> Wording:
        return self._gallery.exemplars[index].features.wording


def _spaced(items: NDArray[np.intp], limit: int) -> NDArray[np.intp]:
    return items[np.linspace(0, len(items) - 1, min(limit, len(items))).round().astype(np.intp)]
