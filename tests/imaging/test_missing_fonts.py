"""Text in a font that neither the PDF nor the server has is found, or its page fails."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pypdfium2.raw as pdfium_c
import pytest
from PIL import Image

from pagehound.errors import UnreadablePage
from pagehound.imaging.files import open_pages
from pagehound.layout.describe import describe_page
from tests.imaging.samples import FULL_PAGE_IMAGE, image_object, pdf, stream
from tests.words.printing import read_page

CHINESE, JAPANESE, KOREAN = "增值税专用发票", "請求書の送付について", "세금계산서 발행"
LATIN = "BT /F 12 Tf 20 100 Td (Payment is due) Tj ET "


def font(name, encoding, collection):
    return (
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding/{encoding}/DescendantFonts["
        f"<</Type/Font/Subtype/CIDFontType0/BaseFont/{name}"
        f"/CIDSystemInfo<</Registry(Adobe)/Ordering({collection})/Supplement 2>>"
        f"/FontDescriptor<</Type/FontDescriptor/FontName/{name}/Flags 6>>>>]>>"
    )


FONTS = (
    f"/Chinese{font('STSong-Light', 'UniGB-UCS2-H', 'GB1')}"
    f"/Japanese{font('HeiseiMin-W3', 'UniJIS-UCS2-H', 'Japan1')}"
    f"/Vertical{font('HeiseiMin-W3', 'UniJIS-UCS2-V', 'Japan1')}"
    f"/Korean{font('HYSMyeongJo-Medium', 'UniKS-UCS2-H', 'Korea1')}"
    f"/Unknown{font('Private', 'Identity-H', 'Identity')}"
)


def show(text, name="Chinese", matrix="1 0 0 1 20 250"):
    return f"BT /{name} 12 Tf {matrix} Tm <{text.encode('utf-16-be').hex()}> Tj ET "


def blank_and_text(data):
    with open_pages(data) as pages:
        blank = describe_page(pages.page(0)).blank
    return blank, read_page(data).text


def hide_fonts():
    pdfium_c.FPDF_SetSystemFontInfo(None)


@pytest.fixture(scope="module")
def without_fonts():
    """Reads a PDF in a process whose PDFium has only the fonts that are built into it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), hide_fonts) as process:
        yield lambda *parts, **options: process.submit(
            blank_and_text, pdf(*parts, fonts=FONTS, **options)
        ).result()


@pytest.mark.parametrize(
    ("text", "name"),
    [(CHINESE, "Chinese"), (JAPANESE, "Japanese"), (JAPANESE, "Vertical"), (KOREAN, "Korean")],
)
@pytest.mark.parametrize("page", ["", "/Rotate 90"])
def test_the_files_own_text_is_used(without_fonts, text, name, page):
    assert without_fonts(show(text, name), page=page) == (False, text)


@pytest.mark.parametrize("matrix", ["2 0 0 2 20 250", "0 1 -1 0 99 99", "0.8 0.6 -0.6 0.8 50 99"])
def test_scaled_and_slanting_text(without_fonts, matrix):
    assert without_fonts(show(CHINESE, matrix=matrix)) == (False, CHINESE)


def test_lines_that_are_set_a_character_at_a_time(without_fonts):
    content = "".join(
        show(character, matrix=f"1 0 0 1 {20 + 12 * column} {250 - 16 * row}")
        for row, line in enumerate([CHINESE, "合同编号"])
        for column, character in enumerate(line)
    )
    content += show("购买方名称", matrix="1 0 0 1 20 218") + show("销售方", matrix="1 0 0 1 20 202")
    assert without_fonts(content) == (False, f"{CHINESE}\n合同编号\n购买方名称\n销售方")


def test_part_of_a_page_or_of_a_word(without_fonts):
    assert without_fonts(show("发票A17号") + LATIN) == (False, "发票A17号\nPayment is due")


GROUND = "q 0.9 g 0 0 216 288 re f Q "
COVER = "10 240 190 30 re f "


def test_text_between_a_background_and_a_watermark(without_fonts):
    assert without_fonts(GROUND + show(CHINESE) + "/Faint gs " + COVER) == (False, CHINESE)


@pytest.mark.parametrize(
    "hidden",
    [
        f"q 3 Tr {show(CHINESE)} Q ",
        f"q 1 g {show(CHINESE)} Q ",
        GROUND + show(CHINESE) + COVER,
        show(CHINESE) + FULL_PAGE_IMAGE,
    ],
    ids=["invisible", "white", "blacked out", "under a scan"],
)
def test_hidden_text_stays_hidden(without_fonts, hidden):
    scan = image_object(Image.new("L", (60, 80), 240))
    assert without_fonts(hidden + LATIN, scan) == (False, "Payment is due")


def test_text_without_a_meaning_fails_its_page_but_a_bullet_does_not(without_fonts):
    with pytest.raises(UnreadablePage, match="font that is neither embedded"):
        without_fonts(show("\u1324\u1425\u1507", "Unknown") + LATIN)
    assert without_fonts(show("\u1324", "Unknown") + LATIN) == (False, "Payment is due")


@pytest.mark.parametrize("keys", ["/Widget/FT/Tx/T(name)/V", "/FreeText/Contents"])
def test_a_field_or_a_note_without_its_font_fails_its_page(without_fonts, keys):
    value = f"\ufeff{CHINESE}".encode("utf-16-be").hex()
    annotation = f"<</Type/Annot/Subtype{keys}<{value}>/F 4/Rect[0 0 216 288]/AP<</N 6 0 R>>>>"
    appearance = stream(
        show(CHINESE).encode(), f"/Subtype/Form/BBox[0 0 216 288]/Resources<</Font<<{FONTS}>>>>"
    )
    form = {"page": "/Annots[5 0 R]", "catalogue": "/AcroForm<</Fields[5 0 R]>>"}
    with pytest.raises(UnreadablePage, match="font that is neither embedded"):
        without_fonts(LATIN, annotation, appearance, **form)
