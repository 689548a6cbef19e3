"""Searching for words, and recognising an image of one."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from pydantic import BaseModel, Field

from app.forms import source_of
from app.front_end import FrontEnd
from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, Filter, Front, Limit, Named, OneFile, audit
from pagehound.errors import BadInput
from pagehound.sandbox import tasks
from pagehound.service.presenting import counts_of
from pagehound.service.views import View
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.lexicons import named_lexicon
from pagehound.words.page_text import Box
from pagehound.words.reduction import recognition
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.search import query as queries
from pagehound.words.search.query import Match

router = APIRouter(tags=["Asking"], route_class=OneTurnRoute)


class WordHit(View):
    document_id: str = Field(examples=["5f2c9a1be7d0-42"])
    filename: str = Field(examples=["inbox/scan-042.pdf"])
    page: int = Field(examples=[1])
    box: Box = Field(examples=[[412, 300, 655, 331]])
    boxes: list[Box] = Field(examples=[[[412, 300, 655, 331]]])
    """One for each line that the match runs over. `box` is the first."""
    text: str = Field(examples=["INV-2024/0042"])
    """As it was read, never corrected to a lexicon."""
    line: str = Field(examples=["Invoice number INV-2024/0042"])
    score: float = Field(examples=[0.99])
    """The probability that the page says what was asked for."""
    crop_url: str = Field(
        examples=[
            "/v1/collections/mailroom/documents/5f2c9a1be7d0-42/pages/1/image?box=404,292,663,339"
        ]
    )


class WordHits(View):
    hits: list[WordHit]
    next_cursor: str | None = Field(examples=[None])
    pending: int = Field(examples=[0])
    """Documents that cannot be searched yet."""
    hardly_read: int = Field(examples=[0])
    """Pages of which little could be read, so that a word may be there and not be found."""
    read_text: bool
    """If false, the collection's pages are not read, and only its word images were searched."""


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
    collection: Named,
    front: Front,
    request: Request,
    options: Annotated[TextSearch, Query()],
) -> WordHits:
    """Find typed words, also where they were misread. Whole, exact matches come first."""
    return _answer(collection, front, request, queries.parse_query(options.q), options)


@router.post(COLLECTION + "/search")
def search_image(
    collection: Named,
    front: Front,
    request: Request,
    file: OneFile,
    options: Annotated[SearchOptions, Query()],
) -> WordHits:
    """Find the word that an image shows."""
    model_folder = front.store.settings.model_dir
    text, _ = front.asking.call(tasks.read_word_with_picture, model_folder, source_of(file))
    return _answer(collection, front, request, queries.image_query(text), options)


def _answer(
    collection: Collection,
    front: FrontEnd,
    request: Request,
    query: queries.Query,
    options: SearchOptions,
) -> WordHits:
    cache, documents, counts = (
        front.caches.of(collection),
        Documents(collection),
        counts_of(collection),
    )
    rows = cache.catalogue.refresh(collection).rows
    allowed = cache.filters.rows(collection, options.filter)
    matches, next_cursor = cache.words.search(
        query,
        allowed=rows["findable"] if allowed is None else allowed,
        match=options.match,
        limit=options.limit,
        min_score=options.min_score,
        cursor=options.cursor,
    )
    numbers = rows["document"][[match.row for match in matches]].tolist()
    records, hits = documents.find(numbers), []
    for match, number in zip(matches, numbers, strict=True):
        if record := records.get(number):
            document_id, page = documents.id(number), match.row - record.first_row + 1
            path = f"/v1/collections/{collection.record.name}/documents/{document_id}"
            hits.append(
                WordHit(
                    document_id=document_id,
                    filename=record.filename,
                    page=page,
                    box=match.box,
                    boxes=list(match.boxes),
                    text=match.text,
                    line=match.line,
                    score=match.score,
                    crop_url=f"{path}/pages/{page}/image?box={_with_margin(match.box)}",
                )
            )
    audit(request, (hit.document_id for hit in hits))
    return WordHits(
        hits=hits,
        next_cursor=next_cursor,
        pending=counts.pending,
        hardly_read=counts.hardly_read,
        read_text=collection.record.read_text,
    )


def _with_margin(box: Box) -> str:
    x0, y0, x1, y1 = box
    margin = max(min(x1 - x0, y1 - y0) // 4, 2)
    return f"{max(x0 - margin, 0)},{max(y0 - margin, 0)},{x1 + margin},{y1 + margin}"


@router.post("/v1/recognize")
def recognize(
    front: Front,
    file: OneFile,
    lexicon: Annotated[str, Form(description="The name of a stored lexicon.")] = "",
    words: Annotated[str, Form(description="A lexicon for this call, one word a line.")] = "",
) -> Recognition:
    """Read an image of one word, by lexicon reduction if there is a lexicon."""
    if lexicon and words:
        raise BadInput("Send either `lexicon` or `words`, not both.")
    chosen = Lexicon.parse(words.encode()) if words else None
    if lexicon:
        chosen = named_lexicon(front.store.redis, lexicon)
    model_folder = front.store.settings.model_dir
    text, picture = front.asking.call(tasks.read_word_with_picture, model_folder, source_of(file))
    return Recognition(**asdict(recognition.recognize(text, chosen, picture)))
