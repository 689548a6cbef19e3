"""Pages drawn for the layout tests, at 150 dpi."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pagehound.imaging.files import open_pages
from pagehound.layout.describe import describe_page

WIDTH, HEIGHT = 1275, 1650
SENTENCE = "the total amount shall be paid within thirty days of invoice date or delivered goods"
WORDS = SENTENCE.split()


def sheet(grey=255):
    return Image.new("L", (WIDTH, HEIGHT), grey)


def write(page, place, text, *, points=10, grey=0):
    font = ImageFont.load_default(points * 150 / 72)
    ImageDraw.Draw(page).text(place, text, fill=grey, font=font)
    return page


@cache
def form(seed):
    """Paragraphs and ruled boxes, laid out by the seed."""
    random, page = np.random.default_rng(seed), sheet()
    top = 120
    while top < HEIGHT - 260:
        left, lines = random.integers(110, 400), random.integers(1, 6)
        for line in range(lines):
            words = random.choice(WORDS, random.integers(6, 13))
            write(page, (left, top + 30 * line), " ".join(words))
        if random.random() < 0.4:
            box = left - 10, top - 8, WIDTH - 110, top + 30 * lines
            ImageDraw.Draw(page).rectangle(box, outline=0, width=2)
        top += 30 * lines + random.integers(20, 110)
    return page


def layout_of(page, file_format="BMP", **options):
    if isinstance(page, np.ndarray):
        page = Image.fromarray(page.clip(0, 255).astype(np.uint8))
    file = io.BytesIO()
    page.save(file, file_format, **options)
    with open_pages(file.getvalue()) as pages:
        return describe_page(pages.page(0))


def descriptors(count, families=20, seed=0):
    """Unit vectors in families, without the cost of drawing pages. Row r is of family r % n."""
    centres = np.random.default_rng(0).random((families, 1512), np.float32) ** 3
    noise = np.random.default_rng(seed).random((count, 1512), np.float32)
    vectors = centres[np.arange(count) % families] + 0.3 * noise
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
