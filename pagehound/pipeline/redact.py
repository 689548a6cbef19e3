"""Taking the pages of deleted parts out of the original that a stack's other parts still need."""

from contextlib import suppress

from pagehound.errors import Busy, DecoderFailed, TooLarge, UnreadablePage
from pagehound.imaging.pdf_copying import draw_page, join_pdfs
from pagehound.imaging.redaction import redact, redact_span
from pagehound.imaging.signatures import HEAD_BYTES, PDF, media_type_of
from pagehound.imaging.sources import Source, content_of
from pagehound.imaging.stand_ins import notice, pdf_of_lines
from pagehound.sandbox.pool import Sandbox
from pagehound.sandbox.tasks import count_pages, picture_of
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents, original_name
from pagehound.store.store import Store

_OVERWHELMED = DecoderFailed, TooLarge
"""A sandbox has crashed, or has run out of time or memory."""


def redact_original(store: Store, sandbox: Sandbox, collection_id: str, number: int) -> None:
    """Goes on until the blob agrees with the stack, which may change or go meanwhile."""
    name, written = original_name(collection_id, number), None
    while (kept := _kept_pages(store, collection_id, number)) and kept != written:
        with store.blobs.source(name) as source:
            content = _redacted(sandbox, source, kept)
        sandbox.call(count_pages, content)  # the only copy never gives way to one that fails
        store.prepare_deletion([collection_id])
        store.blobs.replace(name, content)
        written = kept
    if not kept:
        store.delete_blobs([name])


def _redacted(sandbox: Sandbox, source: Source, kept: set[int]) -> bytes:
    """Neither a long PDF nor a page that kills its decoder may hold up an erasure."""
    with suppress(*_OVERWHELMED):
        return sandbox.call(redact, source, kept)
    # A page is given up only where a sound one can be drawn, since the fault may be ours.
    sandbox.call(draw_page, pdf_of_lines("A sound page."), 0)
    with content_of(source) as content:
        is_pdf = media_type_of(content[:HEAD_BYTES]) == PDF
    if is_pdf:
        pieces = _in_pieces(sandbox, source, kept, range(sandbox.call(count_pages, source)))
        return sandbox.call(join_pdfs, pieces)
    undrawable = {index for index in kept if not _can_be_drawn(sandbox, source, index)}
    return sandbox.call(redact, source, kept, undrawable)


def _in_pieces(sandbox: Sandbox, source: Source, kept: set[int], span: range) -> list[bytes]:
    """Halves a span of a PDF that has failed, until a page at fault fails alone."""
    if len(span) == 1:
        with suppress(*_OVERWHELMED):
            if span.start in kept:
                return [sandbox.call(draw_page, source, span.start)]
        return [sandbox.call(notice, span.start)]
    pieces = []
    for half in (span[: len(span) // 2], span[len(span) // 2 :]):
        try:
            pieces.append(sandbox.call(redact_span, source, kept, half))
        except _OVERWHELMED:
            pieces += _in_pieces(sandbox, source, kept, half)
    return pieces


def _can_be_drawn(sandbox: Sandbox, source: Source, index: int) -> bool:
    try:
        sandbox.call(picture_of, source, index, None, None)
    except (UnreadablePage, *_OVERWHELMED):
        return False
    return True


def _kept_pages(store: Store, collection_id: str, number: int) -> set[int]:
    if not store.has_collection(collection_id):
        return set()
    documents = Documents(Collection(store, collection_id))
    if (stack := documents.find([number]).get(number)) is None:
        return set()
    if len(parts := documents.find(stack.parts)) < len(stack.parts):
        raise Busy("The stack's parts are changing.")
    return {page for part in parts.values() for page in part.pages}
