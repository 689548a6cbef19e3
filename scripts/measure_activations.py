"""Record how large the networks' tensors get, which their 8-bit forms are scaled to.

Run it when RapidOCR ships other models: `python scripts/measure_activations.py DATA`, where DATA
is the benchmark folder. It looks at tuning data only, and at lines that it draws itself.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import onnx
from PIL import Image, ImageDraw, ImageFont

from pagehound.words.alphabet import readable_characters
from pagehound.words.lines.line_finder import LineFinder
from pagehound.words.networks.building import float_graph
from pagehound.words.networks.model_files import activations_file, model_file
from pagehound.words.networks.quantisation import quantise
from pagehound.words.networks.runtime import Network, blue_green_red

random = np.random.default_rng(0)


class Asked(dict):
    """Stands in for the table, to learn which tensors the quantiser asks about."""

    def __init__(self, path):
        self.shapes = {v.name: v.type.tensor_type.shape for v in onnx.load(path).graph.value_info}

    def __missing__(self, name):
        return self.setdefault(name, np.ones((2, self.shapes[name].dim[1].dim_value), np.float32))


def measure(role, pictures):
    path = model_file(role, None)
    names = Asked(path)
    quantise(float_graph(path), names)
    network = Network(float_graph(path).finish({f"seen.{name}": name for name in names}), 1)
    seen = {name: [] for name in names}
    for picture in pictures:
        for name, tensor in zip(names, network.run(blue_green_red(picture)), strict=True):
            seen[name].append((np.abs(tensor).max(axis=(1, 2)), tensor.mean(axis=(1, 2))))
    table = {}
    for name, pairs in seen.items():
        peaks, means = np.swapaxes(pairs, 0, 1)
        table[name] = np.array([np.percentile(peaks, 98, axis=0), means.mean(axis=0)], np.float16)
    np.savez_compressed(activations_file(path), **table)


def drawn_lines(font_file, count):
    """Any of the readable characters, in any colours."""
    font = ImageFont.truetype(font_file, 32)
    alphabet = sorted(readable_characters())
    for _ in range(count):
        ground, ink = random.permutation([random.integers(0, 110, 3), random.integers(150, 256, 3)])
        picture = Image.new("RGB", (280, 48), tuple(ground))
        text = "".join(random.choice(alphabet, 8))
        ImageDraw.Draw(picture).text((8, 24), text, tuple(ink), font, anchor="lm")
        yield np.array(picture)


def main(data, font_file):
    pages = [np.array(Image.open(path).convert("L")) for path in sorted(data.glob("funsd/*.png"))]
    pages = pages[:99:3]
    crops = sorted(data.glob("icdar2015-train/*.png"))[::10]
    crops = [np.array(Image.open(path).convert("RGB")) for path in crops]
    drawn = list(drawn_lines(font_file, 48))

    collages = [np.vstack(drawn[start : start + 8])[:, :256] for start in range(0, 48, 8)]
    for start in range(0, len(crops) - 16, 16):
        tiles = [cv2.resize(crop, (128, 48)) for crop in crops[start : start + 16]]
        collages.append(np.vstack([np.hstack(tiles[row::4]) for row in range(4)]))
    middles = [page[128:640, 64:576] for page in pages]
    measure("det", middles + [255 - middle for middle in middles[:4]] + collages)

    finder = LineFinder(None, 1)
    strips = [cv2.resize(crop, (max(48, 56 * crop.shape[1] // len(crop)), 48)) for crop in crops]
    for page in pages:
        for index, line in enumerate(random.choice(finder.find(page, 1), 6)):
            width = 8 * max(3, round(5.2 * line.aspect))
            strips.append(line.facing(0).strip(page, width, 48 if index % 3 == 0 else 32))
    measure("rec", strips + drawn)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--font",
        default="NotoSansCJK-Regular.ttc",
        help="a font with Chinese and Japanese characters",
    )
    arguments = parser.parse_args()
    main(arguments.data, arguments.font)
