"""Time from a scan's bytes to its code on one core, beside a perceptual hash."""

import io
import time

import cv2
import imagehash
import numpy as np
from PIL import Image

from benchmarks.report import table
from benchmarks.synthetic_codes import describe_file, picture_files
from pagehound.imaging.files import open_pages
from pagehound.layout.embedding import Embedding
from pagehound.layout.framing import PIXELS, straighten
from pagehound.layout.run_lengths import run_length_histograms
from pagehound.layout.shading import shade

ROUNDS = 9


def run(data):
    cv2.setNumThreads(1)
    files = [path.read_bytes() for path in picture_files(data / "tobacco800")]
    embedding = Embedding.fit(np.array([describe_file(file) for file in files]), 256)
    inks = [straighten(shading) > shading.threshold for shading in map(shade, map(grey, files))]
    steps = {
        "imagehash.phash": (lambda file: imagehash.phash(Image.open(io.BytesIO(file))), files),
        "Pagehound, bytes to code": (lambda file: embedding.encode(describe_file(file)), files),
        "of which decoding and scaling": (grey, files),
        "of which histograms (target: at most 0.5)": (run_length_histograms, inks),
    }
    rounds = [[mean_milliseconds(*step) for step in steps.values()] for _ in range(ROUNDS)]
    times = np.median(rounds, axis=0)
    table(
        f"Describing {len(files)} Tobacco800 pages, one core",
        ("Step", "Mean, ms a page"),
        [*zip(steps, times, strict=True), ("Times as fast (target: 3)", times[0] / times[1])],
    )


def grey(file):
    with open_pages(file) as pages:
        return pages.page(0).grey(PIXELS)


def mean_milliseconds(function, inputs):
    started = time.process_time()
    for value in inputs:
        function(value)
    return 1000 * (time.process_time() - started) / len(inputs)
