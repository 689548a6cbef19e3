"""The example pages in use, and how alike a page is to each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.features import Features, arrangement, texture
from pagehound.classification.ngrams import TextSpace
from pagehound.layout.descriptor import turns

LAYOUT_SHARE = 0.12  # of the kernel between two pages that were both read
ARRANGEMENT_SHARE = 0.25  # of the layout kernel, whose rest is texture
TEXTURE_WIDTH = 0.12


@dataclass(frozen=True, slots=True)
class Exemplar:
    row: int
    document: int
    position: int
    label: str
    features: Features


@dataclass(frozen=True, slots=True)
class Likeness:
    """One page against each example."""

    page: Features
    distances: NDArray[np.float32]
    """1 - cosine of their arrangements, with the page turned to suit each example."""
    turns: NDArray[np.intp]
    """By how many quarters it was turned."""
    layout: NDArray[np.float32]
    """The layout kernel, with the page turned to suit its nearest example."""
    text: NDArray[np.float32] | None = None
    """Cosines of their n-grams."""


class Gallery:
    def __init__(self, exemplars: Sequence[Exemplar]) -> None:
        self.exemplars = exemplars
        self.labels = sorted({page.label for page in exemplars})
        numbers = {label: number for number, label in enumerate(self.labels)}
        self.classes = np.array([numbers[page.label] for page in exemplars])
        self.documents = np.array([page.document for page in exemplars])
        self.positions = np.array([page.position for page in exemplars])
        self.read = np.array([page.features.text is not None for page in exemplars])
        descriptors = np.array([page.features.descriptor for page in exemplars], np.float32)
        self._textures, self._arrangements = texture(descriptors), arrangement(descriptors)

    def __len__(self) -> int:
        return len(self.exemplars)

    @cached_property
    def texts(self) -> TextSpace:
        return TextSpace([page.features.terms for page in self.exemplars])

    def compare(self, page: Features) -> Likeness:
        """By layout alone."""
        turned = turns(page.descriptor)
        cosines = (self._arrangements @ arrangement(turned).T).T
        kernels = _layout_kernel((self._textures @ texture(turned).T).T, cosines)
        layout = kernels[kernels.max(axis=1).argmax()]
        return Likeness(page, 1 - cosines.max(axis=0), cosines.argmax(axis=0), layout)

    def with_text(self, likeness: Likeness) -> Likeness:
        """The same comparison, with text if both sides have it."""
        if likeness.page.text is None or not self.read.any():
            return likeness
        return replace(likeness, text=self.texts.cosines(likeness.page.terms))

    def distances(self, index: int, among: NDArray[np.intp]) -> NDArray[np.float32]:
        """From one example to others, as in `Likeness`."""
        turned = arrangement(turns(self.exemplars[index].features.descriptor))
        return np.asarray(1 - (self._arrangements[among] @ turned.T).max(axis=1))

    def similarity(self, likeness: Likeness) -> NDArray[np.float32]:
        """From 0 to 1 for each example, on whatever evidence both pages have."""
        layout = (likeness.layout + (1 - likeness.distances).clip(0)) / 2
        if likeness.text is None:
            return np.asarray(layout)
        both = LAYOUT_SHARE * layout + (1 - LAYOUT_SHARE) * likeness.text
        return np.asarray(np.where(self.read, both, layout**2))

    def kernel(self, likeness: Likeness, *, text: bool) -> NDArray[np.floating]:
        """The page's row of `gram`."""
        if not text:
            return likeness.layout
        scales = _layout_scales(self.read)
        if likeness.text is None:
            return likeness.layout * scales
        layout = likeness.layout * scales * np.sqrt(LAYOUT_SHARE)
        return np.asarray(layout + (1 - LAYOUT_SHARE) * likeness.text)

    def gram(self, among: NDArray[np.intp], *, text: bool) -> NDArray[np.floating]:
        textures, arrangements = self._textures[among], self._arrangements[among]
        layout = _layout_kernel(textures @ textures.T, arrangements @ arrangements.T)
        if not text:
            return layout
        scales = _layout_scales(self.read[among])
        return layout * np.outer(scales, scales) + (1 - LAYOUT_SHARE) * self.texts.gram(among)


def _layout_kernel(
    textures: NDArray[np.float32], arrangements: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Two Gaussian kernels, from the cosines of unit vectors."""
    by_texture = np.exp((textures - 1) / TEXTURE_WIDTH)
    by_arrangement = np.exp(arrangements - 1)
    return np.asarray(by_texture + ARRANGEMENT_SHARE * (by_arrangement - by_texture))


def _layout_scales(read: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Layout is all of a page that was not read, so that every page has unit length."""
    return np.where(read, np.sqrt(LAYOUT_SHARE), 1)
