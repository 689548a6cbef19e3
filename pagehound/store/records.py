"""What is stored about collections, documents and deliveries, as MessagePack.

This is a released format: fields are only ever added, at the end and with a default.
"""

from http import HTTPStatus
from typing import Literal

from msgspec import Struct

from pagehound.metadata import Metadata
from pagehound.routing.rules import Route

Kind = Literal["page", "word"]
Split = Literal["none", "page", "auto"]
Status = Literal["queued", "processing", "ready", "failed"]
Review = Literal["unsure", "unlike_examples", "blank", "unreadable_page", "no_route"]
EventType = Literal["document.classified", "document.labelled", "document.failed"]
DeliveryStatus = Literal["pending", "delivered", "failed"]

FAILURE = ""
"""In place of a label, which is never empty."""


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
    reconsidering: str | None = None
    """A token, while documents without a class are being classified again."""
    restores: tuple[tuple[int, str], ...] = ()
    """For each restore, the last document number in the backup, and a suffix for later ids. The
    numbers after it may have been given out before, to documents and events that are lost."""

    @property
    def page_settings(self) -> tuple[object, ...]:
        """The settings whose change must be carried to stored documents."""
        return self.read_text, self.lexicon_version, self.min_confidence, self.reconsidering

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

    @property
    def confidence(self) -> float:
        return self.candidates[0][1] if self.candidates else 0.0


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
    told: dict[str, str | None] = {}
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
    edited: bool | None = None
    """Its label or metadata was changed otherwise than by an upload. None: ask `is_edited`."""

    @property
    def is_edited(self) -> bool:
        return self.labelled_at > self.created_at if self.edited is None else self.edited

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
        return self.indexed and self.is_lesson

    @property
    def is_lesson(self) -> bool:
        """It is an example, or will be once it is indexed."""
        return self.label is not None and self.example and self.kind == "page" and not self.parts

    @property
    def sorted_as(self) -> str | None:
        """The label that a person gave, else the predicted one."""
        return self.label or (self.prediction.label if self.prediction else None)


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
