"""Suggesting groups in a pile of unsorted documents, a bounded slice at a time."""

import numpy as np
from pydantic import Field

from pagehound.classification.grouping import group_pages
from pagehound.indexes.catalogue import Catalogue
from pagehound.queries.presenter import document_etag
from pagehound.queries.views import View
from pagehound.records import DocumentRecord
from pagehound.store.collection import Collection
from pagehound.store.descriptors import Descriptors
from pagehound.store.documents import Documents, Flag
from pagehound.store.pages import Pages
from pagehound.store.text.word_store import WordStore

SLICE = 1000
"""Documents compared at once. As many can be labelled in one request."""

_LEADING_PAGES = 4
"""A document is represented by its first page with content, if that is among these."""

Member = tuple[DocumentRecord, int]
"""A document, and the row that represents it."""


class GroupMember(View):
    document_id: str = Field(examples=["5f2c9a1be7d0-17"])
    filename: str = Field(examples=["march/scan-017.pdf"])
    page: int = Field(examples=[1])
    """The page that was compared: its first with content."""
    etag: str = Field(examples=['"3f1d0c5b7a9e2d4c6b8a"'])
    """The document's, for `if_match` in the request that labels the group."""


class Group(View):
    members: list[GroupMember]
    """The most typical first, so that an odd one out is at the end."""


class GroupList(View):
    groups: list[Group]
    """Largest first."""
    examined: int = Field(examples=[1000])
    """Documents that were compared for this answer."""
    unsorted: int = Field(examples=[5200])
    """Ready documents in the collection with no label, given or predicted."""
    next_cursor: str | None = Field(examples=[None])


def suggest_groups(collection: Collection, catalogue: Catalogue, before: int | None) -> GroupList:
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
    texts = WordStore(collection).plain_texts(rows[present].tolist())
    found = group_pages(descriptors[present], texts)
    return GroupList(
        groups=[
            Group(members=[_member(collection, *members[at]) for at in present[group]])
            for group in found
        ],
        examined=len(numbers),
        unsorted=len(unsorted),
        next_cursor=str(numbers[0]) if len(older) > SLICE else None,
    )


def _member(collection: Collection, document: DocumentRecord, row: int) -> GroupMember:
    return GroupMember(
        document_id=Documents(collection).id(document.number),
        filename=document.filename,
        page=row - document.first_row + 1,
        etag=document_etag(document, {}),
    )


def _representatives(collection: Collection, numbers: list[int]) -> list[Member]:
    records = [r for r in Documents(collection).find(numbers).values() if r.kind == "page"]
    leading = Pages(collection).get_many([record.rows[:_LEADING_PAGES] for record in records])
    members = []
    for record, states in zip(records, leading, strict=True):
        if places := [at for at, state in enumerate(states) if state.has_content]:
            members.append((record, record.rows[places[0]]))
    return members
