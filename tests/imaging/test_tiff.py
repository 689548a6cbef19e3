import io
import struct
from itertools import product

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from pagehound.errors import UnreadablePage
from pagehound.imaging import streaming
from pagehound.imaging.files import open_pages
from pagehound.imaging.tiff_directories import find_pages
from tests.imaging import tiff_samples as tiffs
from tests.imaging.samples import difference, grey_of, multipage, picture_of, saved, sheet


def numbered_tiff(count, last_pointer=0):
    """Pages of one row of two pixels, which spell the page's number."""
    data = bytearray(b"MM\0*" + struct.pack(">I", 10))
    for number in range(count):
        tags = {256: 2, 257: 1, 258: 8, 262: 1, 273: len(data), 279: 2}
        data += struct.pack(">HH", number, len(tags))
        data += b"".join(struct.pack(">HHII", tag, 4, 1, value) for tag, value in tags.items())
        data += struct.pack(">I", len(data) + 6 if number + 1 < count else last_pointer)
    return bytes(data)


def test_mixed_pages_can_be_decoded_in_any_order():
    sheets = [sheet(0), sheet(1, (500, 300)), sheet(2)]
    data = multipage([sheets[0].convert("1"), sheets[1], sheets[2].convert("1")])
    with open_pages(data) as file:
        pages = list(file)
        for index in (2, 0, 1, 2):
            assert np.array_equal(pages[index].picture(), sheets[index])


def test_a_late_page_of_a_long_file(tmp_path):
    path = tmp_path / "long.tif"
    path.write_bytes(numbered_tiff(3_000))
    assert picture_of(path, 2_999).tobytes() == struct.pack(">H", 2_999)
    assert path.read_bytes() == numbered_tiff(3_000)


def test_a_replaced_file_is_looked_at_again(tmp_path):
    path = tmp_path / "scan.tif"
    for count in (2, 3):
        path.write_bytes(numbered_tiff(count))
        with open_pages(path) as pages:
            assert len(pages) == count


def test_a_chain_that_loops_has_each_page_once():
    with open_pages(numbered_tiff(3, last_pointer=10)) as pages:
        assert len(pages) == 3


def test_thumbnails_are_not_pages():
    thumbnails = [Image.new("L", (60, 80)) for _ in range(2)]
    for thumbnail in thumbnails:
        thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    data = multipage([sheet(0), thumbnails[0], sheet(1), thumbnails[1]])
    with open_pages(data) as pages:
        assert len(pages) == 2
        assert np.array_equal(pages.page(1).picture(), sheet(1))


def test_one_bad_page_leaves_the_others():
    data = bytearray(multipage([sheet(n) for n in range(3)], compression="tiff_adobe_deflate"))
    start = find_pages(data)[1] - 3_000
    data[start : start + 2_000] = bytes(2_000)
    with pytest.raises(UnreadablePage):
        grey_of(bytes(data), 1)
    assert np.array_equal(picture_of(bytes(data), 2), sheet(2))


def test_a_huge_page_in_one_compressed_strip():
    noise = np.random.default_rng(0).integers(0, 256, (4200, 4200, 3), np.uint8)
    data = imagecodecs.tiff_encode(noise, compression="packbits", rowsperstrip=len(noise))
    assert abs(grey_of(data).mean() - 127.5) < 1


def shown(samples, bits, photometric, palette):
    """The RGB that the specification gives these samples."""
    levels = samples / (2**bits - 1)
    if photometric == tiffs.PALETTE:
        return palette[samples[..., 0]] / 257
    if photometric == tiffs.CMYK:
        return 255 * (1 - levels[..., :3]) * (1 - levels[..., 3:])
    levels = 1 - levels if photometric == tiffs.WHITE_IS_ZERO else levels
    if samples.shape[2] in (2, 4):
        levels = levels[..., :-1] * levels[..., -1:] + 1 - levels[..., -1:]
    return np.broadcast_to(255 * levels, (*samples.shape[:2], 3))


@pytest.mark.parametrize("huge", [False, True])
@pytest.mark.parametrize(
    ("photometric", "channels"),
    [
        (tiffs.WHITE_IS_ZERO, 1),
        (tiffs.BLACK_IS_ZERO, 1),
        (tiffs.BLACK_IS_ZERO, 2),
        (tiffs.PALETTE, 1),
        (tiffs.RGB, 3),
        (tiffs.RGB, 4),
        (tiffs.CMYK, 4),
    ],
)
def test_every_depth_in_every_layout(photometric, channels, huge, monkeypatch):
    if huge:
        monkeypatch.setattr(streaming, "_HUGE_BYTES", 0)
    random = np.random.default_rng(0)
    for bits, layout, order in product(range(1, 17), ["strips", "tiles", "planes"], "<>"):
        samples, palette = random.integers(2**bits, size=(45, 37, channels)), None
        tags = {338: [2]} if channels in (2, 4) and photometric != tiffs.CMYK else {}
        if photometric == tiffs.PALETTE:
            palette = random.integers(2**16, size=(2**bits, 3))
            tags = {320: palette.T.ravel().tolist()}
        options = {"order": order, "layout": layout, "deflate": random.random() < 0.5, "tags": tags}
        picture = picture_of(tiffs.tiff_of(samples, bits, photometric, **options))
        expected = shown(samples, bits, photometric, palette)
        assert difference(Image.fromarray(picture).convert("RGB"), expected) < 1.5, (bits, options)


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_lab_at_any_depth(bits):
    red = Image.new("RGB", (9, 9), (200, 40, 40))
    with Image.open(io.BytesIO(saved(red.convert("LAB"), "TIFF"))) as usual:
        samples = np.frombuffer(usual.tobytes(), np.uint8).reshape(9, 9, 3).astype(int)
    assert difference(picture_of(tiffs.tiff_of(samples << bits - 8, bits, tiffs.LAB)), red) < 3


def test_premultiplied_alpha_is_laid_on_white():
    half_clear_red = np.full((4, 4, 4), (128, 0, 0, 128))
    picture = picture_of(tiffs.tiff_of(half_clear_red, 8, tiffs.RGB, tags={338: [1]}))
    assert picture[0, 0].tolist() == [255, 127, 127]


@pytest.mark.parametrize("length", [0, 10])
def test_a_wrong_strip_length_is_mended(length):
    samples = np.arange(200).reshape(10, 20, 1)
    data = tiffs.tiff_of(samples, 8, tiffs.BLACK_IS_ZERO, tags={279: [length]})
    assert np.array_equal(picture_of(data), samples[..., 0])


def test_old_style_jpeg():
    jpeg = saved(sheet(size=(320, 240)).convert("RGB"), "JPEG", quality=90)
    as_bytes = np.frombuffer(jpeg, np.uint8).reshape(1, -1, 1)
    tags = {256: [320], 257: [240], 258: [8] * 3, 259: [6], 277: [3], 278: [240], 513: [8]}
    data = tiffs.tiff_of(as_bytes, 8, 6, tags=tags | {514: [len(jpeg)]})
    assert difference(grey_of(data), grey_of(jpeg)) < 2


@pytest.mark.parametrize("compression", ["jpeg", "tiff_lzw"])
def test_later_colour_pages_of_a_stored_file(compression, tmp_path):
    path = tmp_path / "scans.tif"
    path.write_bytes(
        multipage([sheet(n).convert("RGB") for n in range(3)], compression=compression)
    )
    assert difference(picture_of(path, 2)[..., 0], sheet(2)) < 2
