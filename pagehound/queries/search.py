"""Searching a collection for words."""

from pydantic import Field

from pagehound.indexes.caches import CollectionCache
from pagehound.queries.filters import filtered_rows
from pagehound.queries.presenter import counts_of
from pagehound.queries.views import View
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.words.page_text import Box
from pagehound.words.search.query import Match, Query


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


def search(
    collection: Collection,
    cache: CollectionCache,
    query: Query,
    *,
    filter: str | None,
    match: Match,
    limit: int,
    min_score: float | None,
    cursor: str | None,
) -> WordHits:
    documents, counts = Documents(collection), counts_of(collection)
    rows = cache.catalogue.refresh(collection).rows
    allowed = filtered_rows(collection, cache, filter)
    matches, next_cursor = cache.words.search(
        collection,
        query,
        allowed=rows["findable"] if allowed is None else allowed,
        match=match,
        limit=limit,
        min_score=min_score,
        cursor=cursor,
    )
    numbers = rows["document"][[found.row for found in matches]].tolist()
    records, hits = documents.find(numbers), []
    for found, number in zip(matches, numbers, strict=True):
        if record := records.get(number):
            document_id, page = documents.id(number), found.row - record.first_row + 1
            path = f"/v1/collections/{collection.record.name}/documents/{document_id}"
            hits.append(
                WordHit(
                    document_id=document_id,
                    filename=record.filename,
                    page=page,
                    box=found.box,
                    boxes=list(found.boxes),
                    text=found.text,
                    line=found.line,
                    score=found.score,
                    crop_url=f"{path}/pages/{page}/image?box={_with_margin(found.box)}",
                )
            )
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
