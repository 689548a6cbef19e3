"""The decision: layout alone where that is safe, else layout and text together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.classification import calibration
from pagehound.classification.features import Features
from pagehound.classification.gallery import Exemplar, Gallery, Likeness
from pagehound.classification.ridge import Ridge
from pagehound.classification.selection import rank_in_group
from pagehound.classification.templates import Templates
from pagehound.classification.titles import Titles
from pagehound.classification.variety import Variety
from pagehound.classification.verdict import Verdict

_WHOLE = 600  # pages; up to here one regression serves every document
_NEIGHBOURHOOD = 256  # pages; beyond that, each document gets its own on this many
_AROUND_TEMPLATE = 64  # pages; enough for a page that is surely on a known template
_LISTED = 10  # candidates, and nearest examples
_CHECKED = 3  # classes whose templates a page is compared with
_MATCH_ODDS = 30.0  # by which a class becomes likelier if the page is on one of its templates
_SURE_ERRORS = 0.1  # of all errors: those that no score warns of, such as a misfiled document
_REPEAT = 0.999  # the similarity of a page to itself, allowing for rounding
_UNLIKELY, _SURE, _CERTAIN = 0.05, 0.98, 0.999


_Regression = tuple[NDArray[np.intp], Ridge]
"""The examples that it was fitted on, and the fit."""


class _Weighed(NamedTuple):
    confidences: NDArray[np.float64]
    stranger: bool = False


class Cascade:
    """Answers from a fixed set of examples. Safe for threads."""

    def __init__(self, exemplars: Sequence[Exemplar]) -> None:
        self.gallery = Gallery(exemplars)
        self.templates = Templates(self.gallery)
        self._variety = Variety(self.gallery, self.templates)
        self._titles = Titles(self.gallery)
        self._whole: dict[bool, _Regression] = {}

    def classify(self, pages: Sequence[Features]) -> Verdict:
        gallery = self.gallery
        first = gallery.compare(pages[0])
        index = self.templates.decide_by_layout(first)
        if index is not None and not self._has_other_title(first, index):
            return self._verdict(first, self._by_layout(first, index), settled=True)

        likenesses = [gallery.with_text(x) for x in (first, *map(gallery.compare, pages[1:]))]
        text = any(likeness.text is not None for likeness in likenesses)
        confidences, stranger = self._weigh(likenesses, text)
        if (repeated := self._repeated(likenesses)) is not None:
            confidences, stranger = confidences * (1 - _CERTAIN), False
            confidences[repeated] += _CERTAIN
        settled = text or not gallery.read.any()
        return self._verdict(
            likenesses[0], confidences, settled=settled, stranger=stranger, used_text=text
        )

    def _by_layout(self, likeness: Likeness, index: int) -> NDArray[np.float64]:
        """The example's class is all but certain. The rest is shared by layout distance."""
        distances = np.ones(len(self.gallery.labels))
        np.minimum.at(distances, self.gallery.classes, likeness.distances)
        odds = np.exp(calibration.LAYOUT_MATCH[1] * distances)
        confidences = (1 - _CERTAIN) * odds / odds.sum()
        confidences[self.gallery.classes[index]] = _CERTAIN
        return np.asarray(confidences)

    def _weigh(self, pages: list[Likeness], text: bool) -> _Weighed:
        """Each class's probability, and whether the document is a stranger.

        The regression picks the likeliest class. The document is accepted as one of that class
        if its first page is on a known template, or if the class's documents all differ. In both
        cases it must have the title of the class's examples.
        """
        gallery, first = self.gallery, pages[0]
        similarity = gallery.similarity(first)
        kernels = np.array([gallery.kernel(page, text=text) for page in pages])
        # A class with one example among many can score low and still have the nearest example.
        matches, nearest = np.zeros(len(gallery.labels)), int(similarity.argmax())
        matches[gallery.classes[nearest]] = self.templates.match(first, nearest)
        size = _AROUND_TEMPLATE if matches.max() > _SURE else _NEIGHBOURHOOD
        among, ridge = self._regression(kernels.max(axis=0), size, text)
        kernels = kernels[:, among]

        shares = np.zeros(len(matches))
        shares[ridge.classes] = ridge.probabilities(kernels)
        retitled = np.zeros(len(matches), bool)
        for number in {*np.argsort(-shares)[:_CHECKED], gallery.classes[nearest]}:
            index = int(np.where(gallery.classes == number, similarity, -1).argmax())
            if index != nearest:
                matches[number] = self.templates.match(first, index)
            retitled[number] = matches[number] > 0.5 and self._has_other_title(first, index)
        shares *= 1 + _MATCH_ODDS * matches
        if (matches[~retitled] > 0.5).any():
            # Another class has this template and this title.
            shares[retitled] *= 1 - _CERTAIN
            matches[retitled] = 0
        if len(rivals := np.flatnonzero((matches > 0.5) & (shares > 0))) > 1:
            shares[rivals] = shares[rivals].sum() * ridge.between(kernels, rivals)
        shares /= shares.sum()

        best = int(shares.argmax())
        if retitled[best]:
            return _Weighed(shares * _UNLIKELY, stranger=True)
        match = matches[best]
        if first.text is None or not gallery.read[gallery.classes == best].any():
            match = min(match, self.templates.limit_without_text(first, best))
        if match > _SURE:
            return _Weighed(shares * min(match, _CERTAIN))
        if self._titles.is_other_on_new_template(first.page.headings, best):
            # A class that has no title of its own, as letters have none, may well span this one.
            untitled = self._titles.has_shared(first.page.headings, best) is None
            doubt = calibration.UNCONFIRMED if untitled else _UNLIKELY
            return _Weighed(shares * doubt, stranger=True)
        new_template, stranger = self._new_template(first, best, *ridge.support(kernels[0], best))
        # A page that fits no class well has low shares too, so dividing by the share keeps
        # that doubt from being counted twice.
        new_template = min(new_template / shares[best], 1) * (1 - _SURE_ERRORS * ridge.error_rate)
        confidence = np.clip(max(match, new_template), _UNLIKELY, _CERTAIN)
        return _Weighed(shares * confidence, stranger and match < 0.5)

    def _new_template(
        self, page: Likeness, of_class: int, score: float, examples: int
    ) -> tuple[float, bool]:
        """The probability that a page on no known template is of the class, and whether it is
        a stranger."""
        variety = self._variety
        has_title = self._titles.has_shared(page.page.headings, of_class)
        titled = bool(has_title) and variety.spans_templates(of_class)
        cosine = 1.0  # The confidence for an unread page is capped below.
        if page.text is not None:
            own = (self.gallery.classes == of_class) & (self.gallery.positions == 0)
            cosines = np.sort(page.text[own])[::-1]
            cosine = float(cosines[: max(len(cosines) // 4, 1)].mean()) if own.any() else 0.0
        member = variety.membership(of_class, calibration.Support(score, examples, cosine, titled))
        if page.text is None or has_title is False:
            member = min(member, calibration.UNCONFIRMED)
        return member, member < 0.5 or (not titled and variety.of(of_class) < 0.5)

    def _has_other_title(self, page: Likeness, index: int) -> bool:
        if page.page.text is None or not self.gallery.read[index]:
            return False
        return self._titles.is_other(page.page.headings, index, self.templates.of(index))

    def _regression(self, nearness: NDArray[np.floating], size: int, text: bool) -> _Regression:
        if len(self.gallery) <= _WHOLE:
            if text not in self._whole:
                self._whole[text] = self._fit(np.arange(len(self.gallery)), text)
            return self._whole[text]
        # Half are the nearest of all. Classes take turns at the rest, so a large one hides none.
        ranked = np.argsort(-nearness, kind="stable")
        turn = rank_in_group(self.gallery.classes[ranked])
        turn[: size // 2] = -1
        return self._fit(ranked[np.argsort(turn, kind="stable")[:size]], text)

    def _fit(self, among: NDArray[np.intp], text: bool) -> _Regression:
        gallery = self.gallery
        gram, documents = gallery.gram(among, text=text), gallery.documents[among]
        classes, positions = gallery.classes[among], gallery.positions[among]
        prior = calibration.sharpness(len(set(documents)), len(set(classes)), text=text)
        return among, Ridge(gram, classes, documents, positions, prior)

    def _repeated(self, pages: list[Likeness]) -> int | None:
        """If the document is identical to an example, that example's class."""
        gallery = self.gallery
        same = np.ones(len(gallery), bool)
        for position, page in enumerate(pages):
            here = (gallery.similarity(page) > _REPEAT) & (gallery.positions == position)
            same &= np.isin(gallery.documents, gallery.documents[here])
        classes = np.unique(gallery.classes[same])
        return int(classes[0]) if len(classes) == 1 else None

    def _verdict(
        self,
        first: Likeness,
        confidences: NDArray[np.float64],
        *,
        settled: bool,
        stranger: bool = False,
        used_text: bool = False,
    ) -> Verdict:
        gallery = self.gallery
        best = np.argsort(-confidences, kind="stable")[:_LISTED]
        distances = (1 - gallery.similarity(first)).clip(0, 1)
        nearest = np.argsort(distances, kind="stable")[:_LISTED]
        return Verdict(
            candidates=[(gallery.labels[at], float(confidences[at])) for at in best],
            stranger=stranger,
            settled=settled,
            used_text=used_text,
            nearest=[(gallery.exemplars[at].row, float(distances[at])) for at in nearest],
            # The turn that brings the page onto the example undoes the one by which it lies.
            rotation=-90 * int(first.turns[nearest[0]]) % 360,
        )
