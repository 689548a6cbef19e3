"""Pages for the reader's tests, drawn in Pillow's own font, and the reader that they share."""

import io
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from pagehound.imaging.files import open_pages
from pagehound.words.reader import Reader

LETTER = [
    "Northwind Paper Supplies",
    "Invoice 10042 for twelve boxes",
    "Payment is due within thirty days",
    "Goods remain ours until paid",
]

shared_reader = cache(Reader)


def write(picture, lines, at=(30, 30), size=22, font=None, ink="black"):
    """Draw lines one under another, and return each word with the box of its ink."""
    font = font or ImageFont.load_default(size)
    words = []
    for row, line in enumerate(lines):
        x, y = at[0], at[1] + round(1.5 * font.size * row)
        for word in line.split():
            ImageDraw.Draw(picture).text((x, y), word, ink, font)
            words.append((word, ImageDraw.Draw(picture).textbbox((x, y), word, font)))
            x += round(font.getlength(word) + 0.35 * font.size)
    return words


def printed(lines=LETTER, shape=(440, 200), **options):
    picture = Image.new("L", shape, "white")
    write(picture, lines, **options)
    return picture


def encoded(picture):
    file = io.BytesIO()
    picture.save(file, "png", compress_level=1)
    return file.getvalue()


def read_page(source, reader=None):
    with open_pages(source if isinstance(source, bytes) else encoded(source)) as pages:
        return (reader or shared_reader()).read_page(pages.page(0))


def read_word(picture):
    with open_pages(encoded(picture)) as pages:
        return shared_reader().read_word(pages.page(0))


def words_of(text):
    return [word for line in text.lines for word in line.words]
