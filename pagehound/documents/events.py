"""Telling routes what became of a document, in the transaction that makes it so."""

import time
from collections.abc import Collection as Container
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from pagehound.documents.deliveries import stage_dispatch
from pagehound.documents.text_matches import TextMatches
from pagehound.queries.presenter import Presenter
from pagehound.records import FAILURE, Delivery, DocumentRecord, EventType
from pagehound.routing.rules import Facts, routes_taking
from pagehound.store.collection import Collection
from pagehound.store.deliveries import Deliveries
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages, PageState
from pagehound.store.transaction import Transaction


class Announcer:
    """Each method returns the document as it must be stored."""

    def __init__(
        self, transaction: Transaction, collection: Collection, matches: TextMatches
    ) -> None:
        self._transaction, self._collection, self._matches = transaction, collection, matches
        self._deliveries, self._id = Deliveries(collection), Documents(collection).id

    def outcome(self, document: DocumentRecord, pages: Sequence[PageState]) -> DocumentRecord:
        """Tell the routes that take a processed document what it is, unless they know."""
        if not (document.routable and self._collection.record.routes):
            return document
        news, known = _news(document), document.routed_to
        if news is None and any(known.values()):
            return document  # Already routed with a label, which only a person can take back.
        event: EventType = "document.labelled" if document.label else "document.classified"
        if news == FAILURE:
            event = "document.failed"
        takers = self._takers(document)
        document = self._matches.kept_with(document)
        if not (takers or document.review or document.dismissed):
            document = replace(document, review="no_route")
        former = {name for name, label in known.items() if label and label != news} - {*takers}
        if former and news != FAILURE:
            document = self._withdraw(document, former, "reclassified")
        recipients = {name for name in takers if name not in known or known[name] != news}
        return self._announce(document, pages, event, recipients, {})

    def correction(self, document: DocumentRecord, previous_label: str | None) -> DocumentRecord:
        """A person gave or removed a label. The routes that had the document hear of it too."""
        if not (document.routable and self._collection.record.routes):
            return document
        recipients = {name for name, known in document.routed_to.items() if known != FAILURE}
        if document.label:
            recipients.update(takers := self._takers(document))
            if not takers:
                document = replace(document, review="no_route", dismissed=False)
        pages, extra = (
            Pages(self._collection).get(document.rows),
            {"previous_label": previous_label},
        )
        return self._announce(document, pages, "document.labelled", recipients, extra)

    def withdrawal(self, document: DocumentRecord, *, replaced_by: Sequence[int]) -> DocumentRecord:
        """Empty its events, cancel those not yet delivered, and tell the routes that had it."""
        deliveries, hold_back = self._deliveries, 0.0
        for old in deliveries.find(deliveries.possible_ids(document), self._transaction):
            if old.body and old.type != "document.withdrawn":
                status = old.status if old.status == "delivered" else "cancelled"
                emptied = replace(old, body=b"", status=status, next_try=None)
                deliveries.stage(self._transaction, old, emptied)
                if old.next_try and old.next_try <= time.time():
                    # It may be on its way now, and must not arrive after its withdrawal.
                    hold_back = self._collection.store.settings.webhook_seconds
        reason = "recut" if replaced_by else "deleted"
        return self._withdraw(document, document.routed_to, reason, replaced_by, hold_back)

    def _withdraw(
        self,
        document: DocumentRecord,
        routes: Container[str],
        reason: str,
        replaced_by: Sequence[int] = (),
        hold_back: float = 0,
    ) -> DocumentRecord:
        data = {
            "document": {"id": self._id(document.number)},
            "reason": reason,
            "replaced_by": list(map(self._id, replaced_by)),
        }
        sent = self._send(document, "document.withdrawn", routes, data, hold_back)
        routed_to = {
            name: label for name, label in document.routed_to.items() if name not in routes
        }
        return replace(document, events=document.events + len(sent), routed_to=routed_to)

    def _takers(self, document: DocumentRecord) -> list[str]:
        predicted = document.prediction.confidence if document.prediction else 0
        facts = Facts(
            label=document.sorted_as,
            confidence=1 if document.label else predicted,
            failed=document.status == "failed",
            metadata=document.metadata,
            has_text=lambda text: text in self._matches.of(document),
        )
        return routes_taking(self._collection.record.routes, facts)

    def _announce(
        self,
        document: DocumentRecord,
        pages: Sequence[PageState],
        event: EventType,
        recipients: Container[str],
        extra: dict[str, Any],
    ) -> DocumentRecord:
        if not recipients:
            return document
        presenter = Presenter(self._collection)
        view = presenter.document(document, pages, presenter.examples([document.prediction]))
        if view.prediction:
            view.prediction.neighbours = []
        data = {"document": view.model_dump(mode="json"), "replaces": view.replaces, **extra}
        sent = self._send(document, event, recipients, data)
        routed_to = document.routed_to | dict.fromkeys(sent, _news(document))
        return replace(document, events=document.events + len(sent), routed_to=routed_to)

    def _send(
        self,
        document: DocumentRecord,
        event: EventType,
        recipients: Container[str],
        data: dict[str, Any],
        hold_back: float = 0,
    ) -> list[str]:
        """Returns the recipients that still exist, in the order of the routes."""
        settings, now = self._collection.record, time.time()
        names = [route.name for route in settings.routes if route.name in recipients]
        for number, name in enumerate(names, document.events):
            body = {
                "type": event,
                "timestamp": datetime.fromtimestamp(now, UTC),
                "data": {"route": name, "collection": settings.name, **data},
            }
            delivery = Delivery(
                id=self._deliveries.new_id(document, number, event),
                type=event,
                route=name,
                document=document.number,
                created_at=now,
                body=msgspec.json.encode(body),
                status="pending",
            )
            stage_dispatch(self._transaction, self._collection, None, delivery, now + hold_back)
        return names


def _news(document: DocumentRecord) -> str | None:
    return FAILURE if document.status == "failed" else document.sorted_as
