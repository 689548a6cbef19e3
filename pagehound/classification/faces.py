"""Whether a page is another copy of something taught.

A face is what the copies of a page share: one side of a form, one shop's receipt. A class may
have one face, several, or a new one for every document, as "letter" has. The kin of an example
are the other documents of its class that show its face.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.calibration import layout_match, text_match
from pagehound.classification.gallery import Gallery, Likeness
from pagehound.classification.wording import FixedWording

SAME_LAYOUT = 0.88
"""The cosine of arrangements above which two pages are laid out alike."""
_SETTLING_LAYOUT = 0.9  # the two sides of one form can reach 0.89
_RELATED_LAYOUT = 0.65  # as two receipts of one shop are
_SAME_WORDING = 0.45  # overlap
_MOST, _NEARLY_ALL = 0.75, 0.83  # of the fixed wording
_SAME_ISSUER = 0.97
_KIN = 4
_SAMPLE = 12
# A page may lie twice as far from an example as that example's kin do, and must lie 1.3 times as
# far from any other class. These are the squares, since 1 - cosine is half a squared distance.
_WITHIN_SPREAD, _CLEAR_OF_RIVALS = 4.0, 1.7
_LEAST_SPREAD, _USUAL_SPREAD = 0.01, 0.04
_PRIOR_VARIETY = 0.3


@dataclass(frozen=True, slots=True)
class Face:
    kin: int
    spread: float
    """1 - cosine between the example's arrangement and that of its typical kin."""
    wording: FixedWording | None
    """None if the example has too little text to go by."""


class Faces:
    """Works each face out when it is first asked for. Threads at worst repeat some work."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._faces: dict[int, Face] = {}
        self._varieties: dict[tuple[int, bool], float] = {}
        self._lone: dict[tuple[int, bool], bool] = {}

    def of(self, index: int) -> Face:
        if index not in self._faces:
            self._faces[index] = self._describe(index)
        return self._faces[index]

    def match(self, likeness: Likeness, index: int) -> float:
        """The probability that the page shows the face of this example."""
        by_layout = layout_match(float(likeness.cosines[:, index].max()))
        if likeness.text is None or (wording := self.of(index).wording) is None:
            return by_layout
        recall = wording.recall(likeness.page.wording)
        by_text = text_match(recall, lone=not self.of(index).kin)
        nearly_all = float(np.interp(recall.whole, (_MOST, _NEARLY_ALL), (0, 1)))
        if wording.is_printed_form:
            # Sister forms share a title block and much wording, so a form asks for more.
            return by_text * max(by_layout, nearly_all)
        if wording.has_numbers_of_issuer(likeness.page.wording) and recall.whole > _MOST:
            return max(by_text, _SAME_ISSUER)
        return by_text

    def settles(self, likeness: Likeness) -> int | None:
        """The example whose class the page has, if layout alone makes that safe to say.

        Layout cannot see whose name is on a template. So the example's own text must show a
        printed form that names no issuer, and no other class may be laid out like it.
        """
        cosines, classes = likeness.arranged, self._gallery.classes
        index = int(cosines.argmax())
        distance = 1 - cosines[index]
        rival = cosines[classes != classes[index]].max(initial=0)
        if (
            rival >= SAME_LAYOUT
            or cosines[index] < _SETTLING_LAYOUT
            or 1 - rival < _CLEAR_OF_RIVALS * distance
        ):
            return None
        face = self.of(index)
        if distance > _WITHIN_SPREAD * face.spread:
            return None
        is_form = face.wording is not None and face.wording.is_printed_form
        return index if is_form or not self._gallery.read[index] else None

    def variety(self, of_class: int, *, text: bool) -> float:
        """How often a document of this class shows a face that no example has.

        This is Good and Turing's estimate, the share of examples without kin. The collection's
        share counts as two more examples, which is all that a class of one has to go by.
        """
        if (of_class, text) not in self._varieties:
            overall = self._share_alone(_spaced(self._testable, 4 * _SAMPLE), _PRIOR_VARIETY, text)
            own = self._testable[self._gallery.classes[self._testable] == of_class]
            self._varieties[of_class, text] = self._share_alone(
                _spaced(own, _SAMPLE), overall, text
            )
        return self._varieties[of_class, text]

    @cached_property
    def _testable(self) -> NDArray[np.intp]:
        """First pages, in the classes that have more than one."""
        firsts = np.flatnonzero(self._gallery.positions == 0)
        classes = self._gallery.classes[firsts]
        return np.asarray(firsts[np.bincount(classes)[classes] > 1])

    def _share_alone(self, sample: NDArray[np.intp], prior: float, text: bool) -> float:
        return (sum(self._is_alone(int(i), text) for i in sample) + 2 * prior) / (len(sample) + 2)

    def _is_alone(self, index: int, text: bool) -> bool:
        if (index, text) not in self._lone:
            if text and self._gallery.exemplars[index].features.wording.is_telling:
                alone = not self.of(index).kin
            else:
                cosines = self._gallery.arranged(index, self._classmates(index))
                alone = bool(cosines.max(initial=0) < _RELATED_LAYOUT)
            self._lone[index, text] = alone
        return self._lone[index, text]

    def _classmates(self, index: int) -> NDArray[np.intp]:
        classes, documents = self._gallery.classes, self._gallery.documents
        return np.flatnonzero((classes == classes[index]) & (documents != documents[index]))

    def _describe(self, index: int) -> Face:
        exemplars = self._gallery.exemplars
        wording = exemplars[index].features.wording
        others = self._classmates(index)
        cosines = self._gallery.arranged(index, others)
        alike = cosines[cosines >= SAME_LAYOUT]
        spread = max(float(1 - np.median(alike)), _LEAST_SPREAD) if len(alike) else _USUAL_SPREAD
        if not wording.is_telling:
            return Face(len(alike), spread, None)
        # The nearest are likeliest to be kin, and the others show how much the face may vary.
        ranked = others[np.argsort(-cosines)]
        tried = [*ranked[: _SAMPLE // 2], *_spaced(ranked[_SAMPLE // 2 :], _SAMPLE // 2)]
        wordings = [exemplars[other].features.wording for other in tried]
        kin = [other for other in wordings if wording.overlap(other) >= _SAME_WORDING]
        chosen = [kin[at] for at in _spaced(np.arange(len(kin)), _KIN)]
        return Face(len(kin), spread, FixedWording(wording, chosen))


def _spaced(items: NDArray[np.intp], limit: int) -> NDArray[np.intp]:
    return items[np.linspace(0, len(items) - 1, min(limit, len(items))).round().astype(np.intp)]
