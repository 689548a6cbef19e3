"""Named word lists."""

from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.handlers import OneTurnRoute
from app.paging import Paging
from app.parameters import CurrentFrontEnd, PathName
from app.responses import BYTES, TEXT
from pagehound.administration import lexicons
from pagehound.errors import BadInput
from pagehound.queries.views import View
from pagehound.words.reduction.lexicon import Lexicon

router = APIRouter(prefix="/v1/lexicons", tags=["Lexicons"], route_class=OneTurnRoute)

# Some client generators can send a file, but no plain text.
_WORD_LIST = {
    "text/plain": {**TEXT, "example": "invoice\nreceipt\nMüller"},
    "application/octet-stream": BYTES,
}


class LexiconInfo(View):
    name: str = Field(examples=["suppliers"])
    size: int = Field(examples=[1200])
    """Distinct words, ignoring case, accents and punctuation."""


class LexiconList(View):
    lexicons: list[LexiconInfo]
    next_cursor: str | None = Field(examples=[None])


@router.get("")
def list_lexicons(front_end: CurrentFrontEnd, paging: Paging) -> LexiconList:
    """By name."""
    entries, next_cursor = paging.cut(list(lexicons.lexicon_sizes(front_end.store).items()))
    found = [LexiconInfo(name=name, size=size) for name, size in entries]
    return LexiconList(lexicons=found, next_cursor=next_cursor)


@router.put("/{name}", openapi_extra={"requestBody": {"required": True, "content": _WORD_LIST}})
async def put_lexicon(name: PathName, front_end: CurrentFrontEnd, request: Request) -> LexiconInfo:
    """Store a word list, one word a line. Collections that use it are reduced again."""
    if request.headers.get("content-type", "").startswith(("multipart/", "application/json")):
        raise BadInput("Send the words as plain text, one a line: curl -T words.txt URL")
    lexicon = await run_in_threadpool(Lexicon.parse, await request.body())
    await run_in_threadpool(lexicons.put_lexicon, front_end.store, name, lexicon)
    return LexiconInfo(name=name, size=len(lexicon))


@router.get("/{name}")
def get_lexicon(name: PathName, front_end: CurrentFrontEnd) -> LexiconInfo:
    """Its size."""
    return LexiconInfo(name=name, size=lexicons.lexicon_size(front_end.store, name))


@router.delete("/{name}", status_code=204, response_class=Response)
def delete_lexicon(name: PathName, front_end: CurrentFrontEnd) -> None:
    """Delete a lexicon that no collection uses."""
    lexicons.delete_lexicon(front_end.store, name)
