"""Listing, changing and deleting stored documents."""

import json
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.handlers import OneTurnRoute
from app.parameters import (
    COLLECTION,
    DOCUMENT,
    Body,
    Conditional,
    CurrentFrontEnd,
    CurrentKey,
    DocumentId,
    Filter,
    Label,
    Limit,
    OpenCollection,
    StoredDocument,
    audit,
    left_out,
)
from app.problems import PRECONDITION_FAILED
from app.responses import CONDITIONAL_WRITE, WITH_ETAG
from app.waiting import wait_for_documents
from pagehound.administration.collections import retry_collection
from pagehound.conditions import Condition
from pagehound.documents import deletion, editing, stacks
from pagehound.errors import BadInput
from pagehound.imaging.limits import MAX_PAGES
from pagehound.queries import documents
from pagehound.queries.documents import Criteria, DocumentList
from pagehound.queries.presenter import Presenter
from pagehound.queries.views import Document, View
from pagehound.records import Status

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)

_RECUT_SECONDS = 30
_MAX_IDS = 1000

PageNumber = Annotated[int, Field(ge=1, le=MAX_PAGES)]


class DocumentChanges(Body):
    """Fields that are left out keep their value. On a stack they apply to every part."""

    label: Label | None = Field(default_factory=left_out, examples=["invoice"])
    """Makes the document an example, ends its review, and routes it if that changes its class."""
    metadata: dict[str, Any] = Field(default_factory=left_out, examples=[{"paid": True}])
    """Merged key by key. Null removes a key."""
    example: bool = Field(default_factory=left_out)
    """False keeps it from teaching."""
    review: None = Field(default_factory=left_out)
    """Send null to end its review for good, without labelling it."""

    def edit(self) -> editing.Edit:
        fields = set(DocumentChanges.model_fields)
        return cast("editing.Edit", self.model_dump(exclude_unset=True, include=fields))


class BulkChanges(DocumentChanges):
    ids: list[str] = Field(min_length=1, max_length=_MAX_IDS, examples=[["5f2c9a1be7d0-42"]])
    if_match: dict[str, str] = Field(default_factory=dict, examples=[{}])
    """An `etag` for some or all of the ids. If one is out of date, the answer is 412."""


class BulkDeletion(Body):
    """With both fields, those of the `ids` that pass the `filter`."""

    ids: list[str] | None = Field(
        default_factory=left_out, max_length=_MAX_IDS, examples=[["5f2c9a1be7d0-42"]]
    )
    filter: dict[str, Any] | None = Field(default_factory=left_out, examples=[None])


class Deleted(View):
    deleted: int = Field(examples=[1])
    """Documents that were gone already do not count."""


class PageRange(Body):
    first_page: PageNumber = Field(examples=[1])
    last_page: PageNumber = Field(examples=[2])


class Parts(Body):
    parts: list[PageRange] = Field(min_length=1, max_length=MAX_PAGES)
    """In order, and together holding every page once."""


def _tagged(views: list[Document], response: Response) -> Document:
    response.headers["etag"] = views[0].etag
    return views[0]


@router.get(COLLECTION + "/documents")
def list_documents(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    request: Request,
    status: Status | None = None,
    label: Annotated[str | None, Query(description="Given by a person.")] = None,
    sorted_as: Annotated[str | None, Query(description="A label, given or predicted.")] = None,
    review: Annotated[bool | None, Query(description="Whether it waits for a person.")] = None,
    stack: Annotated[bool | None, Query(description="True lists the stacks instead.")] = None,
    hardly_read: Annotated[
        bool, Query(description="Only those with a page of which little could be read.")
    ] = False,
    filter: Filter = None,
    id: Annotated[list[str] | None, Query(description="Only these.", max_length=_MAX_IDS)] = None,
    order: Literal["newest", "oldest"] = "newest",
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,10}$")] = None,
) -> DocumentList:
    """Documents that meet every condition given.

    A stack's parts are listed. The stack itself is listed only by its `id`, or with `stack=true`.
    """
    criteria = Criteria(filter, id, status, label, sorted_as, review, stack, hardly_read)
    cache = front_end.caches.of(collection)
    found = documents.list_documents(
        collection, cache, criteria, order=order, limit=limit, cursor=cursor
    )
    audit(request, (view.id for view in found.documents))
    return found


@router.patch(COLLECTION + "/documents", responses=PRECONDITION_FAILED)
def change_documents(
    collection: OpenCollection, key: CurrentKey, request: Request, changes: BulkChanges
) -> DocumentList:
    """Change several documents alike, all or none."""
    if strays := changes.if_match.keys() - set(changes.ids):
        raise BadInput(f"`if_match` names {min(strays)[:100]}, which is not among the `ids`.")
    conditions = {one: Condition(changes.if_match.get(one)) for one in changes.ids}
    records = editing.edit_documents(collection, conditions, changes.edit(), key.name)
    audit(request, changes.ids)
    views = Presenter(collection).documents(records)
    return DocumentList(documents=views, total=len(views), next_cursor=None)


@router.delete(COLLECTION + "/documents")
def delete_documents(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    key: CurrentKey,
    request: Request,
    ids: Annotated[list[str] | None, Query(max_length=_MAX_IDS)] = None,
    filter: Filter = None,
    chosen: BulkDeletion | None = None,
) -> Deleted:
    """Erase documents by `ids` or `filter`, given in the address or in a JSON body.

    Without either it refuses. If it is interrupted, send it again.
    """
    ids = ids and [one for listed in ids for one in listed.split(",")]
    if chosen and chosen.model_fields_set:
        if ids or filter:
            raise BadInput("Send `ids` and `filter` in the address or in the body, not in both.")
        ids, filter = chosen.ids, json.dumps(chosen.filter or {})
    numbers = documents.to_delete(collection, front_end.caches.of(collection), ids, filter)
    audit(request, ids or ())
    return Deleted(deleted=deletion.delete_documents(collection, numbers, key.name))


@router.post(COLLECTION + "/documents/retry", status_code=202, response_class=Response)
def retry_unsorted_documents(collection: OpenCollection) -> None:
    """Process again every document that failed, has a failed page, or has no class or route.

    For after an upgrade, teaching, or adding routes. `counts.pending` shows the progress.
    """
    retry_collection(collection)


@router.get(DOCUMENT, responses=WITH_ETAG)
def get_document(
    collection: OpenCollection, document: StoredDocument, response: Response
) -> Document:
    """One document, with its progress, pages and prediction."""
    return _tagged(Presenter(collection).documents([document]), response)


@router.patch(DOCUMENT, responses=CONDITIONAL_WRITE)
def change_document(
    collection: OpenCollection,
    document_id: DocumentId,
    key: CurrentKey,
    condition: Conditional,
    response: Response,
    changes: DocumentChanges,
) -> Document:
    """Label it, correct it, or change its metadata. A label counts at once."""
    records = editing.edit_documents(collection, {document_id: condition}, changes.edit(), key.name)
    return _tagged(Presenter(collection).documents(records), response)


@router.delete(DOCUMENT, responses=PRECONDITION_FAILED)
def delete_document(
    collection: OpenCollection, document: StoredDocument, key: CurrentKey, condition: Conditional
) -> Document:
    """Erase it: its file, pages, words, metadata and events. A stack takes its parts with it.

    The answer shows it for the last time.
    """
    (view,) = Presenter(collection).documents([document])
    deletion.delete_document(collection, document.number, condition, key.name)
    return view


@router.post(DOCUMENT + "/retry", responses=WITH_ETAG)
def retry_document(
    collection: OpenCollection, document: StoredDocument, key: CurrentKey, response: Response
) -> Document:
    """Decode again the pages that failed, and classify it by the examples that there are now."""
    retried = editing.retry_document(collection, document.number, key.name)
    return _tagged(Presenter(collection).documents([retried]), response)


@router.put(DOCUMENT + "/parts", responses=CONDITIONAL_WRITE)
async def put_parts(
    collection: OpenCollection,
    document: StoredDocument,
    key: CurrentKey,
    condition: Conditional,
    response: Response,
    parts: Parts,
) -> Document:
    """Correct a split, or cut a document that was not split. Unchanged parts keep their ids.

    One range over all pages makes the file a single document again.
    """
    cuts = [range(part.first_page - 1, part.last_page) for part in parts.parts]
    await run_in_threadpool(stacks.recut, collection, document.number, cuts, condition, key.name)
    await wait_for_documents(collection, [document.number], _RECUT_SECONDS)
    views = await run_in_threadpool(documents.present_again, collection, [document])
    return _tagged(views, response)
