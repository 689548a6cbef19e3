"""Copy pages of a PDF into a new one that holds nothing of the pages left behind.

A page is copied with just the objects that it uses. If that cannot be shown to be enough, or would
still take along something that only another page shows, its picture and text take its place.
"""

import functools
import io
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from typing import TypeVar

import numpy as np
import pikepdf
import pypdfium2 as pdfium
from pikepdf import Dictionary, Name, Object, Pdf

from pagehound.errors import UnreadablePage
from pagehound.imaging.failures import BAD_PAGE, failing_as
from pagehound.imaging.pdf import PdfFile
from pagehound.imaging.pdf_layers import Layers, list_layers
from pagehound.imaging.pdf_objects import flatten
from pagehound.imaging.pdf_sharing import Sharing
from pagehound.imaging.pdf_tidying import tidy
from pagehound.imaging.pdf_usage import Usage, entry, members
from pagehound.imaging.pdf_visibility import View
from pagehound.imaging.sources import Source
from pagehound.imaging.stand_ins import as_picture, notice

log = logging.getLogger(__name__)

T = TypeVar("T")

_FLAWS = pikepdf.PdfError, pdfium.PdfiumError, UnreadablePage, RecursionError, TypeError, ValueError
"""What the libraries raise when a page's objects are not as they should be."""
_PIXELS_COMPARED = 500_000
_MOST_DIFFERENCE = 32  # Grey levels, for any pixel.


def copy_pages(file: PdfFile, source: Source, indices: Sequence[int | None]) -> bytes:
    """In the same bytes every time. None gives an empty page.

    `file` is `source`, opened. Its pages are changed in memory, so it is of no use afterwards.
    """
    with ExitStack() as opened, failing_as(UnreadablePage, BAD_PAGE):
        return _Copier(file, source, opened).copy(indices)


def draw_page(source: Source, index: int) -> bytes:
    """A PDF of the page's picture and text, or of a notice if it cannot be drawn."""
    with PdfFile(source) as file, PdfFile(source) as flat:
        try:
            return as_picture(file.page(index), View(_flattened(flat, index)))
        except (UnreadablePage, pdfium.PdfiumError):
            return notice(index)


def join_pdfs(pieces: Iterable[bytes]) -> bytes:
    """For PDFs that are made here, of which only the pages and their layers matter."""
    layers: list[Object] = []
    hidden: list[Object] = []
    with ExitStack() as opened, Pdf.new() as pdf:
        for data in pieces:
            piece = opened.enter_context(pikepdf.open(io.BytesIO(data)))
            pdf.pages.extend(piece.pages)
            properties = piece.Root.get("/OCProperties")
            layers += map(pdf.copy_foreign, members(entry(properties, "/OCGs")))
            hidden += map(pdf.copy_foreign, members(entry(entry(properties, "/D"), "/OFF")))
        list_layers(pdf, layers, hidden)
        return _saved(pdf)


class _Copier:
    def __init__(self, file: PdfFile, source: Source, opened: ExitStack) -> None:
        self._file, self._source, self._opened = file, source, opened
        self._original = functools.cache(self._open_original)
        self._layers = Layers(self._original)

    def copy(self, indices: Sequence[int | None]) -> bytes:
        kept = [index for index in indices if index is not None]
        pdf, pages = self._imported(kept)
        others, count = set(range(len(self._file))).difference(kept), len(self._file)
        flattened = functools.partial(_flattened, self._file)
        sharing = Sharing(self._original, flattened, self._layers, others, count)
        usages = {
            index: usage
            for index, page in pages.items()
            if (usage := _attempt(index, self._usage_if_safe, pdf, page, index, sharing))
        }
        layers = tidy(pdf, list(usages.values()))
        for place, index in enumerate(indices):
            if index not in pages:
                pdf.pages.insert(place, _empty_page(pdf))
            if index is not None and index not in usages:
                self._draw_over(pdf, place, index)
        list_layers(pdf, layers, list(filter(self._layers.is_hidden, layers)))
        copy = _saved(pdf)
        doubted = {indices.index(x): x for x, usage in usages.items() if not usage.is_complete}
        changed = [at for at, x in doubted.items() if not self._looks_the_same(copy, at, x)]
        for place in changed:
            self._draw_over(pdf, place, doubted[place])
        return _saved(pdf) if changed else copy

    def _usage_if_safe(self, pdf: Pdf, page: Object, index: int, sharing: Sharing) -> Usage | None:
        usage = Usage(pdf, page, self._layers.is_hidden)
        return None if sharing.hides_another_page(index, usage) else usage

    def _imported(self, indices: list[int]) -> tuple[Pdf, dict[int, Object]]:
        """PDFium does this, so that pages have the numbers under which they were shown and read."""
        document = self._file.document
        if document.formenv:
            # A form belongs to its document, so its fields are drawn into the pages that leave it.
            indices = [index for index in indices if _attempt(index, _flatten, document, index)]
        try:
            data = _import(document, indices)
        except pdfium.PdfiumError:
            indices = [index for index in indices if _attempt(index, _import, document, [index])]
            data = _import(document, indices)
        pdf = self._opened.enter_context(pikepdf.open(data))
        del pdf.docinfo, pdf.trailer.ID  # the time of copying, and a random number
        return pdf, {index: page.obj for index, page in zip(indices, pdf.pages, strict=True)}

    def _open_original(self) -> Pdf:
        source = self._source
        try:
            pdf = pikepdf.open(io.BytesIO(source) if isinstance(source, bytes) else source)
        except pikepdf.PdfError:  # PDFium mends some files that pikepdf cannot.
            with PdfFile(source) as file:
                file.document.save(mended := io.BytesIO())
            pdf = pikepdf.open(mended)
        return self._opened.enter_context(pdf)

    def _draw_over(self, pdf: Pdf, place: int, index: int) -> None:
        """The page's object stays, since links on other pages may lead to it."""
        drawn = self._opened.enter_context(pikepdf.open(io.BytesIO(draw_page(self._source, index))))
        page, picture = pdf.pages[place].obj, drawn.pages[0].obj
        for key in set(page.keys()) - {"/Type", "/Parent"}:
            del page[key]
        for key in ("/MediaBox", "/Resources", "/Contents"):
            page[key] = pdf.copy_foreign(drawn.make_indirect(picture[key]))

    def _looks_the_same(self, copy: bytes, place: int, index: int) -> bool:
        """A page that could not be drawn before counts as unchanged."""
        before = _attempt(index, _look, self._source, index)
        if before is None:
            return True
        after = _attempt(index, _look, copy, place)
        if after is None or after.shape != before.shape:
            return False
        return bool(np.abs(before - after).max() <= _MOST_DIFFERENCE)


def _attempt(index: int, step: Callable[..., T], *arguments: object) -> T | None:
    try:
        return step(*arguments)
    except _FLAWS as error:
        log.warning("Page %d of a PDF cannot be copied (%s).", index + 1, type(error).__name__)
        return None


def _look(source: Source, index: int) -> np.ndarray:
    with PdfFile(source) as file:
        return file.page(index).grey(_PIXELS_COMPARED).astype(np.int16)


def _import(document: pdfium.PdfDocument, indices: list[int]) -> io.BytesIO:
    with pdfium.PdfDocument.new() as excerpt:
        if indices:  # An empty list would mean all pages.
            excerpt.import_pages(document, indices)
        excerpt.save(saved := io.BytesIO())
    return saved


def _flatten(document: pdfium.PdfDocument, index: int) -> bool:
    with closing(document[index]) as page:
        flatten(page)
    return True


def _flattened(file: PdfFile, index: int) -> pdfium.PdfPage:
    _flatten(file.document, index)
    return file.document[index]


def _empty_page(pdf: Pdf) -> pikepdf.Page:
    page = Dictionary(Type=Name.Page, MediaBox=[0, 0, 1, 1], Resources={})
    page.Contents = pdf.make_stream(b"")
    return pikepdf.Page(page)


def _saved(pdf: Pdf) -> bytes:
    pdf.save(saved := io.BytesIO(), deterministic_id=True)
    return saved.getvalue()
