"""Groups of look-alike documents, for labelling a pile."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, CurrentFrontEnd, OpenCollection, audit
from pagehound.queries.groups import GroupList, suggest_groups

router = APIRouter(tags=["Asking"], route_class=OneTurnRoute)


@router.get(COLLECTION + "/groups")
def list_groups(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    request: Request,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,10}$")] = None,
) -> GroupList:
    """Look-alikes among the newest 1,000 unsorted documents; `cursor` leads to older ones.

    Label a group in one step by sending its ids to `PATCH /documents`.
    """
    catalogue = front_end.caches.of(collection).catalogue
    found = suggest_groups(collection, catalogue, int(cursor) if cursor else None)
    audit(request, (member.document_id for group in found.groups for member in group.members))
    return found
