"""Tiny pages, each different, that cost next to nothing to draw and describe."""

import io
import random

from PIL import Image, ImageDraw

SIZE = 240, 320


def form(seed, width=SIZE[0]):
    chance, image = random.Random(seed), Image.new("1", (width, SIZE[1]), 1)
    draw = ImageDraw.Draw(image)
    for _ in range(14):
        x, y = chance.randrange(10, 160), chance.randrange(10, 270)
        corner = x + chance.randrange(20, 70), y + chance.randrange(8, 40)
        draw.rectangle((x, y, *corner), outline=0, width=chance.randrange(1, 4))
    return image


def letter(text):
    image = Image.new("L", (480, 200), 255)
    ImageDraw.Draw(image).text((30, 70), text, font_size=36)
    return image


def tiff(*images):
    file = io.BytesIO()
    images[0].save(file, "TIFF", save_all=True, append_images=images[1:], compression="tiff_lzw")
    return file.getvalue()


def bundles(pages, seed):
    """Files of 50 forms each, as the `files` of a request."""
    firsts = range(0, pages, 50)
    return [
        ("file", (f"{at}.tif", tiff(*(form(f"{seed} {at + n}") for n in range(50)))))
        for at in firsts
    ]
