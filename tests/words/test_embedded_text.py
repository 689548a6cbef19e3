"""A PDF's own text is used where the page shows it, and nowhere else."""

import io

import numpy as np
import pypdfium2 as pdfium
import pytest

from tests.words.printing import LETTER, printed, read_page

# The recogniser could not tell these letters from each other.
LOOK_ALIKES = "Batch IlI1l of the spring order"
SHIFTED = (
    "/CIDInit /ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange <00> <FF>"
    " endcodespacerange 1 beginbfrange <41> <7A> <{}> endbfrange endcmap end end"
)


def show(lines, top=120, mode=0, font="Plain"):
    rows = " ".join(f"({line}) Tj T*" for line in lines)
    return f"q BT /{font} 11 Tf 16 TL {mode} Tr 15 {top} Td {rows} ET Q "


def scan(lines, bottom=45):
    pixels = printed(lines).tobytes().hex()
    image = f"BI /W 440 /H 200 /BPC 8 /CS /G /F /AHx ID {pixels}> EI"
    return f"q 220 0 0 100 0 {bottom} cm {image} Q "


def pdf(content, rotation=0, first_code="0042"):
    def stream(text):
        return f"<</Length {len(text)}>> stream\n{text}\nendstream"

    font = "/Type/Font/Subtype/Type1/BaseFont/Helvetica"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 240 150]/Rotate {rotation}/Contents 4 0 R"
        f"/Resources<</Font<</Plain<<{font}>>/Broken<<{font}/ToUnicode 5 0 R>>>>>>>>",
        stream(content),
        stream(SHIFTED.format(first_code)),
    ]
    body = "".join(f"{i} 0 obj {text} endobj\n" for i, text in enumerate(objects, 1))
    # Saving it again adds the table of offsets.
    file = io.BytesIO()
    with pdfium.PdfDocument(f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>".encode()) as document:
        document.save(file)
    return file.getvalue()


def from_file(text):
    """The lines whose lattices have no doubt in them, as none read from pixels has."""
    return [line.text for line in text.lines if (line.lattice.probabilities == 1).all()]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_text_that_the_page_shows_is_taken_from_the_file(rotation):
    lines = [*LETTER, LOOK_ALIKES, "Net - 5"]
    text = read_page(pdf(show(lines), rotation))
    assert text.text.splitlines() == from_file(text) == lines
    assert (text.rotation, text.confidence) == (rotation, pytest.approx(1))
    for line in text.lines:
        assert [
            line.lattice.cut(*word.frames).reading() for word in line.words
        ] == line.text.split()


@pytest.mark.parametrize("first_code", ["0042", "E000", "0410"])
def test_a_broken_encoding_is_not_believed(first_code):
    content = show(LETTER[:2]) + show(LETTER[2:], 88, font="Broken")
    text = read_page(pdf(content, first_code=first_code))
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


def test_a_wrong_digit_in_a_scans_text_layer_is_read_from_the_pixels():
    outlines = show(LETTER, font="Broken")
    with pdfium.PdfDocument(pdf(outlines)) as document:
        picture = document[0].render(2, grayscale=True).to_pil().convert("L")
    image = f"BI /W 480 /H 300 /BPC 8 /CS /G /F /AHx ID {picture.tobytes().hex()}> EI"
    layer = [line.replace("10042", "10043") for line in LETTER]
    text = read_page(pdf(f"q 240 0 0 150 0 0 cm {image} Q " + show(layer, mode=3)))
    assert text.text.splitlines() == LETTER
    assert from_file(text) == [LETTER[0], *LETTER[2:]]


def test_a_scan_under_a_typed_footer_is_read_too():
    text = read_page(pdf(scan(LETTER) + show([LOOK_ALIKES], 20)))
    assert text.text.splitlines() == [*LETTER, LOOK_ALIKES]
    assert from_file(text) == [LOOK_ALIKES]
    assert (np.diff([line.words[0].box[1] for line in text.lines]) > 0).all()
