import io

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageSequence

from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.imaging.files import open_pages
from pagehound.imaging.redaction import redact
from tests.imaging.samples import multipage, picture_of, sheet

SHEETS = [sheet(seed) for seed in range(3)]


def with_shared_resources(data):
    """As many writers save it: one dictionary lists the pictures of every page."""
    with pikepdf.open(io.BytesIO(data)) as pdf:
        shared = pdf.make_indirect(pikepdf.Dictionary(XObject={}))
        for at, page in enumerate(pdf.pages):
            shared.XObject[f"/Scan{at}"] = page.Resources.XObject["/image"]
            page.Contents.write(page.Contents.read_bytes().replace(b"/image", b"/Scan%d" % at))
            page.Resources = shared
        pdf.save(saved := io.BytesIO())
    return saved.getvalue()


def stored_scans(data):
    """Each page's pixels, or its longest strip of them, as the file holds them."""
    if data.startswith(b"%PDF"):
        with pikepdf.open(io.BytesIO(data)) as pdf:
            return [page.Resources.XObject["/image"].read_raw_bytes() for page in pdf.pages]
    with Image.open(io.BytesIO(data)) as tiff:
        tags = [dict(page.tag_v2) for page in ImageSequence.Iterator(tiff)]
    longest = [max(zip(page[279], page[273], strict=True)) for page in tags]
    return [data[start : start + size] for size, start in longest]


def test_an_excerpt_hides_no_other_page():
    plain = multipage(SHEETS, "PDF")
    excerpt = pdf_of_pages(with_shared_resources(plain), 1, 2)
    assert [scan in excerpt for scan in stored_scans(plain)] == [False, True, False]


@pytest.mark.parametrize("gone", range(3))
@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("PDF", "L", {}),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "RGB", {"compression": "jpeg"}),
        ("TIFF", "L", {"compression": "tiff_lzw"}),
    ],
)
def test_redaction_removes_one_page_and_changes_no_other(format, mode, options, gone):
    data = multipage([image.convert(mode) for image in SHEETS], format, **options)
    scans, kept = stored_scans(data), {0, 1, 2} - {gone}
    redacted = redact(with_shared_resources(data) if format == "PDF" else data, kept)
    assert {at for at, scan in enumerate(scans) if scan in redacted} == kept
    for again in (redacted, redact(redacted, kept)):
        with open_pages(again) as pages:
            assert len(pages) == 3
        assert all(np.array_equal(picture_of(again, at), picture_of(data, at)) for at in kept)


def test_the_pages_that_stay_of_a_heif_file_keep_their_pixels():
    pytest.importorskip("pillow_heif").register_heif_opener()
    data = multipage([image.convert("RGB") for image in SHEETS], "HEIF")
    redacted = redact(data, {0, 2})
    assert picture_of(redacted, 1).size == 1
    assert np.array_equal(picture_of(redacted, 2), picture_of(data, 2))
