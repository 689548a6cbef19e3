"""How a file compares with the stored document of the same bytes, so that few need be sent."""

from urllib.parse import unquote

from app.cli.client import Json
from app.cli.walk import Item
from pagehound.labels import caseless

_COPIES_KEPT = 100
"""The server forgets earlier copies, so their absence says nothing."""


def differences(item: Item, document: Json) -> list[Json]:
    """What the file says and the document does not, in the form of the API's `conflicts`."""
    found = {}
    for one in document["parts"] or [document]:
        if item.label and not _same_label(item.label, one["label"]):
            found["label"] = one["label"], item.label
        for key, value in item.metadata.items():
            if one["metadata"].get(key) != value:
                found[f"metadata.{key}"] = one["metadata"].get(key), value
    return [{"field": field, "stored": old, "sent": new} for field, (old, new) in found.items()]


def is_edited(document: Json) -> bool:
    return any(one["edited"] for one in (document, *document["parts"]))


def is_on_record(item: Item, document: Json, differing: list[Json]) -> bool:
    """Whether the server knows of this file's place, and has declined all that differs."""
    is_original = _same_place(item.name, document["filename"])
    if is_original and not differing:
        return True
    copies = document["copies"]
    if any(
        _same_place(item.name, copy["filename"]) and all(_holds(copy, one) for one in differing)
        for copy in copies
    ):
        return True
    edited = is_edited(document)
    would_add = any(
        one["stored"] is None and not (edited and one["field"] == "label") for one in differing
    )
    return not would_add and ((is_original and edited) or len(copies) >= _COPIES_KEPT)


def _holds(copy: Json, difference: Json) -> bool:
    if difference["field"] == "label":
        return _same_label(difference["sent"], copy["label"])
    key = difference["field"].removeprefix("metadata.")
    return (key, difference["sent"]) in copy["metadata"].items()


def _same_label(label: str, other: str | None) -> bool:
    return caseless(label) == caseless(other or "")


def _same_place(name: str, other: str) -> bool:
    """A name starts at the folder that was given, so one may be the end of the other.

    A multipart form escapes the quotes, backslashes and control characters of a name.
    """
    one, two = ("/" + unquote(text).replace("\\", "") for text in (name, other))
    return one.endswith(two) or two.endswith(one)
