"""What a person changes about stored documents."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypedDict

from pagehound.administration.settings import stage_settings
from pagehound.conditions import ALWAYS, Condition
from pagehound.documents.lifecycle import Lifecycle, change
from pagehound.jobs.queues import Priority
from pagehound.metadata import Metadata, check_spread
from pagehound.queries.presenter import document_etag
from pagehound.records import DocumentRecord
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.labels import Labels


class Edit(TypedDict, total=False):
    label: str | None
    metadata: Metadata
    example: bool
    review: None
    """Takes the document out of review as it is."""


def edit_documents(
    collection: Collection, conditions: Mapping[str, Condition], edit: Edit, actor: str
) -> list[DocumentRecord]:
    """All of those whose ids `conditions` names, or none. An edit of a stack reaches its parts."""
    documents = Documents(collection)
    by_number = {documents.number(id): condition for id, condition in conditions.items()}

    def attempt(lifecycle: Lifecycle) -> list[DocumentRecord]:
        family = documents.with_parts(by_number, lifecycle.transaction)
        for number, condition in by_number.items():
            check(documents, family.get(number) or documents.get(number), family, condition)
        check_spread(edit.get("metadata", {}), len(family))
        edited = {number: _apply(lifecycle, old, edit) for number, old in family.items()}
        dissolve_emptied_classes(lifecycle, family.values(), edited.values())
        return [edited[number] for number in by_number]

    return change(collection, attempt, actor=actor)


def check(
    documents: Documents,
    document: DocumentRecord,
    family: Mapping[int, DocumentRecord],
    condition: Condition,
) -> None:
    """`family` holds the document's parts, if it is a stack."""
    if condition != ALWAYS:
        name = f"The document {documents.id(document.number)}"
        condition.check(document_etag(document, family), name)


def _apply(lifecycle: Lifecycle, document: DocumentRecord, edit: Edit) -> DocumentRecord:
    """The label comes late, so that the events that it fires show the other changes."""
    if "metadata" in edit:
        document = lifecycle.edit_metadata(document, edit["metadata"])
    if "example" in edit:
        document = lifecycle.set_example(document, edit["example"])
    if label := edit.get("label"):
        document = lifecycle.label(document, label)
    elif "label" in edit:
        document = lifecycle.unlabel(document)
    return lifecycle.dismiss(document) if "review" in edit else document


def dissolve_emptied_classes(
    lifecycle: Lifecycle, before: Iterable[DocumentRecord], after: Iterable[DocumentRecord]
) -> None:
    """If no document keeps a label that people gave, those predicted as it are judged again."""
    collection, transaction = lifecycle.collection, lifecycle.transaction
    lost = _given_labels(before) - _given_labels(after)
    labels = Labels(collection)
    if emptied := [
        label
        for label, count in lost.items()
        if labels.count(label, transaction) == count and labels.is_predicted(label, transaction)
    ]:
        dissolved = tuple(sorted({*collection.record.dissolved, *emptied}))
        stage_settings(transaction, collection, {"dissolved": dissolved}, reprocess=True)


def _given_labels(documents: Iterable[DocumentRecord]) -> Counter[str]:
    return Counter(one.label for one in documents if one.label and not one.parts)


def retry_document(collection: Collection, number: int, actor: str) -> DocumentRecord:
    """Decode again the pages that failed, and classify by the examples that there are now."""
    documents = Documents(collection)

    def attempt(lifecycle: Lifecycle) -> None:
        for document in documents.with_parts([number], lifecycle.transaction).values():
            if not (document.pending or document.parts):
                lifecycle.reopen(document, Priority.URGENT, retry=True)

    change(collection, attempt, actor=actor)
    return documents.get(number)
