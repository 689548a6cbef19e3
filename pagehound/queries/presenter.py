"""From records to views, with few round trips however many there are."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import cast

from msgspec.structs import asdict, replace

from pagehound.conditions import etag_of
from pagehound.metadata import Metadata
from pagehound.queries.views import (
    Candidate,
    Classification,
    Copy,
    Counts,
    Document,
    PageHit,
    PageInfo,
    Segment,
)
from pagehound.records import DocumentRecord, Prediction
from pagehound.store.collection import Collection, Counter
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages, PageState

Records = Mapping[int, DocumentRecord]


def document_etag(document: DocumentRecord, parts: Records) -> str:
    """A stack's covers its parts. It does not depend on where the history is kept."""
    family = (document, *(parts[number] for number in document.parts if number in parts))
    return etag_of(*(replace(one, history=(), history_chunks=0) for one in family))


class Presenter:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._documents = Documents(collection)
        self._pages = Pages(collection)

    def documents(self, records: Sequence[DocumentRecord]) -> list[Document]:
        parts = self._documents.find(number for record in records for number in record.parts)
        examples = self.examples(record.prediction for record in (*records, *parts.values()))
        views = []
        all_states = self._pages.get_many([record.rows for record in records])
        for record, states in zip(records, all_states, strict=True):
            view = self.document(record, states, examples)
            for part in (parts[number] for number in record.parts if number in parts):
                own = states[part.offset : part.offset + part.page_count]
                view.parts.append(self.document(part, own, examples))
            if record.parts:
                view.etag = document_etag(record, parts)
                if any(part.status in ("queued", "processing") for part in view.parts):
                    view.status, view.progress = "processing", self._progress(states)
            views.append(view)
        return views

    def examples(self, predictions: Iterable[Prediction | None]) -> Records:
        return self._documents.find(n for p in predictions if p for n, _, _ in p.nearest)

    def document(
        self, record: DocumentRecord, states: Sequence[PageState], examples: Records
    ) -> Document:
        rows = record.rows
        errors = self._pages.errors([rows[at] for at, state in enumerate(states) if state.failed])
        rotation = next((state.rotation for state in states if state.has_content), 0)
        prediction = record.prediction
        return Document(
            id=self._documents.id(record.number),
            external_id=record.external_id,
            filename=record.filename,
            sha256=record.sha256.hex(),
            created_at=datetime.fromtimestamp(record.created_at, UTC),
            updated_at=datetime.fromtimestamp(record.updated_at, UTC),
            etag=document_etag(record, {}),
            kind=record.kind,
            split=record.split,
            status=record.status,
            progress=self._progress(states) if record.pending else 1,
            error=record.error,
            duplicate=False,
            conflicts=[],
            copies=[Copy(**asdict(copy)) for copy in record.copies],
            label=record.label,
            example=record.example,
            edited=record.edited,
            prediction=(
                self.classification(prediction, examples, len(rows), rotation)
                if prediction
                else None
            ),
            review=record.review,
            metadata=record.metadata,
            parent_id=self._documents.id(record.parent) if record.parent else None,
            first_page=record.offset + 1,
            last_page=record.offset + len(rows),
            replaces=list(map(self._documents.id, record.replaces)),
            parts=[],
            pages=[
                _page(at + 1, state, errors.get(rows[at]))
                for at, state in enumerate(states)
                if not state.erased
            ],
        )

    def classification(
        self, prediction: Prediction, examples: Records, page_count: int, rotation: int
    ) -> Classification:
        neighbours = self.page_hits(prediction.nearest, examples)
        label, confidence = prediction.label, prediction.confidence
        return Classification(
            label=label,
            confidence=confidence,
            candidates=[Candidate(label=name, confidence=p) for name, p in prediction.candidates],
            evidence="layout+text" if prediction.used_text else "layout",
            rotation=rotation,
            neighbours=neighbours,
            suggested_metadata=self._suggest([n for n in neighbours if label and n.label == label]),
            segments=[
                Segment(first_page=1, last_page=page_count, label=label, confidence=confidence)
            ],
        )

    def page_hits(self, found: Iterable[tuple[int, int, float]], records: Records) -> list[PageHit]:
        """`found` holds document, row and distance. Pages that have gone since are left out."""
        return [
            PageHit(
                document_id=self._documents.id(number),
                filename=record.filename,
                page=row - record.first_row + 1,
                distance=distance,
                label=record.label,
                metadata=record.metadata,
            )
            for number, row, distance in found
            if (record := records.get(number))
        ]

    def _suggest(self, neighbours: Sequence[PageHit]) -> Metadata:
        first, *others = [neighbour.metadata for neighbour in neighbours] or [{}]
        return {
            field: first[field]
            for field in self._collection.record.suggest_fields
            if field in first and all(other.get(field) == first[field] for other in others)
        }

    def _progress(self, states: Sequence[PageState]) -> float:
        reading = self._collection.record.read_text
        done = sum(not (state.undescribed or (reading and state.unread)) for state in states)
        return done / max(len(states), 1)


def counts_of(collection: Collection) -> Counts:
    names = cast("list[Counter]", list(Counts.model_fields))
    *values, to_reprocess = collection.counters(*names, "to_reprocess")
    counts = Counts(**dict(zip(names, values, strict=True)))
    counts.pending = min(counts.pending + max(to_reprocess, 0), counts.documents)
    return counts


def _page(number: int, state: PageState, error: str | None) -> PageInfo:
    return PageInfo(
        number=number,
        width=state.width or None,
        height=state.height or None,
        rotation=state.rotation,
        blank=state.blank,
        text_confidence=state.confidence / 100 if state.read else None,
        error=error,
    )
