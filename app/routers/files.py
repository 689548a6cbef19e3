"""A stored document's bytes and pictures."""

import re
import unicodedata
from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse

from app.forms import source_of
from app.handlers import OneTurnRoute
from app.parameters import (
    COLLECTION,
    DOCUMENT,
    CurrentFrontEnd,
    OneFile,
    OpenCollection,
    StoredDocument,
)
from app.responses import binary
from pagehound.errors import BadInput
from pagehound.queries.pages import download, page_picture
from pagehound.sandbox import tasks
from pagehound.words.page_text import Box

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)

_UNSAFE = re.compile(r"[^A-Za-z0-9 ._()+-]+")
_LONGEST_STEM, _LONGEST_SUFFIX = 200, 20  # File systems allow 255 bytes in all.

PageNumber = Annotated[int, Path(ge=1, description="Counts from 1.")]
Width = Annotated[int | None, Query(ge=1, le=20_000, description="Pixels across.")]


@router.get(DOCUMENT + "/file", response_class=Response, responses=binary("*/*"))
def get_file(
    collection: OpenCollection, document: StoredDocument, front_end: CurrentFrontEnd
) -> Response:
    """The bytes as they were uploaded. For a part, a PDF of its pages."""
    filename, media_type, size, content = download(collection, front_end.files, document)
    headers = _attachment(filename) | {"content-length": str(size)}
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type=media_type)
    return StreamingResponse(content, headers=headers, media_type=media_type)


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


@router.get(DOCUMENT + "/pages/{n}/image", response_class=Response, responses=binary("image/*"))
def get_page_image(
    collection: OpenCollection,
    document: StoredDocument,
    front_end: CurrentFrontEnd,
    n: PageNumber,
    box: Annotated[str | None, Query(description="A crop.", examples=["120,88,260,121"])] = None,
    width: Width = None,
) -> Response:
    """A picture of the page as a viewer shows it, or of the `box` x0,y0,x1,y1 on it."""
    crop = _parse_box(box) if box else None
    picture, media_type = page_picture(collection, front_end.files, document, n, crop, width)
    return Response(
        picture, headers={"cache-control": "private, max-age=60"}, media_type=media_type
    )


@router.post(COLLECTION + "/preview", response_class=Response, responses=binary("image/*"))
def preview_file(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    file: OneFile,
    page: Annotated[int, Query(ge=1, description="Counts from 1.")] = 1,
    width: Width = None,
) -> Response:
    """A picture of a page of a file, since browsers show no TIFF. Nothing is stored."""
    picture, media_type = front_end.files.call(
        tasks.picture_of, source_of(file), page - 1, None, width
    )
    return Response(picture, media_type=media_type)


def _parse_box(text: str) -> Box:
    try:
        x0, y0, x1, y1 = (round(float(number)) for number in text.strip("[]").split(","))
    except (ValueError, OverflowError):
        raise BadInput("`box` takes four numbers: x0,y0,x1,y1.") from None
    return x0, y0, x1, y1
