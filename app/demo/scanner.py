"""What scanners and fax machines do to a page."""

from random import Random

import cv2
import numpy as np
from PIL import Image, ImageFilter


def scan(page: Image.Image, random: Random, skew: float = 0.6) -> Image.Image:
    """A good scan, which lies a little askew and off centre."""
    turn = cv2.getRotationMatrix2D(
        (page.width / 2, page.height / 2), random.uniform(-skew, skew), 1
    )
    turn[:, 2] += random.randint(-10, 10), random.randint(-10, 10)
    # Pillow's own rotation takes ten times as long.
    return Image.fromarray(cv2.warpAffine(np.asarray(page), turn, page.size, borderValue=[255] * 3))


def bad_scan(page: Image.Image, random: Random) -> Image.Image:
    """Grey, blurred, grainy and unevenly lit."""
    grey = scan(page.convert("L"), random, skew=2.5).filter(ImageFilter.GaussianBlur(1.1))
    light = np.linspace(0.95, 0.7, grey.width)
    grain = np.random.default_rng(random.getrandbits(32)).normal(15, 7, (grey.height, grey.width))
    return Image.fromarray((np.asarray(grey) * light + grain).clip(0, 255).astype(np.uint8))


def fax(page: Image.Image, random: Random) -> Image.Image:
    """Black and white, with ragged letters, specks and a streak."""
    grey = np.asarray(scan(page.convert("L"), random, skew=1.5))
    noise = np.random.default_rng(random.getrandbits(32))
    paper = (grey > noise.normal(170, 16, grey.shape)) & (noise.random(grey.shape) > 0.0008)
    paper[:, random.randrange(30, 80)] = False
    return Image.fromarray(paper)
