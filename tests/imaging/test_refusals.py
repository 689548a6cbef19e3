"""A file that cannot be used is refused with its cause, and none loses pages in silence."""

import gzip
import io
import struct
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import pytest

from pagehound.errors import (
    BadFile,
    BadInput,
    DamagedFile,
    EmptyFile,
    TooLarge,
    UnsupportedFile,
)
from pagehound.imaging.files import open_pages
from pagehound.imaging.limits import MAX_FILE_BYTES, MAX_PAGES
from tests.imaging.samples import multipage, pdf, saved, sheet, stream
from tests.imaging.test_tiff import numbered_tiff

SHEETS = [sheet(seed, (200, 260)) for seed in range(3)]
WHOLE = {
    **{
        format: saved(SHEETS[0], format)
        for format in ("JPEG", "PNG", "GIF", "BMP", "WEBP", "JPEG2000", "AVIF", "TIFF")
    },
    "TIFF of three": multipage([image.convert("1") for image in SHEETS], compression="group4"),
    "raw TIFF of three": multipage(SHEETS),
    "PDF of three": multipage(SHEETS, "PDF"),
}


def zipped(name, data=b""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped("word/document.xml"), "Word document"),
        (zipped("xl/workbook.xml"), "Excel"),
        (zipped("scan.pdf", pdf("")), "ZIP archive"),
        (gzip.compress(pdf("")), "archive"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "Word, Excel or Outlook"),
        (b"\n<!DOCTYPE HTML><title>403</title>", "web page"),
        (b'<?xml version="1.0"?><svg/>', "SVG"),
        (b"BMW invoice, 3 pages, attached", "text"),
        (b"JVBERi0xLjcK", "Base64"),
        (saved(SHEETS[0], "EPS"), "PostScript"),
        (saved(SHEETS[0], "PCX"), "known format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_kinds_of_file_are_named(data, cause):
    with pytest.raises(UnsupportedFile, match=cause):
        open_pages(data)


@pytest.mark.parametrize("data", [b"", bytes(500)], ids=["nothing", "zeros"])
def test_an_empty_file(data, tmp_path):
    (tmp_path / "scan.pdf").write_bytes(data)
    with pytest.raises(EmptyFile):
        open_pages(tmp_path / "scan.pdf")


@pytest.mark.parametrize("name", WHOLE)
def test_a_cut_off_file_is_refused_wherever_the_cut(name):
    data = WHOLE[name]
    for length in np.linspace(40, len(data) - 60, 40, dtype=int):
        with pytest.raises(DamagedFile, match="cut off"):
            open_pages(data[:length])


def test_a_pdf_cut_off_in_an_appended_page_is_refused(tmp_path):
    path = tmp_path / "scans.pdf"
    SHEETS[0].save(path)
    SHEETS[1].save(path, append=True)
    with open_pages(path) as pages:
        assert len(pages) == 2
    with pytest.raises(DamagedFile, match="cut off"):
        open_pages(path.read_bytes()[:-2_000])


@pytest.mark.parametrize("name", WHOLE)
def test_damage_raises_only_our_own_errors(name):
    random, refused = np.random.default_rng(0), 0
    for _ in range(40):
        data = np.frombuffer(WHOLE[name], np.uint8).copy()
        data[random.integers(-300, 120, 6)] = random.integers(256, size=6)
        refused += 1
        with suppress(BadInput), open_pages(data.tobytes()) as pages:
            assert all(page.grey(1_000).size for page in pages)
            refused -= 1
    assert refused


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + WHOLE["PNG"][24:29]
    return WHOLE["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + WHOLE["PNG"][33:]


@pytest.mark.parametrize("size", [(15_000, 15_000), (60_000, 60_000), (1, 70_000)])
def test_too_many_pixels_are_refused_from_the_header(size):
    with pytest.raises(TooLarge, match="megapixels"):
        open_pages(png_claiming(*size))


def test_150_megapixels_are_within_the_limit():
    with open_pages(png_claiming(12_500, 12_000)) as pages:
        assert pages.page(0).width == 12_500


def test_too_many_pages():
    with open_pages(numbered_tiff(MAX_PAGES)) as pages:
        assert len(pages) == MAX_PAGES
    with pytest.raises(TooLarge, match="5,000 pages"):
        open_pages(numbered_tiff(MAX_PAGES + 1))


def test_too_many_bytes(tmp_path):
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(TooLarge, match="bytes"):
        open_pages(tmp_path / "huge.pdf")


WAIT = "BT /F 9 Tf 9 250 Td (Please upgrade to the latest Adobe Reader) Tj ET"
XFA = "/AcroForm<</Fields[]/XFA 4 0 R>>"
ATTACHED = "/Names<</EmbeddedFiles<</Names[(a)<</Type/Filespec/F(a.pdf)/EF<</F 4 0 R>>>>]>>>>"


@pytest.mark.parametrize(
    ("catalogue", "cause"),
    [
        (f"/NeedsRendering true{XFA}", "XFA"),
        (XFA, "XFA"),
        (f"/Collection <</View/T>>{ATTACHED}", "portfolio"),
        (f"/Collection 5 0 R{ATTACHED}", "portfolio"),
    ],
)
def test_a_file_is_not_taken_for_its_placeholder(catalogue, cause):
    with pytest.raises(BadFile, match=cause):
        open_pages(pdf(WAIT, "<</Type/Collection>>", catalogue=catalogue))


@pytest.mark.parametrize("catalogue", [XFA, ATTACHED])
def test_an_invoice_with_its_data_attached_is_no_placeholder(catalogue):
    with open_pages(pdf("BT /F 9 Tf 9 250 Td (Invoice) Tj ET", catalogue=catalogue)) as pages:
        assert pages.page(0).embedded_lines()[0][0].text == "Invoice"


@pytest.mark.parametrize(
    "content",
    [
        "",
        "1 g 0 0 216 288 re f",
        "BT /F 9 Tf 9 250 Td (Bitte mit Adobe Acrobat \xf6ffnen) Tj ET",
        "BT /F 9 Tf 9 250 Td (Un instant) Tj ET",
    ],
    ids=["empty", "white", "German", "declared"],
)
def test_a_dynamic_form_is_refused_whatever_its_placeholder(content):
    render = b"required" if "instant" in content else b"forbidden"
    form = stream(b"<config><dynamicRender\n>%s</dynamicRender\n></config>" % render)
    with pytest.raises(UnsupportedFile, match="XFA"):
        open_pages(pdf(content, form, catalogue="/AcroForm<</Fields[]/XFA[(config)5 0 R]>>"))


@pytest.mark.parametrize(("subsampling", "limit"), [(0, 100), (1, 150), (2, None)])
def test_a_progressive_jpeg_too_large_for_memory_is_refused_from_its_header(subsampling, limit):
    data = saved(SHEETS[0].convert("RGB"), "JPEG", progressive=True, subsampling=subsampling)
    data = data.replace(struct.pack(">BHH", 8, 260, 200), struct.pack(">BHH", 8, 14_000, 14_000), 1)
    if limit:
        with pytest.raises(TooLarge, match=f"progressive JPEG .* {limit} megapixels"):
            open_pages(data)
    else:
        assert open_pages(data).page(0).width == 14_000
