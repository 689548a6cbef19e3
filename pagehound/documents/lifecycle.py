"""The owner of documents' state. Every change to a record is one of the transitions here.

A transition writes its history entry, its change and its events in the transaction that makes it
so. What a person decided outranks whatever Pagehound derives, and lasts.
"""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from pagehound import history
from pagehound.documents.events import Announcer
from pagehound.documents.next_step import jobs_for
from pagehound.documents.text_matches import TextMatches
from pagehound.jobs.queues import Priority
from pagehound.labels import caseless
from pagehound.metadata import Metadata, merge
from pagehound.records import FAILURE, Copy, DocumentRecord, Prediction, Review
from pagehound.store.collection import Collection
from pagehound.store.documents import Documents
from pagehound.store.histories import Histories
from pagehound.store.labels import Labels
from pagehound.store.pages import Pages, PageState
from pagehound.store.transaction import Transaction

T = TypeVar("T")

MAX_COPIES = 100
"""A document shows the latest of its copies. Its history has them all."""


def change(
    collection: Collection,
    attempt: Callable[["Lifecycle"], T],
    *,
    actor: str | None = None,
    matches: TextMatches | None = None,
) -> T:
    """Run `attempt` as one transaction. `actor` is a key's name, or None for Pagehound itself."""
    matches = matches or TextMatches(collection)

    def run(transaction: Transaction) -> T:
        lifecycle = Lifecycle(transaction, collection, actor, matches)
        result = attempt(lifecycle)
        lifecycle.flush()
        return result

    return collection.transact(run)


class Lifecycle:
    """Each transition takes a record that `transaction` depends on, and returns its successor."""

    def __init__(
        self,
        transaction: Transaction,
        collection: Collection,
        actor: str | None,
        matches: TextMatches,
    ) -> None:
        self.transaction, self.collection = transaction, collection
        self.documents, self.pages = Documents(collection), Pages(collection)
        self._actor, self._now = actor, int(time.time())
        self._announcer = Announcer(transaction, collection, matches)
        self._changed: dict[int, tuple[DocumentRecord | None, DocumentRecord | None]] = {}
        self._spellings: dict[str, str] = {}

    def spelling(self, label: str) -> str:
        """The name of the class that `label` stands for."""
        if (key := caseless(label)) not in self._spellings:
            known = Labels(self.collection).spelling(label, self.transaction)
            self._spellings[key] = self.collection.record.current_name(known or label)
        return self._spellings[key]

    # What Pagehound does

    def create(self, document: DocumentRecord) -> DocumentRecord:
        label = document.label and self.spelling(document.label)
        return self._note("created", None, replace(document, label=label))

    def open(self, old: DocumentRecord, rows: range) -> DocumentRecord:
        self.pages.stage_new(self.transaction, rows)
        return self._keep(old, replace(old, first_row=rows.start, page_count=len(rows)))

    def schedule(
        self,
        old: DocumentRecord,
        pages: Sequence[PageState],
        priority: Priority,
        *,
        since: float | None = None,
    ) -> None:
        """Owe the jobs of its next step, in the place in line that it has had `since` then."""
        for job in jobs_for(old, pages, self.collection.record, priority):
            self.collection.enqueue(self.transaction, job, at=since)

    def start(self, old: DocumentRecord) -> DocumentRecord:
        return self._keep(old, replace(old, status="processing")) if old.status == "queued" else old

    def finish(
        self, old: DocumentRecord, pages: Sequence[PageState], prediction: Prediction | None
    ) -> DocumentRecord:
        """Make it ready and searchable, and route it."""
        is_page = old.kind == "page"
        self.pages.stage_owner(self.transaction, old.rows, old.number, pages, comparable=is_page)
        self.collection.stage_count(self.transaction, "example_readings", int(old.teaches))
        new = replace(old, status="ready", indexed=True, error=None, background=False)
        if not is_page:
            new = replace(new, review=None)
        elif old.label and old.indexed and old.review is None:
            pass  # A person has dealt with it, and only its text is new.
        else:
            new = self._judged(new, pages, prediction)
        return self._note("processed", old, new)

    def predict(
        self, old: DocumentRecord, pages: Sequence[PageState], prediction: Prediction
    ) -> DocumentRecord:
        """Give a ready document another prediction."""
        return self._note("processed", old, self._judged(old, pages, prediction))

    def fail(self, old: DocumentRecord, error: str) -> DocumentRecord:
        review: Review | None = None if old.dismissed else "failed"
        new = replace(
            old, status="failed", error=error, review=review, prediction=None, background=False
        )
        new = self._announcer.outcome(new, self.pages.get(new.rows))
        return self._note("failed", old, new)

    def reopen(self, old: DocumentRecord, priority: Priority, *, retry: bool) -> DocumentRecord:
        """Send it through the pipeline again. A `retry` includes the pages that failed.

        It stays in review until it has a new outcome, so a dismissal meanwhile is not lost.
        """
        pages = self.pages.get(old.rows, self.transaction)
        for index, page in enumerate(pages):
            if retry and page.failed:
                pages[index] = PageState()
                self.pages.stage(self.transaction, old.rows[index], page, pages[index])
        background = priority == Priority.BACKGROUND
        new = replace(old, status="queued", error=None, background=background, text_matches=None)
        self.schedule(new, pages, priority)
        return self._note("retried", old, new) if retry else self._keep(old, new)

    # What people do

    def label(self, old: DocumentRecord, label: str, *, by_upload: bool = False) -> DocumentRecord:
        """Give or confirm a label, which ends its review."""
        label = self.spelling(label)
        # Whoever labels a broken file has seen that it is broken.
        is_broken = old.review in ("failed", "unreadable_page")
        seen = is_broken and not by_upload
        new = replace(old, label=label, dismissed=old.dismissed or seen)
        if label != old.label:
            edited = old.edited or not by_upload
            new = replace(new, prediction=None, labelled_at=self._now, edited=edited)
        if seen or (_is_classified(old) and not is_broken):
            new = replace(new, review=None)
        if _is_classified(old) and (old.review or label != old.sorted_as):
            new = self._announcer.correction(new, old.sorted_as)
        return self._note("labelled", old, new)

    def unlabel(self, old: DocumentRecord) -> DocumentRecord:
        """From here on it is like any document that came without a label."""
        if old.label is None:
            return old
        new = replace(old, label=None, labelled_at=0, edited=True)
        new = replace(self._announcer.correction(new, old.label), routable=True)
        # The routes now know that it has no label, and must hear whatever is predicted.
        told = {route: news if news == FAILURE else None for route, news in new.routed_to.items()}
        new = replace(new, routed_to=told)
        if _is_classified(old) and old.status != "failed":
            new = replace(new, status="processing", review=None, dismissed=False)
            self.schedule(new, self.pages.get(new.rows), Priority.URGENT)
        return self._note("label_removed", old, new)

    def rename_label(self, old: DocumentRecord) -> DocumentRecord:
        """Apply the collection's current renaming. It is the same class, so no route is told.

        A document that was in doubt between two classes that are now one is classified again.
        """
        rename = self.collection.record.current_name
        new = replace(
            old,
            label=old.label and rename(old.label),
            prediction=old.prediction and self._renamed(old.prediction),
            routed_to={route: label and rename(label) for route, label in old.routed_to.items()},
        )
        new = self._note("label_renamed", old, new)
        if old.status == "ready" and old.prediction and not old.predicted_label:
            rivals = [rename(label) for label, _ in old.prediction.candidates[:2]]
            if len(set(rivals)) < len(rivals):
                return self.reopen(new, Priority.BACKGROUND, retry=False)
        return new

    def edit_metadata(
        self, old: DocumentRecord, changes: Metadata, *, by_upload: bool = False
    ) -> DocumentRecord:
        new = replace(old, metadata=merge(old.metadata, changes))
        if not by_upload and repr(new.metadata) != repr(old.metadata):
            removed = {*old.removed_keys, *old.metadata} - new.metadata.keys()
            new = replace(new, edited=True, removed_keys=tuple(sorted(removed)))
        return self._note("uploaded_again" if by_upload else "edited", old, new)

    def set_example(self, old: DocumentRecord, example: bool) -> DocumentRecord:
        return self._note("edited", old, replace(old, example=example))

    def dismiss(self, old: DocumentRecord) -> DocumentRecord:
        """Take it out of review as it is."""
        if old.review is None:
            return old
        return self._note("dismissed", old, replace(old, review=None, dismissed=True))

    def note_copy(self, old: DocumentRecord, copy: Copy) -> DocumentRecord:
        if copy in old.copies:
            return old
        return self._note(
            "uploaded_again", old, replace(old, copies=(*old.copies, copy)[-MAX_COPIES:])
        )

    # Stacks, and deletion

    def split(self, old: DocumentRecord, parts: Sequence[int]) -> DocumentRecord:
        """Make it the stack of the parts that the pipeline has found."""
        new = replace(old, status="ready", indexed=True, error=None, review=None, background=False)
        return self._note("processed", old, replace(new, parts=tuple(parts)))

    def cut(self, old: DocumentRecord, parts: Sequence[int]) -> DocumentRecord:
        """Give it the parts that a person chose. If it was whole until now, it is withdrawn."""
        new = old
        if not old.parts:
            new = self._announcer.withdrawal(old, replaced_by=parts)
            new = replace(new, label=None, labelled_at=0, prediction=None, review=None)
        new = replace(new, parts=tuple(parts), edited=True, text_matches=None)
        return self._note("cut", old, new)

    def join(self, stack: DocumentRecord, whole: DocumentRecord) -> DocumentRecord:
        """Make a stack one document again, with what `whole` inherited from its parts."""
        inherited = "labelled_at", "routable", "metadata", "removed_keys", "example", "replaces"
        new = replace(stack, **{field: getattr(whole, field) for field in inherited})
        new = replace(new, label=whole.label and self.spelling(whole.label))
        new = replace(new, parts=(), status="processing", edited=True, dismissed=False)
        return self._note("cut", stack, replace(new, indexed=False))

    def lose_parts(self, old: DocumentRecord, kept: Sequence[int]) -> DocumentRecord:
        return self._note("part_deleted", old, replace(old, parts=tuple(kept), incomplete=True))

    def remove(self, old: DocumentRecord, *, replaced_by: Sequence[int] = ()) -> None:
        """Remove the record, and all content from its history and events. Its pages stay."""
        last = self._note("deleted", old, self._announcer.withdrawal(old, replaced_by=replaced_by))
        Histories(self.collection).stage_erasure(self.transaction, last)
        self._changed[old.number] = self._changed[old.number][0], None
        self.collection.store.stage_compaction(self.transaction)

    def flush(self) -> None:
        """Stage each record once, however many transitions it went through."""
        histories = Histories(self.collection)
        for old, new in self._changed.values():
            stored = new and histories.stage_overflow(self.transaction, new)
            self.documents.stage(self.transaction, old, stored)
        # A stack shows its parts, so whoever follows it must hear when one of them changes.
        stacks = {new.parent for _, new in self._changed.values() if new and new.parent}
        for number in stacks - self._changed.keys():
            self.collection.log.stage(self.transaction, "documents", range(number, number + 1))

    def _judged(
        self, document: DocumentRecord, pages: Sequence[PageState], prediction: Prediction | None
    ) -> DocumentRecord:
        prediction = None if document.label else prediction and self._renamed(prediction)
        review = None if document.dismissed else _review(prediction, pages)
        return self._announcer.outcome(
            replace(document, prediction=prediction, review=review), pages
        )

    def _renamed(self, prediction: Prediction) -> Prediction:
        if (settings := self.collection.record).renaming is None:
            return prediction
        shares: dict[str, float] = {}
        for label, confidence in prediction.candidates:
            name = settings.current_name(label)
            shares[name] = min(shares.get(name, 0) + confidence, 1.0)
        candidates = tuple(sorted(shares.items(), key=lambda entry: -entry[1]))
        label_now = prediction.label and settings.current_name(prediction.label)
        return replace(prediction, label=label_now, candidates=candidates)

    def _note(
        self, action: history.Action, old: DocumentRecord | None, new: DocumentRecord
    ) -> DocumentRecord:
        if entry := history.entry_for(action, self._actor, self._now, old, new):
            new = replace(new, history=(*new.history, entry))
        return self._keep(old, new)

    def _keep(self, old: DocumentRecord | None, new: DocumentRecord) -> DocumentRecord:
        if new != old:
            new = replace(new, updated_after=max(self._now - new.created_at, new.updated_after))
            self._changed[new.number] = self._changed.get(new.number, (old,))[0], new
        return new


def _is_classified(document: DocumentRecord) -> bool:
    return document.indexed and document.kind == "page" and not document.parts


def _review(prediction: Prediction | None, pages: Sequence[PageState]) -> Review | None:
    if any(page.failed for page in pages):
        return "unreadable_page"
    if prediction is None or prediction.label is not None:
        return None
    if not any(page.has_content for page in pages):
        return "blank"
    return "unlike_examples" if prediction.stranger else "unsure"
