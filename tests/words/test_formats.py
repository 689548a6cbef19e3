from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

from pagehound.words.formats import as_alto, as_hocr
from pagehound.words.lattice import Lattice
from pagehound.words.page_text import Line, PageText, Word

AWKWARD = '</span><script>"R&D"\x01'
ESCAPED = '</span><script>"R&D"\ufffd'
NOTHING = Lattice(np.zeros(1, np.int32), np.zeros(0, np.uint32), np.zeros(0, np.float32))
WORDS = (
    Word("請求書", (10, 20, 50, 40), (0, 0), 0.987),
    Word(AWKWARD, (60, 18, 99, 38), (0, 0), 0.5),
)
TEXT = PageText((Line(WORDS, NOTHING), Line((), NOTHING)), 90, 0.8)


def test_hocr_holds_each_word_as_text_with_its_box():
    root = fromstring(as_hocr(TEXT, 200, 100, name=AWKWARD, number=3))
    assert root.findtext(".//{*}title") == ESCAPED
    found = [(element.get("class"), element.get("title")) for element in root.findall(".//*[@id]")]
    assert found == [
        ("ocr_page", "bbox 0 0 200 100; ppageno 2"),
        ("ocr_line", "bbox 10 18 99 40; textangle 270"),
        ("ocrx_word", "bbox 10 20 50 40; x_wconf 99"),
        ("ocrx_word", "bbox 60 18 99 38; x_wconf 50"),
    ]
    assert "".join(root.find("{*}body").itertext()).split() == ["請求書", ESCAPED]


def test_alto_holds_each_word_as_text_with_its_box():
    root = fromstring(as_alto(TEXT, 200, 100, name=AWKWARD, number=3))
    assert root.tag == "{http://www.loc.gov/standards/alto/ns-v4#}alto"
    assert root.findtext(".//{*}fileName") == ESCAPED
    (line,) = root.findall("{*}Layout/{*}Page/{*}PrintSpace/{*}TextBlock/{*}TextLine")
    keys = "CONTENT", "HPOS", "VPOS", "WIDTH", "HEIGHT", "WC"
    assert [[element.get(key) for key in keys] for element in line] == [
        ["請求書", "10", "20", "40", "20", "0.99"],
        [None] * 6,
        [ESCAPED, "60", "18", "39", "20", "0.50"],
    ]


@pytest.mark.parametrize("export", [as_hocr, as_alto])
def test_a_page_without_words_is_still_a_page(export):
    root = fromstring(export(PageText((), 0, 1), 200, 100))
    assert [e for e in root.iter() if "page_1" in (e.get("id"), e.get("ID"))]
    assert not root.findall(".//{*}span") + root.findall(".//{*}TextBlock")
