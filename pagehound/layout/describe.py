"""From a page to its layout."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pagehound.imaging.page import Page
from pagehound.layout.descriptor import run_length_descriptor

PIXELS = 500_000


@dataclass(frozen=True, slots=True)
class PageLayout:
    descriptor: NDArray[np.float32]
    blank: bool
    rotation: int


def describe_page(page: Page) -> PageLayout:
    grey = page.grey(PIXELS)
    ink = grey <= min(200, cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[0])
    return PageLayout(run_length_descriptor(ink), bool(ink.sum() < 30), 0)
