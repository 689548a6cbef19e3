"""Send files in the background, and follow them until they are ready."""

import itertools
import queue
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Self

from app.cli.client import IDS_A_REQUEST, Json
from app.cli.sender import Batch, Outcome, Sender
from app.cli.walk import Item

_THREADS = 3
_FILES_A_REQUEST = 32
_BYTES_A_REQUEST = 16 * 2**20
_POLL_SECONDS = 0.2
_FIRST_POLL_SECONDS = 0.01


class Uploader:
    """Works in threads of its own; `collect` gives each file's outcome once."""

    def __init__(self, sender: Sender, *, wait: bool = True) -> None:
        self._sender, self._wait = sender, wait
        self._pool = ThreadPool(_THREADS)  # unlike an executor's, its threads do not outlast Ctrl+C
        # Files are hashed in their order, so that of two equal ones the same always counts first.
        self._hasher = ThreadPool(1)
        self._sent: queue.SimpleQueue[list[Outcome] | BaseException] = queue.SimpleQueue()
        self._requests = 0
        self._pending: dict[str, list[Outcome]] = {}
        self._progress: dict[str, float] = {}
        self._next_poll, self._pause = 0.0, _POLL_SECONDS
        self.sent = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hasher.terminate()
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
            prepared = self._hasher.apply_async(self._sender.prepare, (batch,))
            self._pool.apply_async(self._send, (prepared,), {}, self._sent.put, self._sent.put)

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

    def _send(self, prepared: AsyncResult[Batch]) -> list[Outcome]:
        return self._sender.send(prepared.get())

    def _poll(self) -> list[Outcome]:
        """Ask after the oldest, which the server takes first."""
        ids = list(itertools.islice(self._pending, IDS_A_REQUEST))
        documents = self._sender.client.documents(ids)
        self._progress = {id: d["progress"] for id, d in documents.items() if _is_pending(d)}
        finished: list[Outcome] = []
        for id in (id for id in ids if id not in self._progress):
            # One that is not there any more has been deleted, perhaps by its workflow.
            finished += (sent.with_document(documents.get(id)) for sent in self._pending.pop(id))
        if len(finished) < IDS_A_REQUEST / 2:
            self._pause = min(1.3 * self._pause, _POLL_SECONDS)
            self._next_poll = time.monotonic() + self._pause
        return finished


def _is_pending(document: Json) -> bool:
    return document["status"] not in ("ready", "failed")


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
