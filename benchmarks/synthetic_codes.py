"""Codes of any number of imaginary pages, drawn around the descriptors of real ones."""

from functools import cache

import numpy as np

from pagehound.imaging.files import open_pages
from pagehound.layout.describe import describe_page
from pagehound.layout.embedding import Embedding, binarise

SETS = ("rvl-cdip", "tobacco800", "funsd", "receipts")
PICTURES = {".jpg", ".jpeg", ".png", ".tif", ".tiff"}
POOL = 2**15


def describe_file(source):
    with open_pages(source) as pages:
        return describe_page(pages.page(0)).descriptor


def picture_files(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in PICTURES)


@cache
def real_descriptors(data):
    """About 1,000 real pages, shuffled."""
    paths = [path for name in SETS for path in picture_files(data / name)]
    return np.random.default_rng(0).permutation([describe_file(path) for path in paths])


def synthetic_codes(data, count, *, bits=256, chunk=50_000):
    """An embedding, and an iterator over arrays of codes that hold `count` in all."""
    pages = real_descriptors(data)
    embedding = Embedding.fit(pages, bits)
    return embedding, codes_around(embedding.project(pages), count, chunk)


def codes_around(centres, count, chunk=50_000):
    """Each code is a real page's projection plus Gaussian noise.

    The noise is as large as the step from a real page to its nearest neighbour, and has the same
    covariance, so the clouds overlap. Sums of three draws from a pool are much faster to make
    than fresh draws.
    """
    random = np.random.default_rng(0)
    distances = np.vecdot(centres, centres) - 2 * centres @ centres.T
    np.fill_diagonal(distances, np.inf)
    steps = centres - centres[distances.argmin(axis=1)]
    pool = random.standard_normal((POOL, len(steps)), np.float32) @ steps / (3 * len(steps)) ** 0.5
    scale = 2**12 / max(np.abs(pool).max(), np.abs(centres).max())  # four terms fit 16 bits
    pool, centres = (np.rint(scale * part).astype(np.int16) for part in (pool, centres))

    def draw(size):
        points = centres.take(random.integers(len(centres), size=size), axis=0)
        for picks in random.integers(POOL, size=(3, size)):
            points += pool.take(picks, axis=0)
        return binarise(points)

    for first in range(0, count, chunk):
        size = min(chunk, count - first)
        # Small pieces stay in the processor's cache.
        yield np.concatenate([draw(min(1000, size - done)) for done in range(0, size, 1000)])
