"""A stored document's bytes, pictures and text."""

from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from pydantic import Field

from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, DOCUMENT, Front, Named, OneFile, Stored, as_source
from pagehound.errors import BadFile, BadInput, Conflict, NotFound
from pagehound.imaging.excerpts import pdf_of_pages
from pagehound.service import decoding
from pagehound.service.views import View
from pagehound.store.collection import Collection
from pagehound.store.documents import original_name
from pagehound.store.pages import Pages, PageState
from pagehound.store.records import DocumentRecord
from pagehound.store.word_store import WordStore
from pagehound.words.formats import as_alto, as_hocr
from pagehound.words.page_text import Box, PageText

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)

PageNumber = Annotated[int, Path(ge=1, description="Counts from 1.")]
Width = Annotated[int | None, Query(ge=1, le=20_000, description="Pixels across.")]


class WordInfo(View):
    text: str = Field(examples=["Invoice"])
    box: Box = Field(examples=[[120, 88, 260, 121]])
    confidence: float = Field(examples=[0.99])
    line: int = Field(examples=[1])
    """Counts from 1, in reading order."""
    reduced_lexicon: list[str] = Field(examples=[["invoice"]])


class PageWords(View):
    width: int = Field(examples=[1654])
    height: int = Field(examples=[2339])
    rotation: int = Field(examples=[0])
    text_confidence: float | None = Field(examples=[0.97])
    text: str = Field(examples=["Invoice"])
    words: list[WordInfo]


def _media(*types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in types}}}


@router.get(DOCUMENT + "/file", response_class=Response, responses=_media("*/*"))
def get_file(collection: Named, document: Stored, front: Front) -> Response:
    """The bytes as they were uploaded. For a part, a PDF of its pages."""
    if document.incomplete:
        raise Conflict("The original holds a part that was deleted. Download the other parts.")
    blobs, name = front.store.blobs, original_name(collection.id, document.original)
    filename = PureWindowsPath(document.filename).name or "document"
    with blobs.source(name) as source:
        if document.parent:
            first, stop = document.offset, document.offset + document.page_count
            pdf = front.files.call(pdf_of_pages, source, first, stop)
            filename = f"{PureWindowsPath(filename).stem} pages {first + 1}-{stop}.pdf"
            return Response(pdf, headers=_attachment(filename), media_type="application/pdf")
        try:
            media_type = front.files.call(decoding.media_type, source)
        except BadFile:
            media_type = "application/octet-stream"
    size, pieces = blobs.stream(name)
    headers = _attachment(filename) | {"content-length": str(size)}
    return StreamingResponse(pieces, headers=headers, media_type=media_type)


def _attachment(filename: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}


@router.get(DOCUMENT + "/pages/{n}/image", response_class=Response, responses=_media("image/*"))
def get_page_image(
    collection: Named,
    document: Stored,
    front: Front,
    n: PageNumber,
    box: Annotated[str | None, Query(description="A crop.", examples=["120,88,260,121"])] = None,
    width: Width = None,
) -> Response:
    """A picture of the page as a viewer shows it, or of the `box` x0,y0,x1,y1 on it."""
    _page_state(collection, document, n)
    with front.store.blobs.source(original_name(collection.id, document.original)) as source:
        index, crop = document.offset + n - 1, _parse_box(box) if box else None
        picture, media_type = front.files.call(decoding.picture_of, source, index, crop, width)
    return Response(
        picture, headers={"cache-control": "private, max-age=60"}, media_type=media_type
    )


@router.post(COLLECTION + "/preview", response_class=Response, responses=_media("image/*"))
def preview_file(
    collection: Named,
    front: Front,
    file: OneFile,
    page: Annotated[int, Query(ge=1, description="Counts from 1.")] = 1,
    width: Width = None,
) -> Response:
    """A picture of a page of a file, since browsers show no TIFF. Nothing is stored."""
    with as_source(file) as source:
        picture, media_type = front.files.call(decoding.picture_of, source, page - 1, None, width)
    return Response(picture, media_type=media_type)


def _parse_box(text: str) -> Box:
    try:
        x0, y0, x1, y1 = (round(float(number)) for number in text.strip("[]").split(","))
    except (ValueError, OverflowError):
        raise BadInput("`box` takes four numbers: x0,y0,x1,y1.") from None
    return x0, y0, x1, y1


@router.get(
    DOCUMENT + "/pages/{n}/text",
    response_model=PageWords,
    responses=_media("text/plain", "text/html", "application/xml"),
)
def get_page_text(
    collection: Named,
    document: Stored,
    n: PageNumber,
    format: Literal["json", "txt", "hocr", "alto"] = "json",
) -> PageWords | Response:
    """The page's words as they were read, with their boxes."""
    state = _page_state(collection, document, n)
    (text,) = WordStore(collection.redis, collection.prefix).pages([document.rows[n - 1]])
    if text is None and not state.blank:
        raise Conflict(f"This page has no text: {_why_unread(collection, state)}.")
    text = text or PageText((), 0, 0)
    if format == "txt":
        return PlainTextResponse(text.text)
    if format != "json":
        write, media_type = (
            (as_hocr, "text/html") if format == "hocr" else (as_alto, "application/xml")
        )
        markup = write(text, state.width, state.height, name=document.filename, number=n)
        return Response(markup, media_type=media_type)
    return PageWords(
        width=state.width,
        height=state.height,
        rotation=state.rotation,
        text_confidence=state.confidence / 100 if state.read else None,
        text=text.text,
        words=[
            WordInfo(
                text=word.text,
                box=word.box,
                confidence=word.confidence,
                line=number,
                reduced_lexicon=list(word.reduced_lexicon),
            )
            for number, line in enumerate(text.lines, 1)
            for word in line.words
        ],
    )


def _why_unread(collection: Collection, state: PageState) -> str:
    if state.failed:
        return "it could not be decoded, and its `error` says why"
    if not collection.record.read_text:
        return "the collection has `read_text` false. Set it to true to have its pages read"
    return "it is still being read. Wait until the document is `ready`"


def _page_state(collection: Collection, document: DocumentRecord, n: int) -> PageState:
    if n > document.page_count:
        raise NotFound(f"There is no page {n}: the document has {document.page_count}.")
    (state,) = Pages(collection).get(document.rows[n - 1 : n])
    if state.erased:
        raise NotFound(f"Page {n} was deleted with its part.")
    return state
