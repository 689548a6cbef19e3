"""Suggesting groups in a pile of unsorted documents, a bounded slice at a time."""

from dataclasses import dataclass

import numpy as np

from pagehound.classification.grouping import group_pages
from pagehound.service.mirrors import Catalogue
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents, Flag
from pagehound.store.pages import Pages
from pagehound.store.records import DocumentRecord
from pagehound.store.word_store import WordStore

SLICE = 1000
"""Documents compared at once. As many can be labelled in one request."""

_LEADING_PAGES = 4
"""A document is represented by its first page with content, if that is among these."""

Member = tuple[DocumentRecord, int]
"""A document, and the row that represents it."""


@dataclass(frozen=True, slots=True)
class Suggestions:
    groups: list[list[Member]]
    examined: int
    unsorted: int
    before: int | None
    """Where the next, older slice begins."""


def suggest_groups(collection: Collection, catalogue: Catalogue, before: int | None) -> Suggestions:
    """Among the newest ready documents below the number `before` that have no label of any kind."""
    summaries = catalogue.refresh(collection).documents
    labels = summaries["label"]
    state = summaries["flags"][: len(labels)] & (Flag.READY | Flag.STACK).value
    unsorted = np.flatnonzero((state == Flag.READY.value) & (labels == 0))
    older = unsorted if before is None else unsorted[: np.searchsorted(unsorted, before)]
    numbers = older[-SLICE:].tolist()
    members = _representatives(collection, numbers)
    rows = np.array([row for _, row in members], np.int64)
    descriptors = Descriptors(collection).read(rows.tolist())
    present = np.flatnonzero(descriptors.any(axis=1))
    texts = WordStore(collection.redis, collection.prefix).plain_texts(rows[present].tolist())
    found = group_pages(descriptors[present], texts)
    groups = [[members[at] for at in present[group]] for group in found]
    return Suggestions(
        groups, len(numbers), len(unsorted), numbers[0] if len(older) > SLICE else None
    )


def _representatives(collection: Collection, numbers: list[int]) -> list[Member]:
    records = [r for r in Documents(collection).find(numbers).values() if r.kind == "page"]
    leading = Pages(collection).get_many([record.rows[:_LEADING_PAGES] for record in records])
    members = []
    for record, states in zip(records, leading, strict=True):
        if places := [at for at, state in enumerate(states) if state.has_content]:
            members.append((record, record.rows[places[0]]))
    return members
