"""Taking documents in."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Request, Response, UploadFile
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.forms import source_of
from app.handlers import OneTurnRoute
from app.parameters import COLLECTION, Body, CurrentFrontEnd, CurrentKey, OpenCollection, audit
from app.waiting import wait_for_documents
from pagehound.documents.duplicates import UploadOptions
from pagehound.documents.intake import Receipt, Upload, accept
from pagehound.labels import normal_label
from pagehound.metadata import parse_object
from pagehound.queries.documents import look_up, present_again
from pagehound.queries.presenter import Presenter
from pagehound.queries.views import Document, UploadConflict, View
from pagehound.records import Kind, Split

router = APIRouter(tags=["Documents"], route_class=OneTurnRoute)

WAIT_SECONDS = 600


class Uploaded(View):
    documents: list[Document]


class Lookup(Body):
    sha256: list[Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")]] = Field([], max_length=10_000)
    """Finds documents that were sent without an `external_id`."""
    external_id: list[str] = Field([], max_length=10_000, examples=[["scan-042"]])


@router.post(
    COLLECTION + "/documents",
    status_code=202,
    response_description="Stored for good, and being processed.",
    responses={200: {"model": Uploaded, "description": "Processed, after `wait=true`."}},
)
async def upload_documents(
    collection: OpenCollection,
    front_end: CurrentFrontEnd,
    key: CurrentKey,
    request: Request,
    response: Response,
    file: Annotated[list[UploadFile], File(description="One or more PDFs or images.")],
    kind: Annotated[Kind, Form(description="`word` for images of single words.")] = "page",
    label: Annotated[str, Form(description="Makes the documents examples.")] = "",
    metadata: Annotated[str, Form(description="A JSON object.", examples=['{"box": 7}'])] = "",
    external_id: Annotated[str, Form(max_length=1000, description="Your id for it.")] = "",
    split: Annotated[Split, Form(description="How to cut a stack into documents.")] = "none",
    overwrite: Annotated[
        bool, Form(description="If it is stored with another label or metadata, replace them.")
    ] = False,
    keep_edits: Annotated[
        bool, Form(description="False lets it replace even what a person has changed.")
    ] = True,
    wait: Annotated[bool, Query(description="Answer when done, within ten minutes.")] = False,
) -> Uploaded:
    """Store files. One that is there already is returned with `duplicate`, and any `conflicts`.

    A lone file that cannot be opened is refused. Among several, it is listed as `failed`.
    """
    options = UploadOptions(
        actor=key.name,
        kind=kind,
        split=split,
        label=normal_label(label),
        metadata=parse_object(metadata, "`metadata`") if metadata else {},
        external_id=external_id or None,
        may_edit=key.access == "full",
        overwrite=overwrite,
        keep_edits=keep_edits,
    )

    def store() -> list[Receipt]:
        uploads = [Upload(sent.filename or "", source_of(sent)) for sent in file]
        return accept(collection, front_end.files, uploads, options)

    receipts = await run_in_threadpool(store)
    numbers = [receipt.document.number for receipt in receipts]
    if wait and await wait_for_documents(collection, numbers, WAIT_SECONDS):
        response.status_code = 200
    views = await run_in_threadpool(_present, collection, receipts, refresh=wait)
    audit(request, (view.id for view in views))
    if key.access == "upload":
        views = [_blind(view, sent.filename or "") for view, sent in zip(views, file, strict=True)]
    return Uploaded(documents=views)


def _present(
    collection: OpenCollection, receipts: Sequence[Receipt], *, refresh: bool
) -> list[Document]:
    records = [receipt.document for receipt in receipts]
    views = (
        present_again(collection, records) if refresh else Presenter(collection).documents(records)
    )
    for view, receipt in zip(views, receipts, strict=True):
        view.duplicate = receipt.duplicate
        view.conflicts = [UploadConflict(**one._asdict()) for one in receipt.disagreements]
        if receipt.refusal:
            view.status, view.error = "failed", receipt.refusal
    return views


def _blind(view: Document, filename: str) -> Document:
    """An upload-only key learns what became of its file, and nothing that is stored."""
    hidden = {**dict.fromkeys(("label", "prediction", "review")), "edited": False, "etag": '""'}
    emptied: dict[str, object] = {"metadata": {}, "parts": [], "copies": [], "replaces": []}
    return view.model_copy(update={"filename": filename, "conflicts": []} | hidden | emptied)


@router.post(COLLECTION + "/documents/lookup")
def look_up_documents(collection: OpenCollection, request: Request, lookup: Lookup) -> Uploaded:
    """Which of these are stored already, so that they need not be sent."""
    views = look_up(collection, lookup.sha256, lookup.external_id)
    audit(request, (view.id for view in views))
    return Uploaded(documents=views)
