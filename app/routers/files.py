"""A stored document's bytes and pictures."""

import re
import unicodedata
from itertools import chain
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse

from app.forms import source_of
from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, DOCUMENT, Front, Named, OneFile, Stored
from pagehound.errors import BadInput, Conflict, NotFound
from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.imaging.signatures import HEAD_BYTES, PDF, media_type_of
from pagehound.sandbox import tasks
from pagehound.store.collection import Collection
from pagehound.store.documents import original_name
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.words.page_text import Box

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)

_ANY_BYTES = "application/octet-stream"
_UNSAFE = re.compile(r"[^A-Za-z0-9 ._()+-]+")
_LONGEST_STEM, _LONGEST_SUFFIX = 200, 20  # File systems allow 255 bytes in all.

PageNumber = Annotated[int, Path(ge=1, description="Counts from 1.")]
Width = Annotated[int | None, Query(ge=1, le=20_000, description="Pixels across.")]


def media(*types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in types}}}


@router.get(DOCUMENT + "/file", response_class=Response, responses=media("*/*"))
def get_file(collection: Named, document: Stored, front: Front) -> Response:
    """The bytes as they were uploaded. For a part, a PDF of its pages."""
    if document.incomplete:
        raise Conflict("The original holds a part that was deleted. Download the other parts.")
    blobs, name = front.store.blobs, original_name(collection.id, document.original)
    filename = PureWindowsPath(document.filename).name or "document"
    if document.parent:
        first, stop = document.pages.start, document.pages.stop
        with blobs.source(name) as source:
            pdf = front.files.call(pdf_of_pages, source, first, stop)
        filename = f"{PureWindowsPath(filename).stem} pages {first + 1}-{stop}.pdf"
        return Response(pdf, headers=_attachment(filename), media_type=PDF)
    size, pieces = blobs.stream(name)
    head, headers = next(pieces, b""), _attachment(filename) | {"content-length": str(size)}
    media_type = media_type_of(head[:HEAD_BYTES]) if document.page_count else _ANY_BYTES
    if len(head) == size:
        return Response(head, headers=headers, media_type=media_type)
    return StreamingResponse(chain([head], pieces), headers=headers, media_type=media_type)


def _attachment(filename: str) -> dict[str, str]:
    """Clients such as curl read only `filename`, which must be ASCII (RFC 6266, appendix D)."""
    names = f"filename=\"{_ascii_name(filename)}\"; filename*=UTF-8''{quote(filename, safe='')}"
    return {"content-disposition": f"attachment; {names}"}


def _ascii_name(filename: str) -> str:
    """A name that is safe to save under: not hidden, not like an option, and not too long."""
    letters = (c for c in unicodedata.normalize("NFKD", filename) if not unicodedata.combining(c))
    name = PurePosixPath(_UNSAFE.sub("_", "".join(letters)))
    stem = name.stem.lstrip(". -_")[:_LONGEST_STEM] or "document"
    return (stem + name.suffix[:_LONGEST_SUFFIX]).rstrip(". ")


@router.get(DOCUMENT + "/pages/{n}/image", response_class=Response, responses=media("image/*"))
def get_page_image(
    collection: Named,
    document: Stored,
    front: Front,
    n: PageNumber,
    box: Annotated[str | None, Query(description="A crop.", examples=["120,88,260,121"])] = None,
    width: Width = None,
) -> Response:
    """A picture of the page as a viewer shows it, or of the `box` x0,y0,x1,y1 on it."""
    page_state(collection, document, n)
    with front.store.blobs.source(original_name(collection.id, document.original)) as source:
        index, crop = document.offset + n - 1, _parse_box(box) if box else None
        picture, media_type = front.files.call(tasks.picture_of, source, index, crop, width)
    return Response(
        picture, headers={"cache-control": "private, max-age=60"}, media_type=media_type
    )


@router.post(COLLECTION + "/preview", response_class=Response, responses=media("image/*"))
def preview_file(
    collection: Named,
    front: Front,
    file: OneFile,
    page: Annotated[int, Query(ge=1, description="Counts from 1.")] = 1,
    width: Width = None,
) -> Response:
    """A picture of a page of a file, since browsers show no TIFF. Nothing is stored."""
    picture, media_type = front.files.call(tasks.picture_of, source_of(file), page - 1, None, width)
    return Response(picture, media_type=media_type)


def _parse_box(text: str) -> Box:
    try:
        x0, y0, x1, y1 = (round(float(number)) for number in text.strip("[]").split(","))
    except (ValueError, OverflowError):
        raise BadInput("`box` takes four numbers: x0,y0,x1,y1.") from None
    return x0, y0, x1, y1


def page_state(collection: Collection, document: DocumentRecord, n: int) -> PageState:
    if n > document.page_count:
        raise NotFound(f"There is no page {n}: the document has {document.page_count}.")
    (state,) = Pages(collection).get(document.rows[n - 1 : n])
    if state.erased:
        raise NotFound(f"Page {n} was deleted with its part.")
    return state
