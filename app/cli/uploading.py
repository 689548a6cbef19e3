"""Send files in batches, leaving out what the server has, and follow them until they are ready."""

import hashlib
import itertools
import json
import queue
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from typing import Literal, Self

from app.cli.client import Client, Json, unreadable
from app.cli.walking import Item
from pagehound.errors import BadInput, Conflict, Forbidden, PagehoundError
from pagehound.imaging.limits import check_bytes
from pagehound.service.labels import normal_label

_THREADS = 3
_FILES_A_REQUEST = 32
_BYTES_A_REQUEST = 16 * 2**20
_IDS_A_POLL = 100
_POLL_SECONDS = 0.2
_FIRST_POLL_SECONDS = 0.01


@dataclass(frozen=True, slots=True)
class Outcome:
    item: Item
    result: Literal["added", "updated", "skipped", "failed"]
    document: Json | None = None
    error: PagehoundError | None = None
    kept_edits: bool = False
    """The document was edited on the server, and stays so although `item` says otherwise."""


class Uploader:
    """Works in threads of its own; `collect` gives each file's outcome once."""

    def __init__(
        self,
        client: Client,
        *,
        kind: str = "page",
        split: str = "none",
        wait: bool = True,
        overwrite: bool = False,
    ) -> None:
        self._client, self._kind, self._split, self._wait = client, kind, split, wait
        self._overwrite = overwrite
        self._pool = ThreadPool(_THREADS)  # unlike an executor's, its threads do not outlast Ctrl+C
        self._sent: queue.SimpleQueue[list[Outcome] | BaseException] = queue.SimpleQueue()
        self._requests = 0
        self._labelled: dict[str, Item] = {}
        self._pending: dict[str, list[Outcome]] = {}
        self._progress: dict[str, float] = {}
        self._next_poll, self._pause = 0.0, _POLL_SECONDS
        self.sent = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.terminate()

    @property
    def busy(self) -> bool:
        return bool(self._requests or self._pending)

    @property
    def partly_done(self) -> float:
        """In files, so that a long PDF moves the progress bar."""
        return sum(self._progress.values())

    def submit(self, items: Sequence[Item]) -> None:
        self._pause = _FIRST_POLL_SECONDS
        for batch in _batches(items):
            self._requests += 1
            self._pool.apply_async(self._send, (batch,), {}, self._sent.put, self._sent.put)

    def collect(self) -> list[Outcome]:
        """What has finished since the last call, after a moment's wait at most."""
        finished = []
        idle = self._next_poll - time.monotonic() if self._pending else _POLL_SECONDS
        with suppress(queue.Empty):
            outcomes = self._sent.get(timeout=max(idle, 0))
            if isinstance(outcomes, BaseException):
                raise outcomes
            self._requests -= 1
            self.sent += len(outcomes)
            for outcome in outcomes:
                if self._wait and outcome.document and _is_pending(outcome.document):
                    self._pending.setdefault(outcome.document["id"], []).append(outcome)
                else:
                    finished.append(outcome)
        if self._pending and time.monotonic() >= self._next_poll:
            finished += self._poll()
        return finished

    def _poll(self) -> list[Outcome]:
        """Ask after the oldest, which the server takes first."""
        ids = list(itertools.islice(self._pending, _IDS_A_POLL))
        answer = self._client.call("GET", "/documents", params={"id": ids, "limit": len(ids)})
        documents = {document["id"]: document for document in answer["documents"]}
        self._progress = {id: d["progress"] for id, d in documents.items() if _is_pending(d)}
        finished: list[Outcome] = []
        for id in (id for id in ids if id not in self._progress):
            # One that is not there any more has been deleted, perhaps by its workflow.
            finished += (_with(outcome, documents.get(id)) for outcome in self._pending.pop(id))
        if len(finished) < _IDS_A_POLL / 2:
            self._pause = min(1.3 * self._pause, _POLL_SECONDS)
            self._next_poll = time.monotonic() + self._pause
        return finished

    def _send(self, batch: list[Item]) -> list[Outcome]:
        outcomes, hashed = [], []
        for given in batch:
            try:
                item = replace(given, label=normal_label(given.label or ""))
                hashed.append((item, self._digest(item)))
            except BadInput as error:
                outcomes.append(Outcome(given, "failed", error=error))
        stored = self._look_up(hashed)
        plans = [self._plan(i, digest, stored.get(i.external_id or digest)) for i, digest in hashed]
        outcomes += (plan for plan in plans if plan.result == "skipped")
        wanted = (plan for plan in plans if plan.result != "skipped")
        for _, alike in itertools.groupby(wanted, lambda plan: _request_key(plan.item)):
            outcomes += self._upload(list(alike))
        return outcomes

    def _digest(self, item: Item) -> str:
        if item.fault:
            raise BadInput(item.fault)
        try:
            check_bytes(item.path.stat().st_size)
            with item.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise unreadable(error) from error
        if item.label and not item.external_id:
            twin = self._labelled.setdefault(digest, item)
            if twin.label != item.label and twin.path.exists():
                raise BadInput(f"It is a copy of {twin.path}, which has another label.")
        return digest

    def _look_up(self, hashed: list[tuple[Item, str]]) -> dict[str, Json]:
        question = {
            "sha256": [digest for item, digest in hashed if not item.external_id],
            "external_id": [item.external_id for item, _ in hashed if item.external_id],
        }
        try:
            answer = self._client.call("POST", "/documents/lookup", json=question)
        except Forbidden:  # an upload-only key
            return {}
        return {d["external_id"] or d["sha256"]: d for d in answer["documents"]}

    def _plan(self, item: Item, digest: str, document: Json | None) -> Outcome:
        """The outcome to expect. A file is skipped unless sending it changes or tells something."""
        if document is None:
            return Outcome(item, "added")
        held = document["metadata"]
        contradicts = item.label not in (None, document["label"]) or any(
            held.get(key, value) != value for key, value in item.metadata.items()
        )
        edited = any(one.get("edited") for one in (document, *document["parts"]))
        kept = contradicts and edited and not self._overwrite
        wanted = (
            (contradicts and not kept)
            or any(key not in held for key, value in item.metadata.items() if value is not None)
            or document["status"] == "failed"
            or (document["sha256"], document["kind"], document["split"])
            != (digest, self._kind, self._split)
        )
        return Outcome(item, "updated" if wanted else "skipped", document, kept_edits=kept)

    def _upload(self, plans: list[Outcome]) -> list[Outcome]:
        first = plans[0].item
        fields = {
            "kind": self._kind,
            "split": self._split,
            "label": first.label or "",
            "metadata": json.dumps(first.metadata),
            "external_id": first.external_id or "",
            "keep_edits": not self._overwrite,
        }
        try:
            files = [(plan.item.name, plan.item.path) for plan in plans]
            documents = self._client.send("/documents", files, data=fields)["documents"]
        except (BadInput, Conflict) as error:
            if len(plans) > 1:  # find the one at fault
                return [outcome for plan in plans for outcome in self._upload([plan])]
            return [Outcome(first, "failed", error=error)]
        outcomes = []
        for plan, document in zip(plans, documents, strict=True):
            copied = plan.result == "added" and document["duplicate"]
            outcomes.append(_with(replace(plan, result="skipped") if copied else plan, document))
        return outcomes


def _with(outcome: Outcome, document: Json | None) -> Outcome:
    if document and document["status"] == "failed":
        return Outcome(outcome.item, "failed", document, PagehoundError(document["error"]))
    return replace(outcome, document=document)


def _is_pending(document: Json) -> bool:
    return document["status"] not in ("ready", "failed")


def _request_key(item: Item) -> object:
    """Files share a request if they share this. An external id names just one."""
    return item.label, item.metadata, item.external_id and item.path


def _batches(items: Sequence[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    total = 0
    for item in items:
        size = 0
        with suppress(OSError):  # reported when it is read
            size = item.path.stat().st_size
        if batch and (len(batch) == _FILES_A_REQUEST or total + size > _BYTES_A_REQUEST):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch
