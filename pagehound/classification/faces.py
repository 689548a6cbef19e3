"""Whether a page is another copy of something taught.

A face is what the copies of a page share: one side of a form, one shop's receipt. A class may
have one face, several, or a new one for every document, as "letter" has. The kin of an example
are the other documents of its class that show its face.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.calibration import UNCONFIRMED, layout_match, text_match
from pagehound.classification.features import is_printed_all_over, is_reprint
from pagehound.classification.gallery import Gallery, Likeness
from pagehound.classification.selection import spaced
from pagehound.classification.wording import FixedWording, Wording
from pagehound.layout.descriptor import turns

# Distances are 1 - cosine of two arrangements.
_SAME_LAYOUT = 0.11
_CLOSE = 0.078  # as nine in ten pairs of scans of one form are
_LONE_REACH = 0.09  # the front and the back of a form can be little further apart
_RELATED = 0.35  # as two receipts of one shop are
_CLEAR_OF_RIVALS = 1.7  # times the distance to the nearest example
_REACH = 1.5  # times the distance from an example to its typical relative
_IDENTICAL = 0.003  # as two prints of one file are that differ in a number, and no two scans

_SAME_WORDING = 0.45  # overlap
_MOST, _NEARLY_ALL = 0.75, 0.83  # of the fixed wording
_SAME_ISSUER = 0.97
_CONTRADICTED = 0.1  # a poor scan's match can be low, but another page's is lower
_TRIED, _KIN = 6, 4  # classmates tested for kinship, near and far; kin that fix the wording


@dataclass(frozen=True, slots=True)
class Face:
    reach: float
    """The distance within which other copies of the example are expected."""
    wording: FixedWording | None
    """None if the example has too little text to go by."""
    is_form: bool
    """Fixed print fills the page and names no issuer, so its layout says all."""
    kin: Sequence[int] = ()


class Faces:
    """Works each face out when it is first asked for. Threads at worst repeat some work."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._faces: dict[int, Face] = {}
        self._lone: dict[int, bool] = {}

    def is_lone(self, index: int) -> bool:
        """Whether the example has no kin, which is quicker to learn than its face."""
        if index not in self._lone:
            self._lone[index] = next(self._kin(index, *self._classmates(index)), None) is None
        return self._lone[index]

    def of(self, index: int) -> Face:
        if index not in self._faces:
            self._faces[index] = self._describe(index)
        return self._faces[index]

    def count(self, examples: NDArray[np.intp]) -> int:
        """How many different faces these examples show, by their wording."""
        distinct: list[Wording] = []
        for wording in map(self._wording, examples):
            if all(wording.overlap(other) < _SAME_WORDING for other in distinct):
                distinct.append(wording)
        return len(distinct)

    def match(self, likeness: Likeness, index: int) -> float:
        """The probability that the page shows the face of this example."""
        by_layout = layout_match(float(likeness.distances[index]))
        if likeness.page.text is None or (wording := self.of(index).wording) is None:
            return by_layout
        recall = wording.recall(likeness.page.wording)
        by_text = text_match(recall, lone=self.is_lone(index))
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
        if self._may_hide_a_change(likeness, index):
            return None
        is_legible = likeness.page.text is not None and likeness.page.wording.is_telling
        return None if is_legible and self.match(likeness, index) < _CONTRADICTED else index

    def trust_unread(self, likeness: Likeness, of_class: int) -> float:
        """The most that layout alone may claim for a page's showing a face of this class."""
        distances, own = likeness.distances, self._gallery.classes == of_class
        index = int(np.where(own, distances, np.inf).argmin())
        face = self.of(index)
        # One example cannot show how much its face varies, and gets the benefit of the doubt.
        if distances[index] > (_LONE_REACH if self.is_lone(index) else face.reach):
            return UNCONFIRMED
        if self._may_hide_a_change(likeness, index):
            return UNCONFIRMED
        if (distances[~own] > _CLOSE).all():
            return 1.0
        # Classes share this layout, and a few examples can part by luck: Laplace's rule.
        examples = np.count_nonzero(distances <= _SAME_LAYOUT)
        return (examples + 1) / (examples + 2)

    def _may_hide_a_change(self, likeness: Likeness, index: int) -> bool:
        """Whether a page laid out like this example could bear another name or title."""
        gallery = self._gallery
        example = gallery.exemplars[index].features
        face = self.of(index)
        if face.wording and (face.wording.names_issuer or example.headings.types):
            return True
        if face.is_form:
            return False
        if likeness.distances[index] > _IDENTICAL:
            return True
        page = turns(likeness.page.descriptor)[likeness.turns[index]]
        own = np.flatnonzero(gallery.classes == gallery.classes[index])
        nearest = own[np.argsort(likeness.distances[own])[:_TRIED]]
        others = (gallery.exemplars[at].features.descriptor for at in nearest)
        return not any(is_reprint(page, other) for other in others)

    def _describe(self, index: int) -> Face:
        others, distances = self._classmates(index)
        related = distances[distances <= _RELATED]
        typical = np.median(related) if len(related) else 0
        reach = float(np.clip(_REACH * typical, _CLOSE, _SAME_LAYOUT))
        is_dense = is_printed_all_over(self._gallery.exemplars[index].features.descriptor)
        if not (wording := self._wording(index)).is_telling:
            return Face(reach, None, is_dense)
        kin = spaced(np.fromiter(self._kin(index, others, distances), np.intp), _KIN)
        fixed = FixedWording(wording, list(map(self._wording, kin)))
        return Face(reach, fixed, is_dense and not fixed.names_issuer, kin.tolist())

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
            return map(int, others[distances <= _RELATED])
        # The nearest are likeliest to be kin, and the others show how much the face may vary.
        tried = [*others[:_TRIED], *spaced(others[_TRIED:], _TRIED)]
        return (at for at in tried if wording.overlap(self._wording(at)) >= _SAME_WORDING)

    def _wording(self, index: int) -> Wording:
        return self._gallery.exemplars[index].features.wording
