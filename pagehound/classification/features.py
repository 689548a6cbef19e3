"""A page in the forms that the classifier compares, each worked out when first needed."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.evidence import PageEvidence, WordBoxes
from pagehound.classification.headings import Headings
from pagehound.classification.ngrams import Terms
from pagehound.classification.wording import Wording
from pagehound.layout.run_lengths import COLOURS, GRIDS, SHAPE, SHORTEST_RUNS

_HEAD, _FOOT = 3000, 600  # characters kept of a longer text
_MEAN_RUNS = np.array([1, 2, 3.5, 6.5, 12, 24, 48, 96, 150])  # pixels, in each bin of length
# Strokes for each pixel of a region. Text is the lower quartile and the median of a full page.
_SOME_PRINT, _TEXT, _SMALL_PRINT = 0.004, (0.012, 0.019), 0.032
_SAME_REGION, _SAME_TOP = 0.035, 0.012  # distances between regions of two descriptors


class Features:
    def __init__(self, page: PageEvidence) -> None:
        self.descriptor = np.asarray(page.descriptor, np.float16)
        self.text, self._boxes = page.text, page.boxes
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

    @cached_property
    def headings(self) -> Headings:
        return Headings(self._boxes() if self.text else WordBoxes([]))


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
    areas = _finest(descriptors) * np.sqrt(SHORTEST_RUNS, dtype=np.float32)
    regions = _unit(areas.reshape(*areas.shape[:2], -1))
    regions -= regions.mean(axis=1, keepdims=True)
    return _unit(regions.reshape(len(regions), -1))


def is_printed_all_over(descriptor: NDArray[np.floating]) -> bool:
    """Whether small print fills the page, as it does a tax form and seldom an invoice."""
    counts = _finest(descriptor) ** 2
    strokes = counts[:, :2, COLOURS.index("ink"), :4].sum(axis=(1, 2))
    # The diagonal runs of both colours cover a region exactly, and so give its area.
    density = strokes / ((counts[:, 2] @ _MEAN_RUNS).sum(axis=1) + 1e-9)
    printed = density[density >= _SOME_PRINT]
    if len(printed) == len(density):
        return bool((np.quantile(density, (0.25, 0.5)) >= _TEXT).all())
    # A form may end halfway down. Terms of sale are as dense, but the invoice above them is not.
    return bool(len(printed) >= len(density) / 3 and np.quantile(printed, 0.25) >= _SMALL_PRINT)


def is_reprint(one: NDArray[np.floating], other: NDArray[np.floating]) -> bool:
    """Whether no region of two pages differs by more than a changed number makes it.

    The top of the page, where a name would stand, is held to less.
    """
    differences = np.sqrt(((_finest(one) - _finest(other)) ** 2).sum(axis=(1, 2, 3)))
    return bool(differences.max() <= _SAME_REGION and differences[: GRIDS[-1]].max() <= _SAME_TOP)


def _finest(descriptors: NDArray[np.floating]) -> NDArray[np.float32]:
    """(..., SIZE) gives (..., regions, directions, colours, lengths) of the finest grid."""
    regions = np.asarray(descriptors, np.float32).reshape(*descriptors.shape[:-1], *SHAPE)
    return regions[..., -(GRIDS[-1] ** 2) :, :, :, :]


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-9
    return vectors
