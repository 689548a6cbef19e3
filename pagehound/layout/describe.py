"""From a page to its layout: the paper's steps 1 to 6, in order."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pagehound.imaging.page import Page
from pagehound.layout.blank import is_blank, is_even
from pagehound.layout.descriptor import run_length_descriptor
from pagehound.layout.framing import PIXELS, straighten
from pagehound.layout.orientation import estimate_rotation
from pagehound.layout.shading import Pixels, shade

_SIDES = (96, 4096)  # pixels; a ribbon of an image is stretched to lie between them
_SMALLEST_SHEET = 100_000  # pixels; a smaller image is a cutting, such as one word


@dataclass(frozen=True, slots=True)
class PageLayout:
    descriptor: NDArray[np.float32]  # of the page as it lies; `descriptor.turns` gives the rest
    blank: bool
    rotation: int  # degrees clockwise from upright; 0 unless the layout shows otherwise


def describe_page(page: Page) -> PageLayout:
    grey = _workable(page.grey(PIXELS))
    shading = shade(grey)
    blank = is_blank(shading) if page.width * page.height >= _SMALLEST_SHEET else is_even(grey)
    blank = blank and not page.lacks_fonts()  # Boxes in a margin look like punched holes.
    darkness = straighten(shading)
    descriptor = run_length_descriptor(darkness > shading.threshold)
    rotation = 0 if blank else estimate_rotation(darkness, shading.threshold)
    return PageLayout(descriptor, blank, rotation)


def _workable(grey: Pixels) -> Pixels:
    height, width = np.clip(grey.shape, *_SIDES).tolist()
    if (height, width) == grey.shape:
        return grey
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
