"""The events that webhooks receive, for the API's description. Nothing here is served."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Response
from pydantic import Field

from pagehound.queries.deliveries import EXAMPLE_EVENT_ID
from pagehound.queries.views import Document, View


class _Data(View):
    route: str = Field(examples=["invoices"])
    collection: str = Field(examples=["mailroom"])


class DocumentData(_Data):
    document: Document
    replaces: list[str] = Field(examples=[[]])
    """The documents that held its pages before the cut was corrected."""


class LabelData(DocumentData):
    previous_label: str | None = Field(default_factory=lambda: None, examples=["reminder"])
    """What it was sorted as before. Left out if the label was given before it was processed."""


class WithdrawnDocument(View):
    id: str = Field(examples=["5f2c9a1be7d0-42"])


class WithdrawalData(_Data):
    document: WithdrawnDocument
    reason: Literal["deleted", "recut", "reclassified"]
    replaced_by: list[str] = Field(examples=[[]])
    """After a new cut, the documents that now hold its pages."""


class _Event(View):
    timestamp: datetime
    """When it happened. Every attempt to deliver it has the same."""


class ClassifiedEvent(_Event):
    type: Literal["document.classified"]
    data: DocumentData


class LabelledEvent(_Event):
    type: Literal["document.labelled"]
    data: LabelData


class FailedEvent(_Event):
    type: Literal["document.failed"]
    data: DocumentData


class WithdrawnEvent(_Event):
    type: Literal["document.withdrawn"]
    data: WithdrawalData


def _standard_webhooks_headers(
    webhook_id: Annotated[
        str,
        Header(
            description="The event's id. It stays the same on a retry, so use it to drop repeats.",
            examples=[EXAMPLE_EVENT_ID],
        ),
    ],
    webhook_timestamp: Annotated[
        str, Header(description="When this attempt was made, in Unix seconds.", pattern="^[0-9]+$")
    ],
    webhook_signature: Annotated[
        str,
        Header(
            description=(
                "`v1,` and the Base64 HMAC-SHA256 of `ID.TIMESTAMP.BODY`, as Standard Webhooks "
                "specifies. After a rotation there is one for each secret, with spaces between."
            ),
            pattern=r"^v1,\S+( v1,\S+)*$",
        ),
    ],
) -> None:
    """Its parameters are the headers of every event."""


_ANSWERS: dict[int | str, dict[str, Any]] = {
    "2XX": {"description": "The event counts as delivered."},
    410: {"description": "The route is disabled, and its events wait until it is enabled."},
    "default": {"description": "The event is sent again later. Redirects are not followed."},
}

webhooks = APIRouter(
    tags=["Events"],
    dependencies=[Depends(_standard_webhooks_headers)],
    responses=_ANSWERS,
    default_response_class=Response,
    generate_unique_id_function=lambda route: route.name,
)


@webhooks.post("document.classified")
def document_classified(event: ClassifiedEvent) -> None:
    """A document was processed. Its `prediction` has the label, or none if Pagehound is unsure."""


@webhooks.post("document.labelled")
def document_labelled(event: LabelledEvent) -> None:
    """A person gave, changed or removed a label. Routes that had the document hear of it too."""


@webhooks.post("document.failed")
def document_failed(event: FailedEvent) -> None:
    """A document could not be processed. Its `error` says why."""


@webhooks.post("document.withdrawn")
def document_withdrawn(event: WithdrawnEvent) -> None:
    """A document that this route had was deleted, or replaced by a new cut."""
