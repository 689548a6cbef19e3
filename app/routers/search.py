"""Searching for words, and recognising an image of one."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from pydantic import BaseModel, Field

from app.forms import source_of
from app.front_end import FrontEnd
from app.handlers import OneTurnRoute
from app.parameters import (
    COLLECTION,
    CurrentFrontEnd,
    Filter,
    Limit,
    OneFile,
    OpenCollection,
    audit,
)
from pagehound.administration.lexicons import stored_lexicon
from pagehound.errors import BadInput
from pagehound.queries.search import WordHits, search
from pagehound.queries.views import View
from pagehound.sandbox import tasks
from pagehound.words.reduction import recognition
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.search import query as queries
from pagehound.words.search.query import Match

router = APIRouter(tags=["Asking"], route_class=OneTurnRoute)


class Recognition(View):
    text: str = Field(examples=["Invoice"])
    """The best word of the lexicon; without one, the reading."""
    confidence: float = Field(examples=[0.98])
    """Low if no word of the lexicon fits."""
    reading: str = Field(examples=["lnvoice"])
    """What the network reads without the lexicon."""
    reduced_lexicon: list[str] = Field(examples=[["Invoice", "Invoke"]])
    diverse_solutions: list[str] = Field(examples=[["invoice", "lnvoice"]])


class SearchOptions(BaseModel):
    """A model and not a dependency, which would cost a turn through the thread pool."""

    limit: Limit = 20
    min_score: Annotated[
        float | None, Field(ge=0, le=1, description="The default keeps junk out; 0 shows all.")
    ] = None
    filter: Filter = None
    match: Annotated[
        Match, Field(description="`lexicon`: reduced lexicons alone. `exact`: best readings alone.")
    ] = "auto"
    cursor: Annotated[str | None, Field(max_length=200)] = None


class TextSearch(SearchOptions):
    q: str = Field(description='Words, "a phrase" or prefix*.', examples=["invoice"])


@router.get(COLLECTION + "/search")
def search_text(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    request: Request,
    options: Annotated[TextSearch, Query()],
) -> WordHits:
    """Find typed words, also where they were misread. Whole, exact matches come first."""
    return _answer(collection, front_end, request, queries.parse_query(options.q), options)


@router.post(COLLECTION + "/search")
def search_image(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    request: Request,
    file: OneFile,
    options: Annotated[SearchOptions, Query()],
) -> WordHits:
    """Find the word that an image shows."""
    model_folder = front_end.store.settings.model_dir
    text, _ = front_end.asking.call(tasks.read_word_with_picture, model_folder, source_of(file))
    return _answer(collection, front_end, request, queries.image_query(text), options)


def _answer(
    collection: OpenCollection,
    front_end: FrontEnd,
    request: Request,
    query: queries.Query,
    options: SearchOptions,
) -> WordHits:
    chosen = options.model_dump(exclude={"q"})
    found = search(collection, front_end.caches.of(collection), query, **chosen)
    audit(request, (hit.document_id for hit in found.hits))
    return found


@router.post("/v1/recognize")
def recognize(
    front_end: CurrentFrontEnd,
    file: OneFile,
    lexicon: Annotated[str, Form(description="The name of a stored lexicon.")] = "",
    words: Annotated[str, Form(description="A lexicon for this call, one word a line.")] = "",
) -> Recognition:
    """Read an image of one word, by lexicon reduction if there is a lexicon."""
    if lexicon and words:
        raise BadInput("Send either `lexicon` or `words`, not both.")
    chosen = Lexicon.parse(words.encode()) if words else None
    if lexicon:
        chosen = stored_lexicon(front_end.store, lexicon)
    model_folder = front_end.store.settings.model_dir
    text, picture = front_end.asking.call(
        tasks.read_word_with_picture, model_folder, source_of(file)
    )
    return Recognition(**asdict(recognition.recognize(text, chosen, picture)))
