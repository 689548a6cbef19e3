"""Whether a page is on the same template as an example.

A template is what the copies of a page share: one side of a form, or one shop's receipt. A class
may have one template, several, or a new one for every document, as "letter" has. An example's
same-template examples are the other documents of its class that are on its template.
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
_CLOSE = 0.078  # nine in ten pairs of scans of one form are within this
_LONE_REACH = 0.09  # the front and the back of a form can be little further apart
_RELATED = 0.35  # two receipts of one shop are within this
_CLEAR_OF_RIVALS = 1.7  # times the distance to the nearest example
_REACH = 1.5  # times the distance from an example to the median related one
_IDENTICAL = 0.003  # reached by two prints of a file that differ in a number, never by scans

_SAME_WORDING = 0.45  # overlap
_MOST, _NEARLY_ALL = 0.75, 0.83  # of the fixed wording
_SAME_ISSUER = 0.97
_CONTRADICTED = 0.1  # a poor scan's match can be low, but another page's is lower
_TRIED = 6  # near examples of the class that are tested for the same template, and as many far ones
_COMPARED = 4  # same-template examples whose shared words make up the fixed wording


@dataclass(frozen=True, slots=True)
class Template:
    reach: float
    """The distance within which other copies of the example are expected."""
    wording: FixedWording | None
    """None if the example has too little text to go by."""
    is_form: bool
    """Fixed print fills the page and names no issuer, so layout alone identifies it."""
    same_template: Sequence[int] = ()
    """Indexes of a few other examples of the class that are on this template."""


class Templates:
    """Each example's template, computed on first use. Threads at worst repeat some work."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._templates: dict[int, Template] = {}
        self._lone: dict[int, bool] = {}

    def is_lone(self, index: int) -> bool:
        """Whether no other example of the class is on its template. Cheaper than `of`."""
        if index not in self._lone:
            self._lone[index] = (
                next(self._on_same_template(index, *self._same_class(index)), None) is None
            )
        return self._lone[index]

    def of(self, index: int) -> Template:
        if index not in self._templates:
            self._templates[index] = self._describe(index)
        return self._templates[index]

    def count(self, examples: NDArray[np.intp]) -> int:
        """How many different templates these examples are on, by their wording."""
        distinct: list[Wording] = []
        for wording in map(self._wording, examples):
            if all(wording.overlap(other) < _SAME_WORDING for other in distinct):
                distinct.append(wording)
        return len(distinct)

    def match(self, likeness: Likeness, index: int) -> float:
        """The probability that the page is on the template of this example."""
        by_layout = layout_match(float(likeness.distances[index]))
        if likeness.page.text is None or (wording := self.of(index).wording) is None:
            return by_layout
        recall = wording.recall(likeness.page.wording)
        by_text = text_match(recall, lone=self.is_lone(index))
        nearly_all = float(np.interp(recall.whole, (_MOST, _NEARLY_ALL), (0, 1)))
        if wording.is_printed_form:
            # Related forms share a title block and much wording, so a form must match closely.
            return by_text * max(by_layout, nearly_all)
        if wording.has_numbers_of_issuer(likeness.page.wording) and recall.whole > _MOST:
            return max(by_text, _SAME_ISSUER)
        return by_text

    def decide_by_layout(self, likeness: Likeness) -> int | None:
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
        template = self.of(index)
        if distances[index] > min(template.reach, rival / _CLEAR_OF_RIVALS):
            return None
        if self._gallery.read[index] and not (
            template.wording and template.wording.is_printed_form
        ):
            return None
        if self._may_hide_a_change(likeness, index):
            return None
        is_legible = likeness.page.text is not None and likeness.page.wording.has_enough_text
        return None if is_legible and self.match(likeness, index) < _CONTRADICTED else index

    def limit_without_text(self, likeness: Likeness, of_class: int) -> float:
        """The highest confidence in this class that layout may give without text."""
        distances, own = likeness.distances, self._gallery.classes == of_class
        index = int(np.where(own, distances, np.inf).argmin())
        template = self.of(index)
        # One example cannot show how much its template varies, so a fixed distance applies.
        if distances[index] > (_LONE_REACH if self.is_lone(index) else template.reach):
            return UNCONFIRMED
        if self._may_hide_a_change(likeness, index):
            return UNCONFIRMED
        if (distances[~own] > _CLOSE).all():
            return 1.0
        # Classes share this layout, and a few examples can differ by chance, so the confidence
        # follows Laplace's rule of succession.
        examples = np.count_nonzero(distances <= _SAME_LAYOUT)
        return (examples + 1) / (examples + 2)

    def _may_hide_a_change(self, likeness: Likeness, index: int) -> bool:
        """Whether a page laid out like this example could bear another name or title."""
        gallery = self._gallery
        example = gallery.exemplars[index].features
        template = self.of(index)
        if template.wording and (template.wording.names_issuer or example.headings.types):
            return True
        if template.is_form:
            return False
        if likeness.distances[index] > _IDENTICAL:
            return True
        page = turns(likeness.page.descriptor)[likeness.turns[index]]
        own = np.flatnonzero(gallery.classes == gallery.classes[index])
        nearest = own[np.argsort(likeness.distances[own])[:_TRIED]]
        others = (gallery.exemplars[at].features.descriptor for at in nearest)
        return not any(is_reprint(page, other) for other in others)

    def _describe(self, index: int) -> Template:
        others, distances = self._same_class(index)
        related = distances[distances <= _RELATED]
        typical = np.median(related) if len(related) else 0
        reach = float(np.clip(_REACH * typical, _CLOSE, _SAME_LAYOUT))
        is_dense = is_printed_all_over(self._gallery.exemplars[index].features.descriptor)
        if not (wording := self._wording(index)).has_enough_text:
            return Template(reach, None, is_dense)
        same_template = spaced(
            np.fromiter(self._on_same_template(index, others, distances), np.intp), _COMPARED
        )
        fixed = FixedWording(wording, list(map(self._wording, same_template)))
        return Template(reach, fixed, is_dense and not fixed.names_issuer, same_template.tolist())

    def _same_class(self, index: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """The pages of its class's other documents, nearest first, and their distances."""
        classes, documents = self._gallery.classes, self._gallery.documents
        others = np.flatnonzero((classes == classes[index]) & (documents != documents[index]))
        distances = self._gallery.distances(index, others)
        order = np.argsort(distances)
        return others[order], distances[order]

    def _on_same_template(
        self, index: int, others: NDArray[np.intp], distances: NDArray[np.float32]
    ) -> Iterator[int]:
        """Those of `others` on its template: by wording, or by layout if it has little text."""
        if not (wording := self._wording(index)).has_enough_text:
            return map(int, others[distances <= _RELATED])
        # The nearest are likeliest to share the template, and far ones show how much it varies.
        tried = [*others[:_TRIED], *spaced(others[_TRIED:], _TRIED)]
        return (at for at in tried if wording.overlap(self._wording(at)) >= _SAME_WORDING)

    def _wording(self, index: int) -> Wording:
        return self._gallery.exemplars[index].features.wording
