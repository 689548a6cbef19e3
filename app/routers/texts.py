"""What was read on a stored page."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field

from app.handlers import OneTurnRoute
from app.parameters import DOCUMENT, OpenCollection, StoredDocument
from app.responses import TEXT
from app.routers.files import PageNumber
from pagehound.queries.pages import page_text
from pagehound.queries.views import View
from pagehound.words.formats import as_alto, as_hocr
from pagehound.words.page_text import Box

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)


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


# Some generated clients read every answer as the first type listed. Only text suits all formats.
_TEXT_TYPES = dict.fromkeys(("text/plain", "text/html", "application/xml"), TEXT)


@router.get(
    DOCUMENT + "/pages/{n}/text",
    response_class=Response,
    responses={200: {"model": PageWords, "content": _TEXT_TYPES}},
)
def get_page_text(
    collection: OpenCollection,
    document: StoredDocument,
    n: PageNumber,
    format: Literal["json", "txt", "hocr", "alto"] = "json",
) -> Response:
    """The page's words as they were read, with their boxes."""
    state, text = page_text(collection, document, n)
    if format == "txt":
        return PlainTextResponse(text.text)
    if format != "json":
        write, media_type = (
            (as_hocr, "text/html") if format == "hocr" else (as_alto, "application/xml")
        )
        markup = write(text, state.width, state.height, name=document.filename, number=n)
        return Response(markup, media_type=media_type)
    words = PageWords(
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
    return Response(words.model_dump_json(), media_type="application/json")
