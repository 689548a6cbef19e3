"""Parameters that several routers take, and what they resolve to."""

from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Depends, File, Header, Path, Query, Request, UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from app.front_end import FrontEnd
from app.handlers import Deferred
from pagehound.conditions import Condition
from pagehound.errors import BadInput
from pagehound.labels import MAX_LABEL_LENGTH, normal_label
from pagehound.metadata import check_json
from pagehound.queries.documents import get_document
from pagehound.records import AccessKey, DocumentRecord
from pagehound.store.collection import Collection

COLLECTION = "/v1/collections/{name}"
DOCUMENT = COLLECTION + "/documents/{id}"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


class Body(BaseModel):
    """A JSON request. A misspelt field is an error, and is not silently ignored."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _check(cls, data: Any) -> Any:
        if isinstance(data, dict):
            check_json(data, "The body", max_bytes=2**22)
        return data


def left_out() -> Any:
    """The `default_factory` of a field that keeps its stored value unless it is sent.

    A default would show in the schema, and generated clients would send it.
    """
    return None


def _required_label(label: str) -> str:
    if normal := normal_label(label):
        return normal
    raise BadInput("A label may not be empty. Use null for none.")


Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Label = Annotated[
    str, Field(min_length=1, max_length=MAX_LABEL_LENGTH), AfterValidator(_required_label)
]
PathName = Annotated[
    str,
    Path(
        pattern=NAME_PATTERN,
        description="Up to 64 letters, digits, dots, dashes and underscores.",
        examples=["mailroom"],
    ),
]
Filter = Annotated[
    str | None,
    Query(
        description=(
            "A JSON object over `label`, `predicted_label`, `sorted_as` (either of those), "
            "`document_id`, `created_at`, `updated_at` and `metadata.KEY`: for each a value, a "
            "list of allowed values, or `gte` and `lte`."
        ),
        examples=['{"label": "invoice", "metadata.year": {"gte": 2024}}'],
    ),
]
DocumentId = Annotated[str, Path(alias="id", examples=["5f2c9a1be7d0-42"])]
Limit = Annotated[int, Query(ge=1, le=1000)]
OneFile = Annotated[UploadFile, File(description="A PDF or an image, recognised by its content.")]


async def _front_end(request: Request) -> FrontEnd:
    front_end: FrontEnd = request.state.front_end
    return front_end


async def _key(request: Request) -> AccessKey:
    key: AccessKey = request.state.key
    return key


CurrentFrontEnd = Annotated[FrontEnd, Depends(_front_end)]
CurrentKey = Annotated[AccessKey, Depends(_key)]


async def _collection(name: PathName, request: Request) -> Deferred[Collection]:
    return Deferred(lambda: Collection(request.state.front_end.store, name=name))


OpenCollection = Annotated[Collection, Depends(_collection)]


async def _document(
    document_id: DocumentId,
    collection: Annotated[Deferred[Collection], Depends(_collection)],
) -> Deferred[DocumentRecord]:
    return Deferred(lambda: get_document(collection.get(), document_id))


StoredDocument = Annotated[DocumentRecord, Depends(_document)]


async def _condition(
    if_match: Annotated[
        str | None, Header(description="An `etag`. If it is out of date, the answer is 412.")
    ] = None,
    if_none_match: Annotated[
        str | None, Header(description="`*` creates, and gives 412 if it exists already.")
    ] = None,
) -> Condition:
    return Condition(if_match, if_none_match)


Conditional = Annotated[Condition, Depends(_condition)]


def audit(request: Request, document_ids: Iterable[str]) -> None:
    """Name in the request's log line the documents that it showed or changed."""
    request.state.documents = list(dict.fromkeys(document_ids))
