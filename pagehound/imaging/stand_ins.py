"""What takes the place of a page that cannot be copied: its picture and text, or a notice."""

import io
import logging
import zlib
from itertools import groupby

import numpy as np
import pypdfium2 as pdfium
from pikepdf import Dictionary, Name, Object, Pdf
from PIL import Image

from pagehound.imaging.page import Page
from pagehound.imaging.pdf_shown_text import Word, shown_words
from pagehound.imaging.pdf_visibility import View
from pagehound.imaging.pictures import JPEG_QUALITY, as_image

log = logging.getLogger(__name__)

_POINTS_AN_INCH = 72
_MOST_LOSSLESS_BYTES = 3_000_000
_CODES = range(33, 256)
"""Those of a font that may stand for any character. 32 is always the space."""


def as_picture(page: Page, view: View) -> bytes:
    """A PDF of one page that looks like `page`, in the same frame, with its text invisibly on top.

    `view` is of the same page. Text that it does not show is left out.
    """
    pixels, size = page.picture(), view.page.get_size()
    unit = max(0.01, round(page.width * _POINTS_AN_INCH / page.dpi / size[0], 2))  # /UserUnit
    width, height = size[0] * unit, size[1] * unit
    to_pixels = pdfium.PdfPosConv(view.page, (0, 0, page.width, page.height, 0)).to_bitmap
    to_points = pdfium.PdfMatrix(width / page.width, 0, 0, -height / page.height, 0, height)
    words = []
    for word, box in shown_words(view):
        (x0, x1), (y0, y1) = map(sorted, zip(to_pixels(*box[:2]), to_pixels(*box[2:]), strict=True))
        under = pixels[max(0, y0 - 1) : max(0, y1 + 1), max(0, x0 - 1) : max(0, x1 + 1)]
        if under.size and np.ptp(under, axis=(0, 1)).any():
            words.append((word, to_points.on_rect(x0, y0, x1, y1)))
    with Pdf.new() as pdf:
        fonts, text = _invisible_text(pdf, words)
        resources = Dictionary(XObject={"/Page": _image(pdf, as_image(pixels))}, Font=fonts)
        content = f"q {width:f} 0 0 {height:f} 0 0 cm /Page Do Q\n{text}"
        return _saved_with_page(pdf, (width, height), resources, content)


def notice(index: int) -> bytes:
    """A PDF of one page which says that a page is missing, and why."""
    log.warning("Page %d of a file cannot be copied or drawn. A notice takes its place.", index + 1)
    return pdf_of_lines(
        f"Page {index + 1} of the original file is damaged.",
        "It could be neither copied nor drawn. Scan it again.",
    )


def pdf_of_lines(*lines: str) -> bytes:
    """An A4 page of plain ASCII text, without brackets."""
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    content = "BT /F 14 Tf 22 TL 50 780 Td " + "".join(f"({line}) ' " for line in lines) + "ET"
    with Pdf.new() as pdf:
        return _saved_with_page(pdf, (595, 842), Dictionary(Font={"/F": font}), content)


def _saved_with_page(pdf: Pdf, size: tuple[float, float], resources: Object, content: str) -> bytes:
    page = pdf.add_blank_page()
    page.MediaBox, page.Resources = [0, 0, *size], resources
    page.Contents = pdf.make_stream(content.encode())
    pdf.save(saved := io.BytesIO(), deterministic_id=True)
    return saved.getvalue()


def _image(pdf: Pdf, image: Image.Image) -> Object:
    """Without loss, unless it is a photograph that would take many megabytes."""
    data, compression = zlib.compress(image.tobytes()), Name.FlateDecode
    if len(data) > _MOST_LOSSLESS_BYTES and image.mode != "1":
        image.save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        data, compression = jpeg.getvalue(), Name.DCTDecode
    return pdf.make_stream(
        data,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=image.width,
        Height=image.height,
        ColorSpace=Name.DeviceRGB if image.mode == "RGB" else Name.DeviceGray,
        BitsPerComponent=1 if image.mode == "1" else 8,
        Filter=compression,
    )


def _invisible_text(pdf: Pdf, words: list[Word]) -> tuple[dict[str, Object], str]:
    """Fonts, and content that stretches each word over its box."""
    alphabet = sorted({character for text, _ in words for character in text})
    places = {character: divmod(at, len(_CODES)) for at, character in enumerate(alphabet)}
    lines = []
    for text, (left, bottom, right, top) in words:
        across, down = max(right - left, 0.1) / len(text), max(top - bottom, 0.1)
        lines.append(f"{across:.3f} 0 0 {down:.3f} {left:.3f} {bottom:.3f} Tm")
        for font, run in groupby(map(places.__getitem__, text), lambda place: place[0]):
            lines.append(f"/F{font} 1 Tf <{bytes(_CODES[at] for _, at in run).hex()}> Tj")
        lines[-1] = lines[-1].replace("> Tj", "20> Tj")
    starts = range(0, len(alphabet), len(_CODES))
    fonts = {f"/F{n}": _font(pdf, alphabet[at : at + len(_CODES)]) for n, at in enumerate(starts)}
    return fonts, "\n".join(["BT 3 Tr", *lines, "ET"])


def _font(pdf: Pdf, characters: list[str]) -> Object:
    """A Type 3 font of empty squares, which serves any script and needs no font of the system."""
    meanings = "".join(
        f"1 beginbfchar <{code:02x}> <{character.encode('utf-16-be').hex()}> endbfchar\n"
        for code, character in enumerate([" ", *characters], _CODES.start - 1)
    )
    to_unicode = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def\n"
        f"1 begincodespacerange <00> <ff> endcodespacerange\n{meanings}"
        "endcmap CMapName currentdict /CMap defineresource pop end end"
    )
    glyphs = {"/space": b"100 0 0 0 100 1000 d1", "/square": b"1000 0 0 0 1000 1000 d1"}
    return Dictionary(
        Type=Name.Font,
        Subtype=Name.Type3,
        FontBBox=[0, 0, 1000, 1000],
        FontMatrix=[0.001, 0, 0, 0.001, 0, 0],
        FirstChar=_CODES.start - 1,
        LastChar=_CODES[len(characters) - 1],
        Widths=[100] + [1000] * len(characters),
        Encoding={"/Differences": [_CODES.start - 1, Name.space] + [Name.square] * len(characters)},
        CharProcs={name: pdf.make_stream(content) for name, content in glyphs.items()},
        ToUnicode=pdf.make_stream(to_unicode.encode()),
    )
