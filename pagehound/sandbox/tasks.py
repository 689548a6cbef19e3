"""Everything that touches a user's file. These functions run in a sandbox."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import BadInput, DecoderFailed
from pagehound.imaging.files import open_pages
from pagehound.imaging.page import Page
from pagehound.imaging.pictures import render
from pagehound.imaging.sources import Source
from pagehound.layout.describe import PageLayout, describe_page
from pagehound.sandbox.faults import LASTING_FAULTS, explained
from pagehound.words.page_text import Box, PageText

if TYPE_CHECKING:
    from pagehound.sandbox.pool import Sandbox
    from pagehound.words.reader import Reader

T = TypeVar("T")

_WORD_PICTURE_PIXELS = 250_000


class Described(NamedTuple):
    width: int
    height: int
    layout: PageLayout


class WordImage(NamedTuple):
    width: int
    height: int
    blank: bool
    text: PageText


@cache
def reader(model_folder: Path | None) -> "Reader":
    # Only processes that read pay for loading the runtime.
    from pagehound.words.reader import Reader

    return Reader(model_folder)


def alphabet(model_folder: Path | None) -> frozenset[str]:
    """Asked of a sandbox, so that a front end need not hold the libraries that open a model."""
    from pagehound.words.alphabet import readable_characters

    return readable_characters(model_folder)


def check_page_number(page: int, count: int) -> None:
    if page > count:
        raise BadInput(f"The file has {count} page{'s' * (count > 1)}, so there is no page {page}.")


def count_pages(source: Source) -> int:
    with open_pages(source) as file:
        return len(file)


def picture_of(source: Source, index: int, box: Box | None, width: int | None) -> tuple[bytes, str]:
    with open_pages(source) as file:
        check_page_number(index + 1, len(file))
        return render(file.page(index), box=box, width=width)


def describe(page: Page) -> Described:
    return Described(page.width, page.height, describe_page(page))


def read_page(model_folder: Path | None, page: Page) -> PageText:
    return reader(model_folder).read_page(page)


def read_word(model_folder: Path | None, page: Page) -> WordImage:
    text = reader(model_folder).read_word(page)
    blank = not text.text and describe_page(page).blank
    return WordImage(page.width, page.height, blank, text)


def read_word_with_picture(
    model_folder: Path | None, source: Source
) -> tuple[PageText, NDArray[np.uint8]]:
    with open_pages(source) as file:
        page = file.page(0)
        return reader(model_folder).read_word(page), page.picture(_WORD_PICTURE_PIXELS)


def on_pages(
    step: Callable[[Page], T], source: Source, indices: Sequence[int]
) -> tuple[int, list[T | Exception]]:
    """The file's page count, and for those of `indices` that it has, a result or its fault."""
    results: list[T | Exception] = []
    with open_pages(source) as file:
        for index in (index for index in indices if index < len(file)):
            try:
                results.append(step(file.page(index)))
            except Exception as error:
                if not isinstance(fault := explained(error), LASTING_FAULTS):
                    raise fault from None
                results.append(fault)
        return len(file), results


def on_pages_apart(
    sandbox: "Sandbox", step: Callable[[Page], T], source: Source, indices: Sequence[int]
) -> list[T | Exception]:
    """`on_pages` in `sandbox`, where a page that kills its decoder fails alone."""
    try:
        return sandbox.call(on_pages, step, source, indices)[1]
    except LASTING_FAULTS as error:
        if len(indices) == 1 or not isinstance(error, DecoderFailed):
            return [error] * len(indices)
    return [on_pages_apart(sandbox, step, source, [index])[0] for index in indices]


def on_files_apart(
    sandbox: "Sandbox", step: Callable[[Page], T], files: Sequence[tuple[Source, Sequence[int]]]
) -> list[list[T | Exception]]:
    """`on_pages_apart` for each file, in one call unless one of them is at fault."""
    if len(files) > 1:
        with suppress(*LASTING_FAULTS):
            return sandbox.call(_on_files, step, files)
    return [on_pages_apart(sandbox, step, *file) for file in files]


def _on_files(
    step: Callable[[Page], T], files: Sequence[tuple[Source, Sequence[int]]]
) -> list[list[T | Exception]]:
    return [on_pages(step, *file)[1] for file in files]
