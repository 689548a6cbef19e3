import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image, ImageOps

from pagehound.errors import EncryptedFile, UnreadablePage
from pagehound.imaging.files import open_pages
from pagehound.imaging.pdf_page import PdfPage
from tests.imaging.samples import (
    FULL_PAGE_IMAGE,
    difference,
    grey_of,
    image_object,
    multipage,
    pdf,
    picture_of,
    saved,
    sheet,
    stream,
)

PAGE = sheet()
BITS = PAGE.convert("1")
RED = ImageOps.colorize(PAGE, "red", "white")
TEXT = "BT /F 14 Tf 20 250 Td (Invoice INV-42) Tj 0 -20 Td (Caf\xe9 total) Tj ET "
SQUARE = stream(b"0 0 99 99 re f", "/Type/XObject/Subtype/Form/BBox[0 0 99 99]")
FILLED_FORM = pdf(
    "",
    "<</Type/Annot/Subtype/Widget/FT/Tx/T(amount)/V(1250.00)/DA(/Helv 24 Tf 0 g)/F 4"
    "/Rect[20 200 200 240]/P 3 0 R>>",
    page="/Annots[5 0 R]",
    catalogue="/AcroForm<</Fields[5 0 R]/NeedAppearances true>>",
)


def scan(image=PAGE, keys="", *more, content=FULL_PAGE_IMAGE, jpeg=False, **options):
    return pdf(content, image_object(image, keys, jpeg), *more, **options)


def as_a_viewer_shows(data, size):
    with pypdfium2.PdfDocument(data) as document:
        return document[0].render(scale=4).to_pil().resize(size, Image.Resampling.BOX)


TAKEN_OUT = {
    "grey": scan(),
    "bits": scan(BITS),
    "inverted bits": scan(BITS, "/Decode[1 0]"),
    "colour": scan(RED),
    "jpeg": scan(RED, jpeg=True),
    "inverted jpeg": scan(PAGE, "/Decode [1 0]", jpeg=True),
    "cmyk jpeg": scan(RED.convert("CMYK"), "/Decode[1 0 1 0 1 0 1 0]", jpeg=True),
    "fax": scan(PAGE.resize((600, 400))),
    "under recognised text": scan(content=FULL_PAGE_IMAGE + "3 Tr " + TEXT),
    "mirrored": scan(content="-216 0 0 288 216 0 cm /Scan Do"),
    "placed sideways": scan(content="0 216 -288 0 288 0 cm /Scan Do", box=(288, 216)),
    "transposed": scan(content="0 216 288 0 0 0 cm /Scan Do", box=(288, 216)),
    **{f"turned {angle}": scan(page=f"/Rotate {angle}") for angle in (90, 180, 270)},
}
RENDERED = {
    "stamped": scan(content=FULL_PAGE_IMAGE + "50 50 99 99 re f"),
    "annotated": scan(
        PAGE, "", SQUARE, page="/Annots[<</Subtype/Stamp/Rect[50 50 149 149]/AP<</N 6 0 R>>>>]"
    ),
    "cropped": scan(page="/CropBox[0 100 150 288]/Rotate 90"),
    "clipped": scan(content="0 0 99 99 re W n " + FULL_PAGE_IMAGE),
    "faint": scan(content="/Faint gs " + FULL_PAGE_IMAGE),
    "with margins": scan(box=(260, 330)),
    "soft mask": scan(Image.new("L", PAGE.size), "/SMask 6 0 R", image_object(PAGE)),
    "colour key": scan(PAGE, "/Mask[0 9]"),
    "stencil": scan(BITS, "/ImageMask true", content="1 0 0 rg " + FULL_PAGE_IMAGE),
    "inside a form": pdf(
        "/Scan Do",
        stream(
            FULL_PAGE_IMAGE.encode(),
            "/Subtype/Form/BBox[0 0 150 288]/Resources<</XObject<</Scan 6 0 R>>>>",
        ),
        image_object(PAGE),
    ),
    "born digital": pdf("0 0 1 rg 50 50 99 60 re f " + TEXT, page="/Rotate 270"),
}


@pytest.mark.parametrize("case", [*TAKEN_OUT, *RENDERED])
def test_pages_look_as_in_a_viewer(case, monkeypatch):
    if case in TAKEN_OUT:
        monkeypatch.delattr(PdfPage, "_render")
    data = (TAKEN_OUT | RENDERED)[case]
    with open_pages(data) as pages:
        grey, picture = pages.page(0).grey(8_000), Image.fromarray(pages.page(0).picture(8_000))
    assert difference(grey, as_a_viewer_shows(data, grey.shape[::-1]).convert("L")) < 2.5
    assert difference(picture.convert("RGB"), as_a_viewer_shows(data, picture.size)) < 2.5


@pytest.mark.parametrize(
    ("data", "size"),
    [
        (pdf(TEXT, box=(612, 792)), (1700, 2200)),
        (pdf(TEXT, box=(14_400, 14_400)), (5000, 5000)),
        (saved(BITS, "PDF", resolution=72), (600, 800)),
        (scan(content="143.9 0 0 192 0 0 cm /Scan Do", box=(144, 192)), (600, 800)),
        (scan(content="q 108 0 0 144 0 0 cm /Scan Do Q 0 0 9 9 re f", box=(108, 144)), (600, 800)),
    ],
    ids=["letter", "poster", "coarse scan", "rounded scan", "stamped fine scan"],
)
def test_the_frame_is_the_scans_own_or_200_dpi(data, size):
    with open_pages(data) as pages:
        assert (pages.page(0).width, pages.page(0).height) == size


@pytest.mark.parametrize("page", ["", "/Rotate 90", "/Rotate 180/CropBox[10 99 200 280]"])
def test_embedded_words_lie_on_their_ink(page):
    with open_pages(pdf(TEXT + "BT /F 14 Tf 300 20 Td (outside) Tj ET", page=page)) as pages:
        lines = pages.page(0).embedded_lines()
        ink = pages.page(0).picture().min(axis=2) < 128
    assert sorted(sorted(word.text for word in line) for line in lines) == [
        ["Café", "total"],
        ["INV-42", "Invoice"],
    ]
    for x0, y0, x1, y1 in (word.box for line in lines for word in line):
        assert ink[y0:y1, x0:x1].mean() > 0.1
        ink[y0 - 1 : y1 + 1, x0 - 1 : x1 + 1] = False
    assert not ink.any()


def test_a_hyphen_ends_its_line():
    with open_pages(pdf("BT /F 14 Tf 20 250 Td (the deli-) Tj 0 -16 Td (very) Tj ET")) as pages:
        lines = pages.page(0).embedded_lines()
    assert [[word.text for word in line] for line in lines] == [["the", "deli-"], ["very"]]


def test_a_crop_of_drawn_text_is_that_part_of_the_page():
    with open_pages(pdf(TEXT)) as pages:
        crop = pages.page(0).draw((50, 60, 350, 180), (300, 120), colour=True)
        assert difference(crop, pages.page(0).picture()[60:180, 50:350]) < 0.1
    assert crop.min() == 0


def test_filled_fields_are_shown():
    assert (picture_of(FILLED_FORM)[130:250] < 128).mean() > 0.02


def test_only_a_password_to_open_is_refused():
    assert np.array_equal(picture_of(pdf(TEXT, password=b"")), picture_of(pdf(TEXT)))
    with pytest.raises(EncryptedFile, match="password"):
        open_pages(pdf(TEXT, password=b"secret"))


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"\xef\xbb\xbf\r\n", b""), (b"<html>Notice " * 300, b""), (b"", b"\0" * 9_000 + b"</html>")],
    ids=["mark", "long notice", "padding"],
)
def test_junk_around_a_pdf_is_passed_over(before, after):
    assert np.array_equal(picture_of(before + scan() + after), PAGE)


def test_one_bad_scan_leaves_the_others():
    data = multipage([sheet(0), sheet(1)], "PDF").replace(b"\xff\xc0\0\x0b", b"\0\0\0\0", 1)
    with pytest.raises(UnreadablePage):
        grey_of(data, 0)
    assert difference(picture_of(data, 1), sheet(1)) < 2


def test_a_huge_image_is_refused_undecoded():
    data = scan().replace(b"/Width 600/Height 800", b"/Width 30000/Height 30000")
    with pytest.raises(UnreadablePage, match="200 megapixels"):
        grey_of(data)


def test_early_pages_stay_usable_through_a_long_file():
    data = multipage([Image.new("L", (16, 16), shade) for shade in range(80)], "PDF")
    with open_pages(data) as file:
        assert [page.grey(1).item() for page in list(file)] == list(range(80))


def test_a_page_cannot_outlive_its_file():
    with open_pages(scan()) as pages:
        page = pages.page(0)
    with pytest.raises(ValueError, match="closed"):
        page.grey(100)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("unit", [0.5, 12, 72])
def test_a_page_in_units_of_its_own_is_drawn_at_its_true_size(unit, compressed, tmp_path):
    content, box = f"{1 / unit:.9f} 0 0 {1 / unit:.9f} 0 0 cm {TEXT}", (216 / unit, 288 / unit)
    path = tmp_path / "drawing.pdf"
    path.write_bytes(pdf(content, page=f"/UserUnit {unit}", box=box))
    if compressed:
        with pikepdf.open(path, allow_overwriting_input=True) as document:
            document.save(object_stream_mode=pikepdf.ObjectStreamMode.generate)
    assert difference(picture_of(path), picture_of(pdf(TEXT))) < 0.1
