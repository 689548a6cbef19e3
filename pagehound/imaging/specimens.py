"""A small file for each format and each way of decoding it, to prove that an installation works."""

import importlib.util
import io
from typing import Any

import imagecodecs
import numpy as np
import pikepdf
from PIL import Image, ImageDraw, ImageFont, features

WORD = "harbour"
"""Every page of every specimen shows this word, and nothing else."""

_SIZE = 320, 128
_LARGE_SIZE = 4_100, 4_000  # Just large enough to be decoded a band at a time.


def specimens() -> dict[str, bytes]:
    """The files, each under a name for people, such as "Group 4 TIFF"."""
    grey = _picture(_SIZE, "L")
    bits, colour = _picture(_SIZE, "1"), grey.convert("RGB")
    files = {
        "Group 4 TIFF": _saved(bits, "TIFF", compression="group4"),
        "LZW TIFF": _saved(colour, "TIFF", compression="tiff_lzw"),
        "JPEG TIFF": _saved(colour, "TIFF", compression="jpeg"),
        "16-bit TIFF": bytes(
            imagecodecs.tiff_encode(np.asarray(grey).astype(np.uint16) * 257, compression="deflate")
        ),
        "multi-page TIFF": _saved(bits, "TIFF", save_all=True, append_images=[grey]),
        "PNG": _saved(colour, "PNG"),
        "large PNG": _saved(_picture(_LARGE_SIZE, "1"), "PNG", compress_level=1),
        "JPEG": _saved(colour, "JPEG"),
        "progressive JPEG": _saved(grey, "JPEG", progressive=True),
        "JPEG 2000": _saved(grey, "JPEG2000"),
        "WebP": _saved(colour, "WEBP", method=0),
        "GIF": _saved(grey, "GIF"),
        "BMP": _saved(bits, "BMP"),
        "black-and-white scanned PDF": _saved(bits, "PDF", resolution=200),
        "colour scanned PDF": _saved(colour, "PDF", resolution=200),
        "born-digital PDF": _born_digital_pdf(),
    }
    if features.check("avif"):
        files["AVIF"] = _saved(colour, "AVIF", speed=10, max_threads=1)
    if importlib.util.find_spec("pillow_heif"):
        files["HEIF"] = _heif(colour)
    return files


def _picture(size: tuple[int, int], mode: str) -> Image.Image:
    image = Image.new(mode, size, "white")
    centre, font = (size[0] / 2, size[1] / 2), ImageFont.load_default(size[0] // 8)
    ImageDraw.Draw(image).text(centre, WORD, fill="black", font=font, anchor="mm")
    return image


def _saved(image: Image.Image, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def _heif(image: Image.Image) -> bytes:
    import pillow_heif

    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, enc_params={"preset": "ultrafast"})
    return file.getvalue()


def _born_digital_pdf() -> bytes:
    name, file = pikepdf.Name, io.BytesIO()
    with pikepdf.new() as document:
        page = document.add_blank_page(page_size=(120, 48))
        font = pikepdf.Dictionary(Type=name.Font, Subtype=name.Type1, BaseFont=name.Helvetica)
        page.add_resource(font, name.Font, name.F)
        page.contents_add(f"BT /F 16 Tf 32 19 Td ({WORD}) Tj ET".encode())
        document.save(file)
    return file.getvalue()
