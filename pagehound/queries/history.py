"""A document's history, as users see it."""

from datetime import UTC, datetime
from typing import Any

from pydantic import Field

from pagehound.history import ACTIONS, Action, values_of
from pagehound.queries.views import View
from pagehound.records import HistoryEntry
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.histories import Histories


class HistoryItem(View):
    at: datetime
    actor: str | None = Field(examples=["clerk"])
    """The name of the key that did it, or null for Pagehound itself."""
    action: Action
    before: dict[str, Any] | None = Field(examples=[{"label": None, "review": "unsure"}])
    """The fields that changed; of `metadata`, the keys that did. Null once it is deleted."""
    after: dict[str, Any] | None = Field(examples=[{"label": "invoice", "review": None}])


class History(View):
    history: list[HistoryItem]
    """Oldest first."""


def read_history(collection: Collection, document_id: str) -> History:
    documents, histories = Documents(collection), Histories(collection)
    number = documents.number(document_id)
    if outline := histories.of_deleted(number):
        created_at, entries = outline
    else:
        document = documents.get(number)
        created_at, entries = document.created_at, histories.of(document)

    def item(entry: HistoryEntry) -> HistoryItem:
        before, after = values_of(entry)
        for values in (before, after):
            if values.get("parts"):
                values["parts"] = list(map(documents.id, values["parts"]))
        return HistoryItem(
            at=datetime.fromtimestamp(created_at + entry.seconds, UTC),
            actor=entry.actor,
            action=ACTIONS[entry.action],
            before=None if outline else before,
            after=None if outline else after,
        )

    return History(history=list(map(item, entries)))
