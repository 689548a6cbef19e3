"""A collection's labelled pages, as the store describes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.evidence import PageEvidence


@dataclass(frozen=True, slots=True)
class Examples:
    """Each array has one entry for each non-blank page of a labelled document."""

    rows: NDArray[np.integer]
    documents: NDArray[np.integer]
    positions: NDArray[np.integer]
    """0 for a document's first non-blank page."""
    labels: list[str]
    """The names of the classes. A name that no page uses is ignored."""
    classes: NDArray[np.integer]
    """Indexes into `labels`."""
    order: NDArray[np.integer]
    """Grows with the time of labelling."""
    load: Callable[[NDArray[np.integer]], Sequence[PageEvidence]]
    """Fetch the given rows. This costs I/O."""
