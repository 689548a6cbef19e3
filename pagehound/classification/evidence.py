"""What the classifier knows of one page."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class PageEvidence:
    descriptor: NDArray[np.floating]
    """The run-length descriptor, (1512,)."""
    text: str | None = None
    """The page's lines in reading order, or None if the page was not read."""
