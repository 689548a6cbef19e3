"""What is stored about collections, documents and deliveries, as MessagePack.

This is a released format: fields are only ever added, at the end and with a default.
"""

from http import HTTPStatus
from typing import Any, Literal

from msgspec import Struct

from pagehound.metadata import Metadata
from pagehound.routing.rules import Route

Kind = Literal["page", "word"]
Split = Literal["none", "page", "auto"]
Status = Literal["queued", "processing", "ready", "failed"]
Review = Literal["unsure", "unlike_examples", "blank", "unreadable_page", "no_route", "failed"]
EventType = Literal[
    "document.classified", "document.labelled", "document.failed", "document.withdrawn"
]
DeliveryStatus = Literal["pending", "delivered", "failed", "cancelled"]
ChangeType = Literal["created", "updated", "deleted"]
Access = Literal["full", "read", "upload"]

FAILURE = ""
"""In place of a label, which is never empty."""


class AccessKey(Struct, frozen=True):
    name: str
    access: Access
    collections: tuple[str, ...] | None = None
    """None for all of them."""

    def reaches(self, collection: str) -> bool:
        return self.collections is None or collection in self.collections


class Renaming(Struct, frozen=True, array_like=True):
    old: str
    new: str
    actor: str | None


class CollectionRecord(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    created_at: int
    descriptor_version: int | str
    recogniser_version: int | str
    read_text: bool = True
    lexicon: str | None = None
    lexicon_version: int = 0
    min_confidence: float = 0.9
    bits: int = 256
    suggest_fields: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    """In the order in which they are tried."""
    embedding: str | None = None
    """Names the embedding whose codes answer queries; None while floats do."""
    next_embedding: str | None = None
    """Names the embedding that a refit is encoding with. New pages get codes of both."""
    embedding_bits: int = 0
    fitted_pages: int = 0
    retrying: bool = False
    """Failed documents, and those without a class or route, are being processed again."""
    restores: tuple[tuple[int, str], ...] = ()
    """For each restore, the last document number in the backup, and a suffix for later ids. The
    numbers after it may have been given out before, to documents and events that are lost."""
    reprocessing: str | None = None
    """A token, while a change is being carried to the stored documents. Each change has its own."""
    examples_unread: bool = False
    """Reading was turned on, and has not reached every example yet."""
    dissolved: tuple[str, ...] = ()
    """Labels whose last example was relabelled. Their documents are being classified again."""
    renaming: Renaming | None = None
    """A label's renaming that has not reached every document yet."""

    @property
    def classifies_by_text(self) -> bool:
        return self.read_text and not self.examples_unread

    def current_name(self, label: str) -> str:
        return self.renaming.new if self.renaming and label == self.renaming.old else label

    def id_suffix(self, number: float) -> str:
        """That of the last restore before the document `number` came."""
        return next((suffix for last, suffix in reversed(self.restores) if number > last), "")

    def route(self, name: str) -> Route | None:
        return next((route for route in self.routes if route.name == name), None)


class Prediction(Struct, frozen=True, array_like=True):
    label: str | None
    candidates: tuple[tuple[str, float], ...]
    stranger: bool
    used_text: bool
    nearest: tuple[tuple[int, int, float], ...]
    """Document, row and distance of examples. What they say is looked up when it is shown, so
    deleting one leaves no copy of it here."""
    text_allowed: bool = False
    """If false, it was made from layout alone, and is out of date once text may be used."""

    @property
    def confidence(self) -> float:
        return self.candidates[0][1] if self.candidates else 0.0


class Copy(Struct, frozen=True, array_like=True):
    """A later upload of the same bytes, with whatever it said that differs from the document."""

    filename: str
    label: str | None
    metadata: Metadata


class HistoryEntry(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Every document has a few, so they are small. `documents/history.py` explains the numbers."""

    seconds: int
    """Since the document was created."""
    action: int
    actor: str | None = None
    changes: dict[int, tuple[Any, Any]] = {}
    """For each field that changed, its value before and after."""


class DocumentRecord(Struct, frozen=True, array_like=True, omit_defaults=True):
    number: int
    filename: str
    sha256: bytes
    created_at: int
    first_row: int
    page_count: int
    status: Status
    indexed: bool = False
    """Its pages are in the indexes, and stay there while it is processed anew."""
    routable: bool = True
    """False for an example that came with its label, which fires nothing."""
    prediction: Prediction | None = None
    review: Review | None = None
    label: str | None = None
    labelled_at: int = 0
    events: int = 0
    routed_to: dict[str, str | None] = {}
    """For each route that it was sent down, the label that it had then, or `FAILURE`."""
    metadata: Metadata = {}
    external_id: str | None = None
    example: bool = True
    kind: Kind = "page"
    split: Split = "none"
    error: str | None = None
    parent: int | None = None
    offset: int = 0
    """For a part, how many pages of the original come before it."""
    parts: tuple[int, ...] = ()
    incomplete: bool = False
    """A stack that has lost a part to deletion."""
    edited: bool = False
    """A person has changed its label, its metadata or its cut."""
    history: tuple[HistoryEntry, ...] = ()
    """The latest entries. Earlier ones are in `history_chunks` values of their own."""
    history_chunks: int = 0
    updated_after: int = 0
    """Seconds from its creation to its last change."""
    dismissed: bool = False
    """A person has taken it out of review, and nothing automatic puts it back."""
    background: bool = False
    """It is pending because of a change of settings, and not because of an upload."""
    removed_keys: tuple[str, ...] = ()
    """Keys of the metadata that a person has removed, which no upload adds again."""
    copies: tuple[Copy, ...] = ()
    replaces: tuple[int, ...] = ()
    """The documents that held its pages before a person corrected the cut."""
    text_matches: tuple[bytes, tuple[int, ...]] | None = None
    """A digest of the routes' text conditions, and the places of those that it meets."""

    @property
    def updated_at(self) -> int:
        return self.created_at + self.updated_after

    @property
    def rows(self) -> range:
        return range(self.first_row, self.first_row + self.page_count)

    @property
    def pages(self) -> range:
        """Where it lies in the original, counted from 0."""
        return range(self.offset, self.offset + self.page_count)

    @property
    def original(self) -> int:
        """The document whose upload holds the bytes."""
        return self.parent or self.number

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "processing")

    @property
    def teaches(self) -> bool:
        return self.indexed and self.is_example

    @property
    def is_example(self) -> bool:
        """It is an example, or will be once it is indexed."""
        return self.label is not None and self.example and self.kind == "page" and not self.parts

    @property
    def predicted_label(self) -> str | None:
        return self.prediction.label if self.prediction else None

    @property
    def sorted_as(self) -> str | None:
        """The label that a person gave, else the predicted one."""
        return self.label or self.predicted_label


class Attempt(Struct, frozen=True, array_like=True):
    at: float
    seconds: float
    status_code: int | None
    error: str | None


class Delivery(Struct, frozen=True, omit_defaults=True):
    id: str
    type: EventType
    route: str
    document: int
    created_at: float
    body: bytes
    """Empty once the document has been withdrawn."""
    status: DeliveryStatus
    stream: str | None = None
    next_try: float | None = None
    started_at: float = 0
    """When the present series of tries began: at creation, or at the last replay."""
    attempts: tuple[Attempt, ...] = ()

    @property
    def attempts_in_series(self) -> int:
        """Those that count towards giving up. The series begins anew after a replay or a 410."""
        count = 0
        for attempt in reversed(self.attempts):
            if attempt.at < self.started_at or attempt.status_code == HTTPStatus.GONE:
                break
            count += 1
        return count
