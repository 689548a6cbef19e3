"""Documents and their counts as users see them, in answers and in events."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pagehound.records import Kind, Review, Split, Status


class View(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class PageHit(View):
    document_id: str = Field(examples=["5f2c9a1be7d0-17"])
    filename: str = Field(examples=["march/scan-017.pdf"])
    page: int = Field(examples=[1])
    distance: float = Field(examples=[0.012])
    """Smaller is more alike. Comparable within one answer."""
    label: str | None = Field(examples=["invoice"])
    metadata: dict[str, Any] = Field(examples=[{"cost_centre": "4100"}])


class Candidate(View):
    label: str = Field(examples=["invoice"])
    confidence: float = Field(examples=[0.98])


class Segment(View):
    first_page: int = Field(examples=[1])
    last_page: int = Field(examples=[2])
    label: str | None = Field(examples=["invoice"])
    confidence: float = Field(examples=[0.98])


class Classification(View):
    label: str | None = Field(examples=["invoice"])
    """Null when unsure, or unlike every example."""
    confidence: float = Field(examples=[0.98])
    """The probability that the first candidate is right."""
    candidates: list[Candidate]
    """Best first, also when `label` is null."""
    evidence: Literal["layout", "layout+text"]
    rotation: int = Field(examples=[0])
    """Degrees clockwise by which the first page with content lies turned from upright."""
    neighbours: list[PageHit]
    """The examples most like it. Empty in events."""
    suggested_metadata: dict[str, Any] = Field(examples=[{"cost_centre": "4100"}])
    """Those `suggest_fields` on which the nearest examples of its label agree."""
    segments: list[Segment]


class PageInfo(View):
    number: int = Field(examples=[1])
    width: int | None = Field(examples=[1654])
    """Null until the page has been decoded."""
    height: int | None = Field(examples=[2339])
    rotation: int = Field(examples=[0])
    """Degrees clockwise by which the content lies turned from upright."""
    blank: bool
    text_confidence: float | None = Field(examples=[0.97])
    """How much of its writing was read well. Null if it has not been read."""
    error: str | None = Field(examples=[None])


class Copy(View):
    filename: str = Field(examples=["box-12/scan-042.pdf"])
    label: str | None = Field(examples=[None])
    """The label that it was sent with, if the document has another."""
    metadata: dict[str, Any] = Field(examples=[{"box": 12}])
    """The values that it was sent with, where the document has others."""


class UploadConflict(View):
    field: str = Field(examples=["metadata.box"])
    """`label`, or `metadata.` and a key."""
    stored: Any = Field(examples=[7])
    sent: Any = Field(examples=[12])


class Document(View):
    id: str = Field(examples=["5f2c9a1be7d0-42"])
    external_id: str | None = Field(examples=[None])
    filename: str = Field(examples=["inbox/scan-042.pdf"])
    sha256: str = Field(
        examples=["9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"]
    )
    """Of the uploaded file; for a part, of its stack's."""
    created_at: datetime
    updated_at: datetime
    etag: str = Field(examples=['"3f1d0c5b7a9e2d4c6b8a"'])
    """Changes with the document. Send it in `If-Match` to change only what you have seen."""
    kind: Kind
    split: Split
    status: Status
    progress: float = Field(examples=[1.0])
    """The share of its pages that is done, from 0 to 1."""
    error: str | None = Field(examples=[None])
    duplicate: bool
    """In the answer to an upload: this document was there already."""
    conflicts: list[UploadConflict] = Field(examples=[[]])
    """In the answer to an upload: values that were sent and not taken. `copies` keeps them."""
    copies: list[Copy] = Field(examples=[[]])
    """Later uploads of the same bytes under another name, or with other values: the last 100."""
    label: str | None = Field(examples=[None])
    """Given by a person."""
    example: bool
    """Whether it teaches the classifier once it has a label."""
    edited: bool
    """A person has changed its label, its metadata or its cut."""
    prediction: Classification | None
    """For a document without a label, in a collection that had examples."""
    review: Review | None = Field(examples=[None])
    """Why a person must look."""
    metadata: dict[str, Any] = Field(examples=[{"mailbox": "accounts"}])
    parent_id: str | None = Field(examples=[None])
    first_page: int = Field(examples=[1])
    """Where it lies in the uploaded file, which matters for a part of a stack."""
    last_page: int = Field(examples=[1])
    replaces: list[str] = Field(examples=[[]])
    """The documents that held its pages before the cut was corrected."""
    parts: list["Document"] = Field(examples=[[]])
    pages: list[PageInfo]


class Counts(View):
    documents: int
    """A stack's parts count, and the stack itself does not, as in the list."""
    pages: int
    words: int
    pending: int
    """Documents that are neither ready nor failed, or that new settings have yet to reach."""
    failed: int
    review: int
    hardly_read: int
    """Pages of which little could be read, such as handwriting. Searches may miss them."""
