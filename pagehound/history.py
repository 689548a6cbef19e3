"""What a history entry says about a change to a document.

An entry stores an action and a field by its place in the lists here, so these only ever grow at
the end.
"""

from typing import Any, Literal, get_args

from pagehound.records import DocumentRecord, HistoryEntry

Action = Literal[
    "created",
    "processed",
    "failed",
    "labelled",
    "label_removed",
    "label_renamed",
    "edited",
    "dismissed",
    "retried",
    "cut",
    "part_deleted",
    "uploaded_again",
    "deleted",
]
ACTIONS: tuple[Action, ...] = get_args(Action)

_FIELDS = (
    *("label", "predicted_label", "review", "error", "example"),
    *("metadata", "routed_to", "parts", "copy"),
)
_ALWAYS_NOTED = ("created", "retried", "deleted")


def entry_for(
    action: Action, actor: str | None, now: int, old: DocumentRecord | None, new: DocumentRecord
) -> HistoryEntry | None:
    """None for a change that shows in nothing."""
    before: dict[str, Any] = _facts(old) if old else {"example": True}
    after = _facts(new)
    keys = _changed_keys(before.get("metadata", {}), after["metadata"]) if old else []
    for facts in (before, after):
        facts["metadata"] = {key: facts["metadata"].get(key) for key in keys} if keys else None
    if before.get("copy") != after["copy"]:
        before["copy"] = None
    changes = {
        place: (before.get(field), after[field])
        for place, field in enumerate(_FIELDS)
        if before.get(field) != after[field]
    }
    if changes or action in _ALWAYS_NOTED or (old and old.indexed != new.indexed):
        return HistoryEntry(max(now - new.created_at, 0), ACTIONS.index(action), actor, changes)
    return None


def values_of(entry: HistoryEntry) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields that changed, before and after."""
    named = {_FIELDS[place]: values for place, values in entry.changes.items()}
    return {name: v[0] for name, v in named.items()}, {name: v[1] for name, v in named.items()}


def _changed_keys(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if repr(old.get(key)) != repr(new.get(key))]


def _facts(document: DocumentRecord) -> dict[str, Any]:
    copy = document.copies[-1] if document.copies else None
    return {
        "label": document.label,
        "predicted_label": document.predicted_label,
        "review": document.review,
        "error": document.error,
        "example": document.example,
        "metadata": document.metadata,
        "routed_to": list(document.routed_to) or None,
        "parts": list(document.parts) or None,
        "copy": copy and {field: getattr(copy, field) for field in copy.__struct_fields__},
    }
