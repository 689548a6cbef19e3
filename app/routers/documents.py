"""Listing, changing and deleting stored documents."""

from typing import Annotated, Any, Literal, cast

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.handlers import OneTurnRoute
from app.parameters import (
    COLLECTION,
    DOCUMENT,
    Body,
    Filter,
    Front,
    Label,
    Limit,
    Named,
    Stored,
    audit,
)
from app.waiting import wait_for_documents
from pagehound.imaging.limits import MAX_PAGES
from pagehound.service import collections, editing, erasure, stacks
from pagehound.service.filters import Choice, parse_filter
from pagehound.service.presenting import Presenter
from pagehound.service.views import Document, View
from pagehound.store.documents import Documents, Flag
from pagehound.store.records import Status

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)

_RECUT_SECONDS = 30

PageNumber = Annotated[int, Field(ge=1, le=MAX_PAGES)]


class DocumentList(View):
    documents: list[Document]
    total: int = Field(examples=[1])
    """How many match, on all pages of the list."""
    next_cursor: str | None = Field(examples=[None])


class Changes(Body):
    """Fields that are left out keep their value. On a stack they apply to every part."""

    label: Label | None = Field(None, examples=["invoice"])
    """Makes the document an example, ends its review, and routes it if that changes its class."""
    metadata: dict[str, Any] = Field({}, examples=[{"paid": True}])
    """Merged key by key. Null removes a key."""
    example: bool = True
    """False keeps it from teaching."""
    review: None = None
    """Send null to end its review without labelling it."""

    def edit(self) -> editing.Edit:
        return cast("editing.Edit", self.model_dump(exclude_unset=True, exclude={"ids"}))


class BulkChanges(Changes):
    ids: list[str] = Field(min_length=1, max_length=1000, examples=[["5f2c9a1be7d0-42"]])


class PageRange(Body):
    first_page: PageNumber = Field(examples=[1])
    last_page: PageNumber = Field(examples=[2])


class Parts(Body):
    parts: list[PageRange] = Field(min_length=1, max_length=MAX_PAGES)
    """In order, and together holding every page once."""


@router.get(COLLECTION + "/documents")
def list_documents(
    collection: Named,
    front: Front,
    request: Request,
    status: Status | None = None,
    label: Annotated[str | None, Query(description="Given by a person.")] = None,
    sorted_as: Annotated[str | None, Query(description="A label, given or predicted.")] = None,
    review: Annotated[bool | None, Query(description="Whether it waits for a person.")] = None,
    stack: Annotated[bool | None, Query(description="Whether it has parts.")] = None,
    hardly_read: Annotated[
        bool, Query(description="Only those with a page of which little could be read.")
    ] = False,
    filter: Filter = None,
    id: Annotated[list[str] | None, Query(description="Only these.", max_length=1000)] = None,
    order: Literal["newest", "oldest"] = "newest",
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,10}$")] = None,
) -> DocumentList:
    """Documents that meet every condition given. A stack's parts are listed too."""
    documents, catalogue = Documents(collection), front.caches.of(collection).catalogue
    choice = Choice(collection, catalogue.refresh(collection), parse_filter(filter))
    if label is not None:
        choice.keep_labelled("label", label)
    if sorted_as is not None:
        choice.keep_labelled("sorted_as", sorted_as)
    if status:
        choice.keep_flagged(Flag.of_status(status))
    if review is not None:
        choice.keep_flagged(Flag.REVIEW, wanted=review)
    if stack is not None:
        choice.keep_flagged(Flag.STACK, wanted=stack)
    if hardly_read:
        choice.keep_hardly_read()
    if id is not None:
        choice.keep_numbers(map(documents.number, id))
    numbers = np.flatnonzero(choice.mask)
    total = len(numbers)
    if order == "newest":
        numbers = numbers[: np.searchsorted(numbers, int(cursor)) if cursor else None][::-1]
    else:
        numbers = numbers[np.searchsorted(numbers, int(cursor or 0), "right") :]
    views = Presenter(collection).documents([*documents.find(numbers[:limit].tolist()).values()])
    audit(request, (view.id for view in views))
    next_cursor = str(numbers[limit - 1]) if len(numbers) > limit else None
    return DocumentList(documents=views, total=total, next_cursor=next_cursor)


@router.patch(COLLECTION + "/documents")
def change_documents(collection: Named, request: Request, changes: BulkChanges) -> DocumentList:
    """Change several documents alike, all or none."""
    numbers = list(dict.fromkeys(map(Documents(collection).number, changes.ids)))
    records = editing.edit_documents(collection, numbers, changes.edit())
    audit(request, changes.ids)
    views = Presenter(collection).documents(records)
    return DocumentList(documents=views, total=len(views), next_cursor=None)


@router.post(COLLECTION + "/documents/retry", status_code=202, response_class=Response)
def retry_unsorted_documents(collection: Named) -> None:
    """Process again every document that failed, has a failed page, or has no class or route.

    For after an upgrade, teaching, or adding routes. `counts.pending` shows the progress.
    """
    collections.reconsider(collection)


@router.get(DOCUMENT)
def get_document(collection: Named, document: Stored) -> Document:
    """One document, with its progress, pages and prediction."""
    return Presenter(collection).documents([document])[0]


@router.patch(DOCUMENT)
def change_document(collection: Named, document: Stored, changes: Changes) -> Document:
    """Label it, correct it, or change its metadata. A label counts at once."""
    records = editing.edit_documents(collection, [document.number], changes.edit())
    return Presenter(collection).documents(records)[0]


@router.delete(DOCUMENT)
def delete_document(collection: Named, document: Stored) -> Document:
    """Erase it: its file, pages, words, metadata and events. A stack takes its parts with it.

    The answer shows it for the last time.
    """
    view = get_document(collection, document)
    erasure.delete_document(collection, document.number)
    return view


@router.post(DOCUMENT + "/retry")
def retry_document(collection: Named, document: Stored) -> Document:
    """Decode again the pages that failed, and classify it by the examples that there are now."""
    return Presenter(collection).documents([editing.retry_document(collection, document.number)])[0]


@router.put(DOCUMENT + "/parts")
async def put_parts(collection: Named, document: Stored, parts: Parts) -> Document:
    """Correct a split, or cut a document that was not split. Unchanged parts keep their ids."""
    cuts = [range(part.first_page - 1, part.last_page) for part in parts.parts]
    await run_in_threadpool(stacks.recut, collection, document.number, cuts)
    await wait_for_documents(collection, [document.number], _RECUT_SECONDS)
    stack = await run_in_threadpool(Documents(collection).get, document.number)
    return await run_in_threadpool(get_document, collection, stack)
