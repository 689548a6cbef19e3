"""Small pages without words, which are quick to read."""

import random

from PIL import Image, ImageDraw


def form(kind, seed=0):
    """Its layout depends on `kind`, and a few specks on `seed`."""
    layout, details = random.Random(kind), random.Random(f"{kind}{seed}")
    image = Image.new("L", (340, 440), 255)
    draw = ImageDraw.Draw(image)
    for top in range(20, 400, 64):
        left = layout.randrange(15, 170)
        box = left, top, layout.randrange(left + 60, 325), top + layout.randrange(15, 55)
        draw.rectangle(box, outline=0, width=layout.randrange(1, 4))
    draw.point([(details.randrange(340), details.randrange(440)) for _ in range(4)], fill=200)
    return image
