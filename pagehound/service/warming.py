"""Running each path once before the first request, which compiles or loads its kernels."""

import io
from functools import partial
from pathlib import Path

from PIL import Image, ImageDraw

from pagehound.service import decoding


def _sample(mode: str, **format_options: str) -> bytes:
    image = Image.new("L", (1000, 800), 255)
    ImageDraw.Draw(image).text((80, 80), "Invoice 2024", font_size=40)
    file = io.BytesIO()
    image.convert(mode).save(file, **format_options)
    return file.getvalue()


def _samples() -> list[bytes]:
    return [_sample("1", format="TIFF", compression="group4"), _sample("L", format="PNG")]


def warm_files() -> None:
    decoding.picture_of(_samples()[0], 0, None, 100)


def warm_layout() -> None:
    for sample in _samples():
        decoding.on_pages(decoding.describe, sample, [0])


def warm_reading(model_folder: Path | None) -> None:
    decoding.on_pages(partial(decoding.read_page, model_folder), _samples()[0], [0])
    decoding.read_word_with_picture(model_folder, _samples()[1])


def warm_asking(model_folder: Path | None) -> None:
    warm_layout()
    warm_reading(model_folder)


def warm_searching() -> None:
    """For the front end itself. The imports are here because sandboxes need none of them."""
    from pagehound.layout import index
    from pagehound.words import matching, recognition

    index.warm()
    recognition.warm()
    matching.warm()
