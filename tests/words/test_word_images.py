import numpy as np
import pytest
from PIL import Image, ImageFilter

from pagehound.errors import UnreadablePage
from tests.words.printing import printed, read_word, words_of


def crop(text="Harbour"):
    return printed([text], (130, 44), at=(6, 2), size=30)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_word_is_read_any_way_up(rotation):
    picture = crop().rotate(-rotation, expand=True)
    text = read_word(picture)
    assert (text.text, text.rotation) == ("Harbour", rotation)
    assert words_of(text)[0].box == (0, 0, *picture.size)


def test_a_tall_single_character_stays_upright():
    text = read_word(printed(["7"], (24, 44), at=(3, 2), size=30))
    assert (text.text, text.rotation) == ("7", 0)


@pytest.mark.parametrize("size", [(50, 44), (39, 13), (1300, 440)])
def test_faint_squeezed_small_and_large_words_are_read(size):
    faint = crop().resize(size, Image.Resampling.LANCZOS).point(lambda value: 90 + value // 8)
    assert read_word(faint.convert("RGB")).text == "Harbour"


def test_a_blurred_word_keeps_its_alternatives_in_order():
    text = read_word(crop().filter(ImageFilter.GaussianBlur(4)))
    lattice = text.lines[0].lattice
    frames = np.split(lattice.probabilities, lattice.starts[1:-1])
    assert max(map(len, frames)) >= 5
    assert all((np.diff(frame) <= 0).all() and 0.5 < frame.sum() < 1.001 for frame in frames)
    assert text.confidence < read_word(crop()).confidence


def test_an_empty_crop_has_a_lattice_and_no_word():
    text = read_word(Image.new("L", (90, 30), "white"))
    assert (len(text.lines), words_of(text), text.confidence) == (1, [], 0)


def test_an_image_too_thin_for_a_word_is_refused():
    with pytest.raises(UnreadablePage, match="too thin"):
        read_word(Image.new("L", (40_000, 2)))
