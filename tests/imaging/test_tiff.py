import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from pagehound.errors import UnreadablePage
from pagehound.imaging.files import open_pages
from pagehound.imaging.tiff_directories import find_pages
from tests.imaging.samples import grey_of, multipage, picture_of, sheet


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
