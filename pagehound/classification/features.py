"""A page in the forms that the classifier compares, each worked out when first needed."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.evidence import PageEvidence
from pagehound.classification.ngrams import Terms
from pagehound.classification.wording import Wording
from pagehound.layout.run_lengths import GRIDS, SHAPE, SHORTEST_RUNS

_HEAD, _FOOT = 3000, 600  # characters kept of a longer text


class Features:
    def __init__(self, page: PageEvidence) -> None:
        self.descriptor = np.asarray(page.descriptor, np.float16)
        self.text = page.text
        if page.text is not None and len(page.text) > _HEAD + _FOOT:
            self.text = f"{page.text[:_HEAD]}\n{page.text[-_FOOT:]}"

    @cached_property
    def digest(self) -> int | None:
        """Equal for identical pages, and None for one without a descriptor."""
        return hash((self.descriptor.tobytes(), self.text)) if self.descriptor.any() else None

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.text)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.text or "")


def texture(descriptors: NDArray[np.floating]) -> NDArray[np.float32]:
    """Unit vectors in which rare run lengths count about as much as common ones.

    A second square root evens out the variances as standardising would, and needs no examples.
    """
    return _unit(np.sqrt(descriptors, dtype=np.float32))


def arrangement(descriptors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Unit vectors of how each region of the finest grid differs from their mean.

    Runs count by their length, so a region is described by the share of its area that lies in
    each kind of run. Stroke width, blur and specks then change little, and every region alike.
    What is left is where things stand, which two scans of one form share and two forms do not.
    """
    finest = descriptors.reshape(len(descriptors), *SHAPE)[:, -(GRIDS[-1] ** 2) :]
    areas = finest * np.sqrt(SHORTEST_RUNS, dtype=np.float32)
    regions = _unit(areas.reshape(*finest.shape[:2], -1))
    regions -= regions.mean(axis=1, keepdims=True)
    return _unit(regions.reshape(len(regions), -1))


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-9
    return vectors
