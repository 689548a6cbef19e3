import numpy as np
import pytest
from PIL import Image

from pagehound.layout.descriptor import SIZE, turns
from pagehound.layout.profiles import Strips
from pagehound.layout.skew import skew_angle
from tests.layout.drawing import HEIGHT, WIDTH, form, layout_of, sheet, write


def skewed(page, degrees, fill=255, **options):
    return page.rotate(-degrees, Image.Resampling.BILINEAR, fillcolor=fill, **options)


def scaled(page, scale):
    return page.resize((round(WIDTH * scale), round(HEIGHT * scale)), Image.Resampling.LANCZOS)


def noise(sigma):
    return np.random.default_rng(0).normal(0, sigma, (HEIGHT, WIDTH))


def shrunk_by_a_printer(page):
    paper = sheet()
    paper.paste(scaled(page, 0.94), (10, 60))
    return paper


RESCANS = {
    "skewed by 5": lambda page: layout_of(skewed(page, 5)),
    "skewed by -5 on a larger canvas": lambda page: layout_of(skewed(page, -5, expand=True)),
    "skewed on a black bed": lambda page: layout_of(skewed(page, 4, fill=0, expand=True)),
    "sideways and skewed": lambda page: layout_of(skewed(page, 93, expand=True)),
    "shifted": lambda page: layout_of(skewed(page, 0, translate=(40, -50))),
    "shrunk": lambda page: layout_of(shrunk_by_a_printer(page)),
    "75 dpi": lambda page: layout_of(scaled(page, 0.5)),
    "300 dpi": lambda page: layout_of(scaled(page, 2)),
    "a poor JPEG": lambda page: layout_of(page, "JPEG", quality=25),
    "a fax": lambda page: layout_of(
        page.point(lambda grey: 255 * (grey > 160), "1"), "TIFF", compression="group4"
    ),
    "a negative": lambda page: layout_of(255 - np.asarray(page)),
    "in dim light": lambda page: layout_of(0.3 * np.asarray(page)),
    "faded": lambda page: layout_of(150 + 0.35 * np.asarray(page)),
    "lit from one side": lambda page: layout_of(np.asarray(page) * np.linspace(0.4, 1, WIDTH)),
    "on grainy grey paper": lambda page: layout_of(0.75 * np.asarray(page) + noise(12)),
}


@pytest.fixture(scope="module")
def originals():
    return np.array([layout_of(form(seed)).descriptor for seed in range(8)])


@pytest.mark.parametrize("rescan", RESCANS)
def test_a_rescanned_page_stays_far_nearer_to_itself_than_to_others(originals, rescan):
    ratios = []
    for seed in range(3):
        layout = RESCANS[rescan](form(seed))
        distances = 2 - 2 * (turns(layout.descriptor) @ originals.T).max(axis=0)
        ratios.append(distances[seed] / np.delete(distances, seed).min())
        assert not layout.blank
    assert max(ratios) < 1
    assert np.mean(ratios) < 0.5


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_turned_page_has_the_turned_descriptor_and_reports_its_rotation(originals, rotation):
    layout = layout_of(form(0).rotate(-rotation, expand=True))
    assert np.sum((layout.descriptor - turns(originals[0])[rotation // 90]) ** 2) < 1e-3
    assert layout.rotation == rotation


def test_rotation_is_zero_without_evidence():
    assert layout_of(write(sheet(), (300, 300), "Paid").rotate(90, expand=True)).rotation == 0


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("degrees", [-14, -5, -0.7, 0, 2.2, 9])
def test_skew_is_found_whichever_way_the_page_lies(degrees, quarters):
    ink = np.asarray(skewed(form(0), degrees).reduce(2)) < 200
    found = skew_angle(Strips.cut(np.ascontiguousarray(np.rot90(ink, quarters))))
    assert found == pytest.approx(degrees, abs=0.15)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30_000), (30_000, 2), (40, 900), (5, 7)])
@pytest.mark.parametrize("contrast", [0, 255])
def test_any_shape_of_image_has_a_descriptor(shape, contrast):
    descriptor = layout_of(contrast * np.random.default_rng(0).random(shape)).descriptor
    assert descriptor.shape == (SIZE,)
    assert descriptor.dtype == np.float32
    assert np.linalg.norm(descriptor) == pytest.approx(1, abs=1e-5)
