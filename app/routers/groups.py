"""Groups of look-alike documents, for labelling a pile."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, Front, Named, audit
from pagehound.service.grouping import suggest_groups
from pagehound.service.views import View
from pagehound.store.documents import Documents

router = APIRouter(tags=["Asking"], route_class=OneTurnRoute)


class GroupMember(View):
    document_id: str = Field(examples=["5f2c9a1be7d0-17"])
    filename: str = Field(examples=["march/scan-017.pdf"])
    page: int = Field(examples=[1])
    """The page that was compared: its first with content."""


class Group(View):
    members: list[GroupMember]
    """The most typical first, so that an odd one out is at the end."""


class GroupList(View):
    groups: list[Group]
    """Largest first."""
    examined: int = Field(examples=[1000])
    """Documents that were compared for this answer."""
    unsorted: int = Field(examples=[5200])
    """Ready documents in the collection with no label, given or predicted."""
    next_cursor: str | None = Field(examples=[None])


@router.get(COLLECTION + "/groups")
def list_groups(
    collection: Named,
    front: Front,
    request: Request,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,10}$")] = None,
) -> GroupList:
    """Look-alikes among the newest 1,000 unsorted documents; `cursor` leads to older ones.

    Label a group in one step by sending its ids to `PATCH /documents`.
    """
    catalogue, documents = front.caches.of(collection).catalogue, Documents(collection)
    found = suggest_groups(collection, catalogue, int(cursor) if cursor else None)
    groups = [
        Group(
            members=[
                GroupMember(
                    document_id=documents.id(record.number),
                    filename=record.filename,
                    page=row - record.first_row + 1,
                )
                for record, row in members
            ]
        )
        for members in found.groups
    ]
    audit(request, (member.document_id for group in groups for member in group.members))
    return GroupList(
        groups=groups,
        examined=found.examined,
        unsorted=found.unsorted,
        next_cursor=None if found.before is None else str(found.before),
    )
