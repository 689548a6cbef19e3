"""A stored document's bytes, and its pages' pictures and texts. Pages count from 1."""

from collections.abc import Iterator
from itertools import chain
from pathlib import PureWindowsPath
from typing import NamedTuple

from pagehound.errors import Conflict, NotFound
from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.imaging.signatures import HEAD_BYTES, PDF, media_type_of
from pagehound.records import DocumentRecord
from pagehound.sandbox import tasks
from pagehound.sandbox.pool import Sandbox
from pagehound.store.collection import Collection
from pagehound.store.documents import original_name
from pagehound.store.pages import Pages, PageState
from pagehound.store.text.word_store import WordStore
from pagehound.words.page_text import Box, PageText

_ANY_BYTES = "application/octet-stream"


class Download(NamedTuple):
    filename: str
    media_type: str
    size: int
    content: bytes | Iterator[bytes]


def download(collection: Collection, sandbox: Sandbox, document: DocumentRecord) -> Download:
    if document.incomplete:
        raise Conflict("The original holds a part that was deleted. Download the other parts.")
    blobs, name = collection.store.blobs, original_name(collection.id, document.original)
    filename = PureWindowsPath(document.filename).name or "document"
    if document.parent:
        first, stop = document.pages.start, document.pages.stop
        with blobs.source(name) as source:
            pdf = sandbox.call(pdf_of_pages, source, first, stop)
        filename = f"{PureWindowsPath(filename).stem} pages {first + 1}-{stop}.pdf"
        return Download(filename, PDF, len(pdf), pdf)
    size, pieces = blobs.stream(name)
    head = next(pieces, b"")
    media_type = media_type_of(head[:HEAD_BYTES]) if document.page_count else _ANY_BYTES
    return Download(
        filename, media_type, size, head if len(head) == size else chain([head], pieces)
    )


def page_picture(
    collection: Collection,
    sandbox: Sandbox,
    document: DocumentRecord,
    n: int,
    crop: Box | None,
    width: int | None,
) -> tuple[bytes, str]:
    """With its media type."""
    _page_state(collection, document, n)
    with collection.store.blobs.source(original_name(collection.id, document.original)) as source:
        return sandbox.call(tasks.picture_of, source, document.pages[n - 1], crop, width)


def page_text(
    collection: Collection, document: DocumentRecord, n: int
) -> tuple[PageState, PageText]:
    state = _page_state(collection, document, n)
    (text,) = WordStore(collection).pages([document.rows[n - 1]])
    if text is None and not state.blank:
        raise Conflict(f"This page has no text: {_why_unread(collection, state)}.")
    return state, text or PageText((), 0, 0)


def _page_state(collection: Collection, document: DocumentRecord, n: int) -> PageState:
    if n > document.page_count:
        raise NotFound(f"There is no page {n}: the document has {document.page_count}.")
    (state,) = Pages(collection).get(document.rows[n - 1 : n])
    if state.erased:
        raise NotFound(f"Page {n} was deleted with its part.")
    return state


def _why_unread(collection: Collection, state: PageState) -> str:
    if state.failed:
        return "it could not be decoded, and its `error` says why"
    if not collection.record.read_text:
        return "the collection has `read_text` false. Set it to true to have its pages read"
    return "it is still being read. Wait until the document is `ready`"
