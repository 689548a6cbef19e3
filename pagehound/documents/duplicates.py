"""A file that is sent again. It may add to the stored document, and never silently changes it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from pagehound.documents.editing import dissolve_emptied_classes
from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.jobs.queues import Priority
from pagehound.metadata import Metadata, check_spread, sortable_entries
from pagehound.records import Copy, DocumentRecord, Kind, Split
from pagehound.store.collection import Collection


@dataclass(frozen=True, slots=True)
class UploadOptions:
    """What a request says of all its files."""

    actor: str
    kind: Kind
    split: Split
    label: str | None
    metadata: Metadata
    external_id: str | None
    may_edit: bool
    """Whether the sender may change a stored document at all."""
    overwrite: bool
    keep_edits: bool


class Disagreement(NamedTuple):
    """A value that was sent and not taken."""

    field: str
    stored: Any
    sent: Any


def upload_again(
    collection: Collection, number: int, filename: str, options: UploadOptions
) -> tuple[DocumentRecord, list[Disagreement]]:
    """Take what adds to the document, and keep the rest, with the file's name, as a copy."""

    def attempt(lifecycle: Lifecycle) -> tuple[DocumentRecord, list[Disagreement]]:
        stored = lifecycle.documents.get(number, lifecycle.transaction)
        family = [stored, *lifecycle.documents.find(stored.parts, lifecycle.transaction).values()]
        label = options.label and lifecycle.spelling(options.label)
        refused = _disagreements(family, label, options)
        metadata = {k: v for k, v in options.metadata.items() if f"metadata.{k}" not in refused}
        check_spread(metadata, len(family))
        changed = []
        for document in family:
            if options.may_edit:
                document = lifecycle.edit_metadata(document, metadata, by_upload=True)
                if label and label != document.label and "label" not in refused:
                    document = lifecycle.label(document, label, by_upload=True)
            if document.status == "failed":
                document = lifecycle.reopen(document, Priority.URGENT, retry=True)
            changed.append(document)
        dissolve_emptied_classes(lifecycle, family, changed)
        if refused or filename != stored.filename:
            left = {key: value for key, value in options.metadata.items() if key not in metadata}
            copy = Copy(filename, label if "label" in refused else None, left)
            changed[0] = lifecycle.note_copy(changed[0], copy)
        return changed[0], list(refused.values())

    return change(collection, attempt, actor=options.actor)


def _disagreements(
    family: list[DocumentRecord], label: str | None, options: UploadOptions
) -> dict[str, Disagreement]:
    """By field. `family` is a document, or a stack and its parts."""
    protected = options.keep_edits and any(one.edited for one in family)
    # An `external_id` says that the sender means this very document, and not just equal bytes.
    replaces = options.overwrite or options.external_id is not None
    if options.may_edit and replaces and not protected:
        return {}
    found = {}
    for one in family[1:] or family:
        is_taken = one.label is not None or any(member.edited for member in family)
        if label and label != one.label and (is_taken or not options.may_edit):
            found["label"] = Disagreement("label", one.label, label)
        for key, value in options.metadata.items():
            is_taken = key in one.metadata or key in one.removed_keys
            if not _same(one.metadata.get(key), value) and (is_taken or not options.may_edit):
                field = f"metadata.{key}"
                found[field] = Disagreement(field, one.metadata.get(key), value)
    return found


def _same(stored: object, sent: object) -> bool:
    """As JSON values, where `true` is not 1, although Python holds them equal."""
    return stored == sent and sortable_entries({"": stored}) == sortable_entries({"": sent})
