import io
import math

import numpy as np
import pytest
from PIL import Image

from pagehound.errors import BadInput
from pagehound.imaging import pictures
from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.imaging.files import open_pages
from tests.imaging.samples import difference, multipage, picture_of, saved, sheet
from tests.imaging.test_pdf import FILLED_FORM

PAGE = sheet()


def rendered(**options):
    with open_pages(saved(PAGE, "PNG")) as pages:
        data, media_type = pictures.render(pages.page(0), **options)
    image = Image.open(io.BytesIO(data))
    assert image.get_format_mimetype() == media_type
    return image.convert("L")


def test_a_black_and_white_page_is_shown_exactly():
    assert np.array_equal(rendered(), PAGE)


def test_a_thumbnail():
    assert difference(rendered(width=150), PAGE.reduce(4)) < 2


def test_a_box_is_cut_to_the_page():
    assert np.array_equal(rendered(box=(-5, 10.5, 300, 900)), PAGE.crop((0, 10, 300, 800)))


def test_output_is_bounded(monkeypatch):
    assert rendered(box=(0, 0, 2, 50), width=10**400).size == (16, 400)
    monkeypatch.setattr(pictures, "MAX_PICTURE_PIXELS", 120_000)
    assert rendered().size == (300, 400)


@pytest.mark.parametrize(
    "options",
    [
        {"box": (9, 9, 9, 20)},
        {"box": (50, 50, 10, 10)},
        {"box": (600, 0, 700, 50)},
        {"box": (0, 0, math.nan, 50)},
        {"box": (0, 0, 50)},
        {"width": 0},
    ],
)
def test_bad_requests(options):
    with pytest.raises(BadInput, match=r"box|width"):
        rendered(**options)


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_an_excerpt_holds_just_its_pages(format):
    data = multipage([sheet(0), sheet(1).convert("1"), sheet(2).point(lambda v: v // 2)], format)
    with open_pages(excerpt := pdf_of_pages(data, 1, 3)) as pages:
        assert (excerpt[:4], len(pages)) == (b"%PDF", 2)
        assert np.array_equal(pages.page(0).picture(), sheet(1))
        assert difference(pages.page(1).picture(), picture_of(data, 2)) < 1


def test_an_excerpt_keeps_filled_fields():
    assert difference(picture_of(pdf_of_pages(FILLED_FORM, 0, 1)), picture_of(FILLED_FORM)) < 0.3
