"""Draw invoices, forms and letters, together with the text that they show."""

import io
import random
import re
from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from pagehound.classification.widths import width
from pagehound.words.page_text import Box

WIDTH, HEIGHT = 1000, 1400
PLACES = """Alder Birch Cobalt Dune Ember Fjord Granite Harbor Indigo Juniper Kestrel Lagoon Meadow
Nimbus Orchard Prairie Quartz Ridge Summit Tundra Upland Valley Willow Yarrow Zenith Basalt"""
TRADES = "Tools Paper Freight Foods Textiles Electric Timber Glass Plastics Dairy Metals Print"
GOODS = """bolts cable paper toner gloves boxes labels pallets filters lamps paint hinges tape
valves brushes sealant folders sacks clamps tiles hoses switches bearings ladders"""
PROSE = """the of and to in for payment goods buyer seller shall within days after delivery any all
claim notice written order price title risk remain until full received interest late amount law
court terms apply unless agreed otherwise return damage carrier period warranty cost total income
enter line if you your from year credit attach schedule subtract add more than zero business loss
property rent wages benefit plan account expense vehicle travel meals permit licence date place"""


@cache
def _font(name, size):
    return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)


@dataclass(frozen=True)
class Sheet:
    file: bytes
    text: str
    words: list[list[tuple[str, Box]]]
    """By line, and each with its box."""


class Pen:
    def __init__(self, font=None):
        self.font = font
        self.image = Image.new("L", (WIDTH, HEIGHT), 255)
        self.draw = ImageDraw.Draw(self.image)
        self.lines, self.words = [], []

    def write(self, x, y, text, size=18):
        self.draw.text((x, y), text, fill=0, font=_font(self.font, size))
        self.lines.append((y, x, text))
        # Half the size is about the width of a letter.
        self.words.append([])
        for word in re.finditer(r"\S+", text):
            left, right = (x + width(text[:at]) * size // 2 for at in word.span())
            self.words[-1].append((word[0], (left, y, right, y + size)))

    def scan(self, chance):
        shift = chance.uniform(-8, 8), chance.uniform(-8, 8)
        angle = chance.uniform(-0.7, 0.7)
        page = self.image.rotate(angle, Image.Resampling.BILINEAR, translate=shift, fillcolor=255)
        return self._sheet(page)

    def print(self):
        """The page as a program writes it, without a scanner's faults."""
        return self._sheet(self.image)

    def _sheet(self, page):
        file = io.BytesIO()
        page.save(file, "TIFF")
        text = "\n".join(text for *_, text in sorted(self.lines))
        return Sheet(file.getvalue(), text, self.words)


def some_words(chance, source, count):
    return " ".join(chance.choices(source.split(), k=count))


def _company(chance):
    return [
        f"{some_words(chance, PLACES, 1)} {some_words(chance, TRADES, 1)} Ltd",
        f"{chance.randint(1, 240)} {some_words(chance, PLACES, 1)} Road",
        f"{some_words(chance, PLACES, 1)}ton {chance.randint(10000, 99999)}",
    ]


def invoice(template, supplier, copy):
    """Suppliers on one template differ only in their letterhead and bank account.

    Template 2 ends in long terms of sale, which make most of its text the same. On template 3
    nothing but the supplier's name differs.
    """
    design, own = random.Random(f"template {template}"), random.Random(f"supplier {supplier}")
    chance = random.Random(f"invoice {template} {supplier} {copy}")
    pen = Pen()
    bare = template == 3
    left, right = design.sample([60, 600], 2)
    _, *address = _company(own)
    name = f"{PLACES.split()[supplier % 26]} {some_words(own, TRADES, 1)} Ltd"
    pen.write(left, 60, name, 28)
    for index, line in enumerate([] if bare else [*address, f"Tel 0{own.randint(10**9, 10**10)}"]):
        pen.write(left, 100 + 26 * index, line)
    pen.write(right, 62, design.choice(["INVOICE", "TAX INVOICE", "Sales invoice"]), 36)
    pen.write(right, 128, f"Invoice number {chance.randint(1000, 99999)}")
    pen.write(right, 154, f"Date {chance.randint(1, 28)}/{chance.randint(1, 12)}/2026")
    # The customer is whoever runs the mailroom, so it is the same on every invoice.
    for index, line in enumerate(["Bill to", "Northern Mailroom Ltd", "1 Station Square"]):
        pen.write(60, 230 + 26 * index, line)
    top, step = design.randint(340, 440), design.randint(34, 46)
    columns = [60, design.randint(480, 560), design.randint(640, 700), 820]
    for row in range(12):
        pen.draw.line((50, top + row * step, 950, top + row * step), fill=0, width=2)
    for x in [*columns, 960] if template % 2 else []:
        pen.draw.line((x - 10, top, x - 10, top + 11 * step), fill=0, width=2)
    rows = [["Description", "Quantity", "Unit price", "Amount"]]
    for _ in range(chance.randint(1, 7)):
        count, price = chance.randint(1, 40), chance.uniform(1, 300)
        rows.append(
            [some_words(chance, GOODS, 2), str(count), f"{price:.2f}", f"{count * price:.2f}"]
        )
    for row, cells in enumerate(rows):
        for x, cell in zip(columns, cells, strict=True):
            pen.write(x, top + row * step + 8, cell)
    y = top + 11 * step + 20
    for index, word in enumerate(["Subtotal", "Tax", "Total due"]):
        pen.write(700, y + 28 * index, f"{word} {chance.uniform(10, 9000):.2f}")
    account = "" if bare else f" to account {own.randint(10**9, 10**10)}"
    pen.write(60, y + 100, f"Please pay within 30 days{account}")
    pen.write(60, y + 126, "Thank you for your business")
    for index in range(10 if template == 2 else 0):
        pen.write(60, y + 170 + 22 * index, some_words(design, PROSE, 17), 15)
    return pen.scan(chance)


def form(template, copy, title=None):
    """A densely printed form, of which a few boxes are filled."""
    design, chance = random.Random(f"face {template}"), random.Random(f"form {template} {copy}")
    pen = Pen()
    usual = f"Form {design.randint(100, 9999)} {some_words(design, PROSE, 4).title()}"
    pen.write(60, 50, title or usual, 30)
    y = 120
    while y < HEIGHT - 130:
        if design.random() < 0.15:
            pen.draw.rectangle((50, y, design.randint(200, 950), y + design.randint(6, 24)), fill=0)
            y += 36
        pen.write(design.choice([60, 110]), y, some_words(design, PROSE, design.randint(6, 11)), 16)
        pen.draw.rectangle((design.choice([640, 720, 800]), y - 4, 950, y + 22), outline=0, width=2)
        if chance.random() < 0.3:
            pen.write(820, y, f"{chance.randint(1, 99999):,}", 16)
        y += design.choice([28, 28, 40, 60])
    return pen.scan(chance)
