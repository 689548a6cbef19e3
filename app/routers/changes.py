"""Following what happens to documents."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, DOCUMENT, CurrentFrontEnd, DocumentId, Limit, OpenCollection
from app.problems import CURSOR_EXPIRED
from app.waiting import Wait, wait_until
from pagehound.queries.changes import CURSOR_PATTERN, ChangeList, read_changes
from pagehound.queries.history import History, read_history

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)


@router.get(COLLECTION + "/changes", responses=CURSOR_EXPIRED)
async def list_changes(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    cursor: Annotated[str | None, Query(pattern=CURSOR_PATTERN)] = None,
    wait: Wait = 0,
    limit: Limit = 1000,
) -> ChangeList:
    """Which documents were created, updated or deleted after `cursor`, stacks included.

    Without a cursor it starts with every document that exists. One that is too old gives 410.
    """
    cache = front_end.caches.of(collection)
    return await wait_until(
        lambda: read_changes(collection, cache, cursor, limit),
        lambda found: bool(found.changes),
        wait,
    )


@router.get(DOCUMENT + "/history")
def get_history(collection: OpenCollection, document_id: DocumentId) -> History:
    """Who changed what, and when. Of a deleted document only the who and when are left."""
    return read_history(collection, document_id)
