"""A PDF's own text is used where the page shows it, and nowhere else."""

import numpy as np
import pypdfium2 as pdfium
import pytest

from pagehound.words.lines.line_reading import LineReader
from tests.imaging import samples
from tests.words.printing import LETTER, printed, read_page

# The recogniser could not tell these letters from each other.
LOOK_ALIKES = "Batch IlI1l of the spring order"
ENCODING = (
    "/CIDInit /ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange <00> <FF>"
    " endcodespacerange 1 beginbfrange {} endbfrange endcmap end end"
)


def show(lines, top=120, mode=0, font="F"):
    rows = " ".join(f"({line}) Tj T*" for line in lines)
    return f"q BT /{font} 11 Tf 16 TL {mode} Tr 15 {top} Td {rows} ET Q "


def scan(lines, bottom=45):
    pixels = printed(lines).tobytes().hex()
    image = f"BI /W 440 /H 200 /BPC 8 /CS /G /F /AHx ID {pixels}> EI"
    return f"q 220 0 0 100 0 {bottom} cm {image} Q "


def photographed(content):
    with pdfium.PdfDocument(pdf(content)) as document:
        picture = document[0].render(2, grayscale=True).to_pil().convert("L")
    image = f"BI /W 480 /H 300 /BPC 8 /CS /G /F /AHx ID {picture.tobytes().hex()}> EI"
    return f"q 240 0 0 150 0 0 cm {image} Q "


def pdf(content, *objects, broken="<41> <7A> <0042>", page="", **options):
    """`broken` is the range of codes that the font /Broken gives other meanings."""
    font = "/Type/Font/Subtype/Type1/BaseFont/Helvetica"
    fonts = f"/Broken<<{font}/ToUnicode 5 0 R>>"
    encoding = samples.stream(ENCODING.format(broken).encode())
    return samples.pdf(
        content, encoding, *objects, fonts=fonts, page=page, box=(240, 150), **options
    )


def from_file(text):
    """The lines whose lattices have no doubt in them, as none read from pixels has."""
    return [line.text for line in text.lines if (line.lattice.probabilities == 1).all()]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_text_that_the_page_shows_is_taken_from_the_file(rotation):
    lines = [*LETTER, LOOK_ALIKES, "Net - 5"]
    text = read_page(pdf(show(lines), page=f"/Rotate {rotation}"))
    assert text.text.splitlines() == from_file(text) == lines
    assert (text.rotation, text.confidence) == (rotation, pytest.approx(1))
    for line in text.lines:
        assert [
            line.lattice.cut(*word.frames).reading() for word in line.words
        ] == line.text.split()


@pytest.mark.parametrize("first_code", ["0042", "E000", "0410"])
def test_a_broken_encoding_is_not_believed(first_code):
    content = show(LETTER[:2]) + show(LETTER[2:], 88, font="Broken")
    text = read_page(pdf(content, broken=f"<41> <7A> <{first_code}>"))
    assert text.text.splitlines() == LETTER
    assert from_file(text) == LETTER[:2]


@pytest.mark.parametrize(
    "hidden",
    [
        show(["secret words that nobody sees"], 30, mode=3),
        "q 1 g " + show(["secret words that nobody sees"], 30) + "Q ",
        show(["secret words that nobody sees"], 30) + "10 22 200 22 re f ",
        show(["secret words that nobody sees"], 104, mode=3),
    ],
    ids=["invisible", "white", "blacked out", "behind other text"],
)
def test_hidden_text_is_left_out(hidden):
    assert read_page(pdf(show(LETTER) + hidden)).text.splitlines() == LETTER


ORDERS = [f"Order {number} in the spring was sent" for number in (10, 11, 101, 110, 18, 100, 111)]


@pytest.mark.parametrize("meaning", ["0031", "0037", "0020"])
def test_one_glyph_with_a_wrong_meaning_is_noticed(meaning):
    text = read_page(pdf(show(ORDERS, font="Broken"), broken=f"<38> <38> <{meaning}>"))
    assert text.text.splitlines() == ORDERS
    assert set(from_file(text)) >= set(ORDERS) - {ORDERS[4]}


@pytest.mark.parametrize("misread", ["Order 101", "Order 1O0"])
@pytest.mark.parametrize("hiding", ["invisible", "transparent", "under the scan"])
def test_a_wrong_word_in_a_scans_text_layer_is_read_from_the_pixels(hiding, misread):
    page = photographed(show(ORDERS))
    layer = [line.replace("Order 100", misread) for line in ORDERS]
    content = {
        "invisible": page + show(layer, mode=3),
        "transparent": page + "/Faint gs " + show(layer),
        "under the scan": show(layer) + page,
    }[hiding]
    text = read_page(pdf(content))
    assert text.text.splitlines() == ORDERS
    assert from_file(text) == [*ORDERS[:5], ORDERS[6]]


def test_a_line_that_was_painted_over_gives_way_to_its_correction():
    correction = "q 1 g 10 20 220 14 re f Q " + show(ORDERS[:1], 24)
    assert read_page(pdf(show(ORDERS) + correction)).text.splitlines() == [*ORDERS[:6], ORDERS[0]]


def test_lines_in_glyphs_that_are_proven_are_not_read(monkeypatch):
    glances, glance = [], LineReader.glance
    monkeypatch.setattr(LineReader, "glance", lambda *both: glances.append(both) or glance(*both))
    assert from_file(read_page(pdf(show(ORDERS)))) == ORDERS
    assert len(glances) == 2


TYPED = "/DA(/Helv 11 Tf 0 g)/F 4/Rect[50 114 200 132]/P 3 0 R"
APPEARANCE = samples.stream(
    b"BT /F 11 Tf 2 6 Td (Harbour 20417) Tj ET",
    "/Subtype/Form/BBox[0 0 150 18]/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>",
)


@pytest.mark.parametrize(
    "annotation",
    [
        "/Subtype/Widget/FT/Tx/T(a)/V(Harbour 20417)/AP<</N 7 0 R>>",
        "/Subtype/Widget/FT/Tx/T(a)/V(Harbour 20417)",
        "/Subtype/Widget/FT/Ch/Ff 131072/T(a)/Opt[(Harbour 20417)]/V(Harbour 20417)",
        "/Subtype/FreeText/Contents(Harbour 20417)/AP<</N 7 0 R>>",
    ],
    ids=["field", "field without appearance", "choice", "comment"],
)
def test_what_was_typed_onto_a_form_is_read(annotation):
    data = pdf(
        show(["Name: " + "_" * 24, *LETTER]),
        f"<</Type/Annot{annotation}{TYPED}>>",
        APPEARANCE,
        page="/Annots[6 0 R]",
        catalogue="/AcroForm<</Fields[6 0 R]>>" if "Widget" in annotation else "",
    )
    text = read_page(data)
    assert "Harbour 20417" in text.text
    assert from_file(text)[-4:] == LETTER


def test_a_scan_under_a_typed_footer_is_read_too():
    text = read_page(pdf(scan(LETTER) + show([LOOK_ALIKES], 20)))
    assert text.text.splitlines() == [*LETTER, LOOK_ALIKES]
    assert from_file(text) == [LOOK_ALIKES]
    assert (np.diff([line.words[0].box[1] for line in text.lines]) > 0).all()
