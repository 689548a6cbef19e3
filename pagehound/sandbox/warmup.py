"""Running each path once before the first request, which compiles or loads its kernels."""

import fcntl
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw

import pagehound
from pagehound.sandbox import tasks


def _sample(mode: str, **format_options: str) -> bytes:
    image = Image.new("L", (1000, 800), 255)
    ImageDraw.Draw(image).text((80, 80), "Invoice 2024", font_size=40)
    file = io.BytesIO()
    image.convert(mode).save(file, **format_options)
    return file.getvalue()


@cache
def _samples() -> list[bytes]:
    return [_sample("1", format="TIFF", compression="group4"), _sample("L", format="PNG")]


@contextmanager
def _in_turn(area: str) -> Iterator[None]:
    """One process compiles an area's kernels on a first start; the others then find them cached."""
    with (Path(pagehound.__file__).parent / area).open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@cache
def warm_files() -> None:
    with _in_turn("imaging/scaling.py"):
        for sample in _samples():
            tasks.picture_of(sample, 0, None, 100)


def warm_layout() -> None:
    warm_files()
    with _in_turn("layout/describe.py"):
        for sample in _samples():
            tasks.on_pages(tasks.describe, sample, [0])


def warm_reading(model_folder: Path | None) -> None:
    warm_files()
    tasks.reader(model_folder)
    with _in_turn("words/reader.py"):
        tasks.reader(model_folder).warm()


def warm_asking(model_folder: Path | None) -> None:
    warm_layout()
    warm_reading(model_folder)


def warm_reduction() -> None:
    """This and the following import late, because sandboxes need none of it."""
    from pagehound.words.reduction import recognition

    with _in_turn("words/reduction/recognition.py"):
        recognition.warm()


def warm_routing() -> None:
    from pagehound.words.search.standing_queries import warm_standing_queries

    with _in_turn("words/search/matching.py"):
        warm_standing_queries()


def warm_searching() -> None:
    from pagehound.layout import index

    with _in_turn("layout/index.py"):
        index.warm()
    warm_routing()
    warm_reduction()
