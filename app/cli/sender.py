"""Send a batch of files, leaving out what the server has."""

import hashlib
import itertools
import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from app.cli.client import Client, Json, unreadable
from app.cli.stored import differences, is_edited, is_on_record
from app.cli.walk import Item
from pagehound.errors import BadInput, Conflict, Forbidden, PagehoundError
from pagehound.imaging.limits import check_bytes
from pagehound.labels import normal_label


@dataclass(frozen=True, slots=True)
class Outcome:
    item: Item
    result: Literal["added", "updated", "skipped", "conflict", "failed"]
    document: Json | None = None
    error: PagehoundError | None = None
    conflicts: Sequence[Json] = ()
    """The values of `item` that the document did not take, as in the API."""
    kept_edits: bool = False
    """There are conflicts, and a person has edited the document."""

    def with_document(self, document: Json | None) -> "Outcome":
        if document and document["status"] == "failed":
            error = PagehoundError(document["error"])
            return replace(self, result="failed", document=document, error=error)
        return replace(self, document=document)


@dataclass(slots=True)
class Batch:
    """Files with their SHA-256 digests."""

    originals: list[tuple[Item, str]] = field(default_factory=list)
    copies: list[tuple[Item, str]] = field(default_factory=list)
    """Files with the bytes of an earlier one of this run. They follow it, and replace nothing."""
    failures: list[Outcome] = field(default_factory=list)
    originals_sent: threading.Event = field(default_factory=threading.Event)
    awaited: set[threading.Event] = field(default_factory=set)
    """The `originals_sent` of the batches that hold the originals of its copies."""


class Sender:
    """One thread calls `prepare`. Several may `send` its batches, if they start in that order."""

    def __init__(
        self, client: Client, *, kind: str = "page", split: str = "none", overwrite: bool = False
    ) -> None:
        self.client = client
        self._kind, self._split, self._overwrite = kind, split, overwrite
        self._originals: dict[tuple[str, str | None], tuple[Item, threading.Event]] = {}

    def prepare(self, items: list[Item]) -> Batch:
        batch = Batch()
        for item in items:
            try:
                self._add(batch, replace(item, label=normal_label(item.label or "")))
            except BadInput as error:
                batch.failures.append(Outcome(item, "failed", error=error))
        return batch

    def send(self, batch: Batch) -> list[Outcome]:
        try:
            outcomes = self._send(batch.originals, overwrite=self._overwrite)
        finally:
            batch.originals_sent.set()
        for sent in batch.awaited:
            sent.wait()
        return batch.failures + outcomes + self._send(batch.copies, overwrite=False)

    def _add(self, batch: Batch, item: Item) -> None:
        digest = _digest(item)
        original, sent = self._originals.get((digest, item.external_id), (item, None))
        if sent is None or original.path == item.path or not original.path.exists():
            self._originals[digest, item.external_id] = item, batch.originals_sent
            batch.originals.append((item, digest))
        elif item.external_id and _values(item) != _values(original):
            raise BadInput(
                f"It has the external id of {original.path}, with another label or metadata."
            )
        else:
            batch.copies.append((item, digest))
            batch.awaited.add(sent)

    def _send(self, hashed: list[tuple[Item, str]], *, overwrite: bool) -> list[Outcome]:
        stored = self._look_up(hashed) if hashed else {}
        outcomes, wanted = [], []
        for item, digest in hashed:
            document = stored.get(item.external_id or digest)
            if document and not self._needs_sending(item, digest, document, overwrite):
                outcomes.append(_stored_outcome(item, document, differences(item, document)))
            else:
                wanted.append((item, document))
        for _, alike in itertools.groupby(wanted, lambda pair: _request_key(pair[0])):
            outcomes += self._upload(list(alike), overwrite)
        return outcomes

    def _look_up(self, hashed: list[tuple[Item, str]]) -> dict[str, Json]:
        question = {
            "sha256": [digest for item, digest in hashed if not item.external_id],
            "external_id": [item.external_id for item, _ in hashed if item.external_id],
        }
        try:
            answer = self.client.call("POST", "/documents/lookup", json=question)
        except Forbidden:  # an upload-only key
            return {}
        return {d["external_id"] or d["sha256"]: d for d in answer["documents"]}

    def _needs_sending(self, item: Item, digest: str, document: Json, overwrite: bool) -> bool:
        """Whether sending it would change or tell something."""
        differing = differences(item, document)
        replaces = overwrite or (item.external_id and not is_edited(document))
        return (
            bool(differing and replaces)
            or not is_on_record(item, document, differing)
            or document["status"] == "failed"
            or (document["sha256"], document["kind"], document["split"])
            != (digest, self._kind, self._split)
        )

    def _upload(self, wanted: list[tuple[Item, Json | None]], overwrite: bool) -> list[Outcome]:
        """Each file comes with its stored document, if it has one."""
        first, _ = wanted[0]
        fields = {
            "kind": self._kind,
            "split": self._split,
            "label": first.label or "",
            "metadata": json.dumps(first.metadata),
            "external_id": first.external_id or "",
            "overwrite": overwrite,
            "keep_edits": not overwrite,
        }
        try:
            files = [(item.name, item.path) for item, _ in wanted]
            documents = self.client.send("/documents", files, data=fields)["documents"]
        except (BadInput, Conflict) as error:
            if len(wanted) > 1:  # find the one at fault
                return [outcome for one in wanted for outcome in self._upload([one], overwrite)]
            return [Outcome(first, "failed", error=error)]
        return [
            _sent_outcome(item, before, document).with_document(document)
            for (item, before), document in zip(wanted, documents, strict=True)
        ]


def _sent_outcome(item: Item, before: Json | None, document: Json) -> Outcome:
    if not document["duplicate"]:
        return Outcome(item, "added", document)
    conflicts = document["conflicts"]
    outcome = _stored_outcome(item, document, conflicts)
    changed = before and (
        before["status"] == "failed" or len(differences(item, before)) > len(conflicts)
    )
    return (
        replace(outcome, result="updated") if changed and outcome.result == "skipped" else outcome
    )


def _stored_outcome(item: Item, document: Json, conflicts: list[Json]) -> Outcome:
    """A person's correction is expected to differ from the file, and counts as no conflict."""
    if conflicts and not is_edited(document):
        return Outcome(item, "conflict", document, conflicts=conflicts)
    return Outcome(item, "skipped", document, conflicts=conflicts, kept_edits=bool(conflicts))


def _digest(item: Item) -> str:
    if item.fault:
        raise BadInput(item.fault)
    try:
        check_bytes(item.path.stat().st_size)
        with item.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(error) from error


def _values(item: Item) -> object:
    return item.label, item.metadata


def _request_key(item: Item) -> object:
    """Files share a request if they share this. An external id names just one."""
    return _values(item), item.external_id and item.path
