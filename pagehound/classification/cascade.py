"""The decision: layout alone where that is safe, else layout and text together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.classification import calibration
from pagehound.classification.faces import Faces
from pagehound.classification.features import Features
from pagehound.classification.gallery import Exemplar, Gallery, Likeness
from pagehound.classification.ridge import Ridge
from pagehound.classification.selection import rank_in_group
from pagehound.classification.verdict import Verdict

_WHOLE = 600  # pages; up to here one regression serves every document
_NEIGHBOURHOOD = 256  # pages; beyond that, each document gets its own on this many
_LISTED = 10  # candidates, and nearest examples
_CHECKED = 3  # classes whose faces a page is held against
MATCH_ODDS = 30.0
"""How much likelier a class becomes if the page shows one of its faces."""
_STRANGER_ODDS = 0.08  # of a document of no class, before looking at it
_OUTLYING = 0.8  # times the likeness of the loneliest examples to their nearest
_REPEAT = 0.999  # the similarity of a page to itself, allowing for rounding
_CERTAIN = 0.999


@dataclass(frozen=True, slots=True)
class _Regression:
    among: NDArray[np.intp]
    ridge: Ridge
    floor: float
    """A page with no kernel value above this is unlike every example."""


class Cascade:
    """Answers from a fixed set of examples. Safe for threads."""

    def __init__(self, exemplars: Sequence[Exemplar]) -> None:
        self.gallery = Gallery(exemplars)
        self.faces = Faces(self.gallery)
        self._whole: dict[bool, _Regression] = {}

    def classify(self, pages: Sequence[Features]) -> Verdict:
        gallery = self.gallery
        first = gallery.compare(pages[0])
        if (index := self.faces.settles(first)) is not None:
            return self._verdict(first, self._by_layout(first, index), settled=True)

        likenesses = [gallery.with_text(x) for x in (first, *map(gallery.compare, pages[1:]))]
        text = any(likeness.text is not None for likeness in likenesses)
        confidences, stranger = self._weigh(likenesses, text)
        if (repeated := self._repeated(likenesses)) is not None:
            confidences, stranger = confidences * (1 - _CERTAIN), False
            confidences[repeated] += _CERTAIN
        settled = text or not gallery.read.any()
        return self._verdict(likenesses[0], confidences, settled, stranger, text)

    def _by_layout(self, likeness: Likeness, index: int) -> NDArray[np.float64]:
        """What little doubt there is goes to the other classes, by their own match."""
        cosines = np.zeros(len(self.gallery.labels))
        np.maximum.at(cosines, self.gallery.classes, likeness.arranged)
        odds = np.exp(calibration.LAYOUT_MATCH[1] * (cosines - 1))
        confidences = (1 - _CERTAIN) * odds / odds.sum()
        confidences[self.gallery.classes[index]] = _CERTAIN
        return np.asarray(confidences)

    def _weigh(self, pages: list[Likeness], text: bool) -> tuple[NDArray[np.float64], bool]:
        """Each class's probability, and whether the document is a stranger.

        The regression says which class, if any. Faces say whether any: either the first page
        shows a known face, or its class is one whose documents all differ.
        """
        gallery = self.gallery
        similarity = gallery.similarity(pages[0])
        kernels = np.array([gallery.kernel(page, text=text) for page in pages])
        regression = self._regression(kernels.max(axis=0), text)
        shares = np.zeros(len(gallery.labels))
        ridge, kernels = regression.ridge, kernels[:, regression.among]
        shares[ridge.classes] = ridge.probabilities(kernels)

        matches = np.zeros(len(shares))
        # A class with one example among many can score low and still own the nearest page.
        for number in {*np.argsort(-shares)[:_CHECKED], gallery.classes[similarity.argmax()]}:
            nearest = np.where(gallery.classes == number, similarity, -1).argmax()
            matches[number] = self.faces.match(pages[0], int(nearest))
        shares *= 1 + MATCH_ODDS * matches
        if len(rivals := np.flatnonzero((matches > 0.5) & (shares > 0))) > 1:
            shares[rivals] = shares[rivals].sum() * ridge.between(kernels, rivals)
        shares /= shares.sum()

        best = int(shares.argmax())
        outlying = kernels[0].max() < regression.floor
        variety = 0.0 if outlying else self.faces.variety(best, text=pages[0].text is not None)
        new_face = variety / (variety + _STRANGER_ODDS * (1 - variety))
        match = matches[best]
        stranger = bool(match < 0.5 and variety < 0.5)
        return shares * min(max(match, new_face, 0.05), _CERTAIN), stranger

    def _regression(self, nearness: NDArray[np.floating], text: bool) -> _Regression:
        if len(self.gallery) <= _WHOLE:
            if text not in self._whole:
                self._whole[text] = self._fit(np.arange(len(self.gallery)), text)
            return self._whole[text]
        # Half are the nearest of all. Classes take turns at the rest, so a large one hides none.
        ranked = np.argsort(-nearness, kind="stable")
        turn = rank_in_group(self.gallery.classes[ranked])
        turn[: _NEIGHBOURHOOD // 2] = -1
        return self._fit(ranked[np.argsort(turn, kind="stable")[:_NEIGHBOURHOOD]], text)

    def _fit(self, among: NDArray[np.intp], text: bool) -> _Regression:
        gallery = self.gallery
        gram, documents = gallery.gram(among, text=text), gallery.documents[among]
        classes, positions = gallery.classes[among], gallery.positions[among]
        prior = calibration.sharpness(len(set(documents)), len(set(classes)), text=text)
        ridge = Ridge(gram, classes, documents, positions, prior)
        nearest = np.where(documents[:, None] != documents, gram, 0).max(axis=1)
        return _Regression(among, ridge, _OUTLYING * float(np.quantile(nearest, 0.02)))

    def _repeated(self, pages: list[Likeness]) -> int | None:
        """The class of the example that this very document is, whatever others like it say."""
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
            rotation=-90 * int(first.cosines[:, nearest[0]].argmax()) % 360,
        )
