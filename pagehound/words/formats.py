"""A page's words in the formats that other programs read: hOCR 1.2 and ALTO 4."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pagehound import __version__
from pagehound.words.page_text import Box, Line, PageText

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_ALTO = "http://www.loc.gov/standards/alto/ns-v4#"
# XML cannot hold these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_hocr(text: PageText, width: int, height: int, *, name: str = "", number: int = 1) -> str:
    """`name` is the file's, and `number` the page's, from 1."""
    html = Element("html", xmlns="http://www.w3.org/1999/xhtml")
    head = SubElement(html, "head")
    SubElement(head, "title").text = name or f"Page {number}"
    SubElement(head, "meta", {"http-equiv": "Content-Type", "content": "text/html;charset=utf-8"})
    SubElement(head, "meta", name="ocr-system", content=f"Pagehound {__version__}")
    SubElement(head, "meta", name="ocr-capabilities", content="ocr_page ocr_line ocrx_word")

    def add(parent: Element, tag: str, kind: str, key: str, box: Box, more: str) -> Element:
        title = "bbox {} {} {} {}".format(*box) + more
        return SubElement(parent, tag, {"class": kind, "id": key, "title": title})

    whole = 0, 0, width, height
    body = SubElement(html, "body")
    page = add(body, "div", "ocr_page", f"page_{number}", whole, f"; ppageno {number - 1}")
    # Browsers read `<div/>` as an element that is still open.
    page.text = "\n"
    angle = f"; textangle {360 - text.rotation}" if text.rotation else ""  # Anticlockwise.
    for i, line in enumerate(_written(text), 1):
        span = add(page, "span", "ocr_line", f"line_{number}_{i}", _around([line]), angle)
        for j, word in enumerate(line.words, 1):
            confidence = f"; x_wconf {round(100 * word.confidence)}"
            key = f"word_{number}_{i}_{j}"
            add(span, "span", "ocrx_word", key, word.box, confidence).text = word.text
    return _DECLARATION + "<!DOCTYPE html>\n" + _serialised(html)


def as_alto(text: PageText, width: int, height: int, *, name: str = "", number: int = 1) -> str:
    """`name` is the file's, and `number` the page's, from 1."""
    alto = Element("alto", xmlns=_ALTO)
    description = SubElement(alto, "Description")
    SubElement(description, "MeasurementUnit").text = "pixel"
    SubElement(SubElement(description, "sourceImageInformation"), "fileName").text = name
    software = SubElement(SubElement(description, "Processing", ID="reading"), "processingSoftware")
    SubElement(software, "softwareName").text = "Pagehound"
    SubElement(software, "softwareVersion").text = __version__

    def add(parent: Element, tag: str, key: str, box: Box) -> Element:
        x0, y0, x1, y1 = box
        place = {"HPOS": x0, "VPOS": y0, "WIDTH": x1 - x0, "HEIGHT": y1 - y0}
        return SubElement(parent, tag, {"ID": key} | {k: str(v) for k, v in place.items()})

    page = SubElement(SubElement(alto, "Layout"), "Page", ID=f"page_{number}")
    page.attrib |= {"PHYSICAL_IMG_NR": str(number), "WIDTH": str(width), "HEIGHT": str(height)}
    page.set("PC", f"{text.confidence:.2f}")
    space = add(page, "PrintSpace", f"space_{number}", (0, 0, width, height))
    if lines := _written(text):
        block = add(space, "TextBlock", f"block_{number}", _around(lines))
        block.set("ROTATION", str(-text.rotation % 360))  # Anticlockwise.
        for i, line in enumerate(lines, 1):
            element = add(block, "TextLine", f"line_{number}_{i}", _around([line]))
            for j, word in enumerate(line.words, 1):
                if j > 1:
                    SubElement(element, "SP")
                string = add(element, "String", f"word_{number}_{i}_{j}", word.box)
                string.attrib |= {"CONTENT": word.text, "WC": f"{word.confidence:.2f}"}
    return _DECLARATION + _serialised(alto)


def _written(text: PageText) -> list[Line]:
    return [line for line in text.lines if line.words]


def _around(lines: Iterable[Line]) -> Box:
    x0, y0, x1, y1 = zip(*(word.box for line in lines for word in line.words), strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def _serialised(root: Element) -> str:
    indent(root, " ")
    return _FORBIDDEN.sub("\ufffd", tostring(root, encoding="unicode")) + "\n"
