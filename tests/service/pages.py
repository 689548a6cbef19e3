"""Small drawn pages of a few kinds, each kind with a layout and wording of its own."""

import io
import random

from PIL import Image, ImageDraw

HEADINGS = {
    "invoice": ("Harbour Freight Lines", "Invoice for shipping services", "Total amount payable"),
    "claim": ("Meadow Mutual Insurance", "Accident claim form", "Signature of policy holder"),
    "order": ("Copper Kettle Catering", "Purchase order", "Deliver before Friday noon"),
    "stranger": ("Observatory bulletin", "Comets visible this winter", "Bring warm clothing"),
}


def page(kind, seed=0, text=None):
    """A page of that kind, whose small details depend on `seed`."""
    layout, details = random.Random(kind), random.Random(f"{kind}{seed}")
    image = Image.new("L", (850, 1100), 255)
    draw = ImageDraw.Draw(image)
    for at, words in zip((60, 130, 960), HEADINGS[kind], strict=True):
        draw.text((layout.randrange(50, 300), at), words, font_size=layout.choice((26, 32)))
    top = 290
    while top < 850:
        height, left = layout.randrange(20, 160), layout.randrange(40, 400)
        right, bottom = layout.randrange(left + 150, 810), min(top + height, 920)
        draw.rectangle((left, top, right, bottom), outline=0, width=layout.randrange(1, 5))
        for x in range(left, right, layout.choice((18, 45, 120, 900))):
            draw.line((x, top, x, bottom), fill=0, width=2)
        top = bottom + layout.randrange(10, 50)
    draw.text((60, 210), text or f"Reference {details.randrange(10**5, 10**6)}", font_size=28)
    return image


def blank():
    return Image.new("L", (850, 1100), 255)


def word(text):
    image = Image.new("L", (40 + 26 * len(text), 64), 255)
    ImageDraw.Draw(image).text((12, 6), text, font_size=42)
    return image


def saved(*images, format=None):
    """One image as a PNG, or several as a TIFF."""
    file = io.BytesIO()
    if images[1:] or format:
        images[0].save(file, format or "TIFF", save_all=True, append_images=images[1:])
    else:
        images[0].save(file, "PNG", compress_level=1)
    return file.getvalue()
