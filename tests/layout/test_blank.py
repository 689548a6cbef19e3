import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from tests.layout.drawing import HEIGHT, WIDTH, form, layout_of, sheet, write


def specks(page, count=3000):
    draw = ImageDraw.Draw(page)
    for x, y, side in np.random.default_rng(0).integers((WIDTH, HEIGHT, 2), size=(count, 3)):
        draw.rectangle((x, y, x + side, y + side), fill=0)
    return page


def dust(page):
    draw = ImageDraw.Draw(page)
    for x, y, side in np.random.default_rng(1).integers((WIDTH, HEIGHT, 10), size=(25, 3)):
        draw.ellipse((x, y, x + side, y + side), fill=0)
    return page


def holes(page, fill=0):
    for y in (200, 825, 1450):
        ImageDraw.Draw(page).circle((70, y), 21, fill=fill, outline=0, width=2)
    return page


def edges(page):
    ImageDraw.Draw(page).rectangle((-10, 0, WIDTH + 15, HEIGHT + 20), outline=0, width=30)
    return page


def creases(page):
    draw = ImageDraw.Draw(page)
    draw.line((0, 550, WIDTH, 560), fill=120, width=2)
    draw.line((60, 110, 115, 60), fill=0, width=3)  # a staple
    return page


def show_through(page):
    back = ImageOps.mirror(form(0)).filter(ImageFilter.GaussianBlur(0.7))
    return Image.fromarray((page * (0.82 + 0.18 * np.asarray(back) / 255)).astype(np.uint8))


def grain(page):
    return 0.8 * np.asarray(page) + np.random.default_rng(0).normal(0, 12, (HEIGHT, WIDTH))


BLEMISHES = {
    "none": lambda page: page,
    "specks": specks,
    "dust": dust,
    "punch holes": holes,
    "punch holes on a white bed": lambda page: holes(page, fill=255),
    "dark edges": edges,
    "a black bed": lambda page: page.rotate(3, expand=True),
    "a fold and a staple": creases,
    "a streak": lambda page: np.where(np.arange(WIDTH) // 3 == 150, 0, page),
    "show-through": show_through,
    "grey grain": grain,
    "uneven light": lambda page: np.asarray(page) * np.linspace(0.4, 1, WIDTH),
    "all at once": lambda page: grain(edges(holes(specks(show_through(page), 1000)))),
}


@pytest.mark.parametrize("blemish", BLEMISHES)
def test_blemishes_are_blank_and_hide_no_word(blemish):
    assert layout_of(BLEMISHES[blemish](sheet())).blank
    assert not layout_of(BLEMISHES[blemish](write(sheet(), (500, 800), "Paid"))).blank


def drawn(shape, *arguments, **options):
    page = sheet()
    getattr(ImageDraw.Draw(page), shape)(*arguments, **options)
    return page


CONTENT = {
    "two letters": lambda: write(sheet(), (600, 700), "OK"),
    "small print in the margin": lambda: write(sheet(), (90, 1590), "Page 2 of 2", points=7),
    "pale print": lambda: write(sheet(), (200, 300), "Received with thanks", grey=170),
    "white on black": lambda: write(sheet(0), (200, 300), "Received with thanks", grey=255),
    "a line on its side": lambda: write(sheet(), (200, 300), "See over").rotate(90, expand=True),
    "one huge letter": lambda: write(sheet(), (300, 200), "A", points=500),
    "a solid shape": lambda: drawn("rectangle", (400, 400, 900, 1000), fill=60),
    "a pen stroke": lambda: drawn("arc", (500, 900, 800, 1000), 0, 250, fill=0, width=2),
    "a cutting of one dim word": lambda: write(
        Image.new("L", (60, 26), 120), (2, 0), "Exit", grey=95
    ),
}


@pytest.mark.parametrize("content", CONTENT)
def test_the_least_content_is_not_blank(content):
    assert not layout_of(CONTENT[content]()).blank


@pytest.mark.parametrize("size", [(1, 1), (200, 100), (WIDTH, HEIGHT)])
@pytest.mark.parametrize("grey", [0, 128, 255])
def test_one_colour_is_blank(size, grey):
    assert layout_of(Image.new("L", size, grey)).blank
