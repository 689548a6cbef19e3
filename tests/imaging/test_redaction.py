import io
import struct
import zlib

import numpy as np
import pikepdf
import pillow_heif
import pytest
from pikepdf import Name
from PIL import Image, ImageSequence

from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.imaging.files import open_pages
from pagehound.imaging.redaction import redact
from pagehound.imaging.stand_ins import notice
from tests.imaging.samples import multipage, pdf, picture_of, sheet, stream
from tests.imaging.test_pdf import FILLED_FORM, TEXT
from tests.imaging.test_tiff import numbered_tiff

SHEETS = [sheet(seed) for seed in range(3)]


def with_shared_resources(data):
    """As many writers save it: one dictionary lists the pictures of every page."""
    with pikepdf.open(io.BytesIO(data)) as pdf:
        shared = pdf.make_indirect(pikepdf.Dictionary(XObject={}))
        for at, page in enumerate(pdf.pages):
            shared.XObject[f"/Scan{at}"] = page.Resources.XObject["/image"]
            page.Contents.write(page.Contents.read_bytes().replace(b"/image", b"/Scan%d" % at))
            page.Resources = shared
            look = pdf.make_stream(b"", Type=Name.XObject, Subtype=Name.Form, Resources=shared)
            page.Annots = [pikepdf.Dictionary(Subtype=Name.Stamp, AP={"/N": look})]
            link = pikepdf.Dictionary(Subtype=Name.Link, Dest=[pdf.pages[at - 1].obj, Name.Fit])
            page.Annots.append(pdf.make_indirect(link))
            page.PieceInfo = pikepdf.Dictionary(Editor={"/Private": shared})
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


@pytest.mark.parametrize("format", ["PDF", "TIFF"])
def test_an_excerpt_is_the_same_every_time(format):
    stack = multipage([page.copy() for page in SHEETS], format)
    excerpt = pdf_of_pages(stack, 1, 3)
    assert excerpt == pdf_of_pages(stack, 1, 3)
    assert b"CreationDate" not in excerpt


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
    data = with_shared_resources(data) if format == "PDF" else data
    redacted = redact(data, kept)
    assert {at for at, scan in enumerate(scans) if scan in redacted} == kept
    for again in (redacted, redact(redacted, kept)):
        with open_pages(again) as pages:
            assert len(pages) == 3
        assert all(np.array_equal(picture_of(again, at), picture_of(data, at)) for at in kept)


def test_the_pages_that_stay_of_a_heif_file_keep_their_pixels():
    pillow_heif.register_heif_opener()
    data = multipage([image.convert("RGB") for image in SHEETS], "HEIF")
    redacted = redact(data, {0, 2})
    assert picture_of(redacted, 1).size == 1
    assert np.array_equal(picture_of(redacted, 2), picture_of(data, 2))


def inheriting(key, value):
    """A form whose page has `key` from its parent."""
    with pikepdf.open(io.BytesIO(FILLED_FORM)) as form:
        form.Root.Pages[key] = form.pages[0].obj[key] = value
        del form.pages[0].obj[key]
        form.save(saved := io.BytesIO())
    return saved.getvalue()


def layered(states):
    cover = stream(b"0 0 99 299 re f", "/Type/XObject/Subtype/Form/BBox[0 0 99 299]/OC 6 0 R")
    catalogue = f"/OCProperties<</OCGs[6 0 R]/D<<{states}>>>>"
    return pdf(TEXT + "/Scan Do", cover, "<</Type/OCG/Name(Draft)>>", catalogue=catalogue)


ODD_PDFS = {
    "inherited size": inheriting("/MediaBox", [0, 0, 595, 842]),
    "inherited crop": inheriting("/CropBox", [10, 100, 210, 280]),
    "inherited turn": inheriting("/Rotate", 90),
    "restricted": pdf(TEXT, password=b""),
    "shown layer": layered(""),
    "hidden layer": layered("/OFF[6 0 R]"),
    "all layers hidden": layered("/BaseState/OFF"),
    "one layer shown": layered("/BaseState/OFF/ON[6 0 R]"),
}


@pytest.mark.parametrize("kind", ODD_PDFS)
def test_a_pdf_page_that_stays_looks_as_it_did(kind):
    twice = redact(redact(ODD_PDFS[kind], {0}), {0})
    assert np.array_equal(picture_of(twice), picture_of(ODD_PDFS[kind]))


def with_last_entry(tag, kind, count, value):
    """Two pages, of which the second has this in place of its strip's length."""
    data = numbered_tiff(2)
    return data[:-16] + struct.pack(">HHII", tag, kind, count, value or len(data)) + data[-4:]


@pytest.mark.parametrize("kept", range(2))
def test_a_thumbnail_goes_since_it_may_show_any_page(kept):
    data = with_last_entry(330, 13, 1, None)
    entries = [(273, 4, 1, len(data) + 30), (279, 4, 1, 9)]
    data += b"\0\2" + b"".join(struct.pack(">HHII", *entry) for entry in entries)
    data += bytes(4) + b"thumbnail"
    assert b"thumbnail" not in redact(data, {kept})


@pytest.mark.parametrize("tag", [324, 330, 34665])
def test_a_tiff_page_with_a_dangling_pointer_can_go(tag):
    data = with_last_entry(tag, 4, 2, 10**6)[:-4] + struct.pack(">I", 10)
    assert np.array_equal(picture_of(redact(data, {0})), picture_of(data))


SECRET = b"SECRETwombat"
PLAIN = b"plain sample"


def tiff(body, *pages):
    """Pages 12 pixels wide, of one row unless their tags say otherwise. `body` starts at byte 8."""
    data = b"II*\0" + struct.pack("<I", 8 + len(body)) + body
    for number, own in enumerate(pages, 1):
        tags = {256: 12, 257: 1, 258: 8, 262: 1, 273: 8, 279: 12} | own
        data += struct.pack("<H", len(tags))
        for tag, value in sorted(tags.items()):
            data += struct.pack("<HHII", tag, *value if type(value) is tuple else (4, 1, value))
        data += struct.pack("<I", len(data) + 4 if number < len(pages) else 0)
    return data


PACKED = zlib.compress(PLAIN)
LEAKY_TIFFS = {
    "stale bytes": tiff(PLAIN + SECRET + SECRET, {}, {273: 20}),
    "one name for both": tiff(PLAIN + SECRET, {285: (2, 12, 20)}, {285: (2, 12, 20)}),
    "the whole text on page 1": tiff(PLAIN + SECRET, {37679: (7, 12, 20)}, {}),
    "a shared strip": tiff(PLAIN + SECRET, {279: 24}, {257: 2, 279: 24}),
    "a strip that runs on": tiff(
        PACKED + SECRET, {259: 8, 279: len(PACKED) + 12}, {273: 8 + len(PACKED)}
    ),
}


@pytest.mark.parametrize("kind", LEAKY_TIFFS)
def test_a_tiff_page_keeps_only_what_it_shows(kind):
    redacted = redact(LEAKY_TIFFS[kind], {0})
    assert SECRET not in redacted
    assert picture_of(redacted).tobytes() == PLAIN
    assert redact(redacted, {0}) == redacted


def test_short_values_of_a_tiff_page_go_too():
    data = tiff(PLAIN + SECRET, {}, {273: 20, 285: (2, 4, int.from_bytes(b"Wom\0", "little"))})
    assert b"Wom" in data
    assert b"Wom" not in redact(data, {0})


@pytest.mark.parametrize(
    "options", [{"big_tiff": True}, {"dpi": (204, 98)}, {"tiffinfo": {274: 6}}]
)
@pytest.mark.parametrize("mode", ["1", "P", "I;16B", "CMYK", "RGBA"])
def test_a_tiff_page_of_any_kind_looks_as_it_did(mode, options):
    data = multipage([sheet(seed, (90, 160)).convert(mode) for seed in range(2)], **options)
    assert np.array_equal(picture_of(redact(data, {1}), 1), picture_of(data, 1))


def test_a_tiff_page_that_cannot_be_drawn_gives_way_to_a_notice():
    data = tiff(PLAIN + SECRET, {259: 8, 279: 24}, {273: 20})
    redacted = redact(data, {0})
    assert SECRET not in redacted
    assert np.array_equal(picture_of(redacted), picture_of(notice(0)))
    assert np.array_equal(picture_of(pdf_of_pages(data, 0, 1)), picture_of(notice(0)))
