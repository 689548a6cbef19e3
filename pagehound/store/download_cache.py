"""Copies of remote blobs, kept while a file is worked through page by page."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple
from weakref import WeakValueDictionary

from pagehound.errors import NotFound, Unavailable
from pagehound.imaging.sources import Source

_MAX_COPIES = 256
_MEMORY_BYTES = 32 * 2**20
_DISK_BYTES = 2 * 2**30
_IDLE_SECONDS = 300
"""A long file may wait this long for its next turn in a busy queue, and still be here."""


class Download(NamedTuple):
    size: int
    version: str | None
    pieces: Iterator[bytes]


@dataclass
class _Copy:
    content: bytes | IO[bytes]
    """A temporary file is deleted with its last reference, so never while it is in use."""
    size: int
    version: str | None
    confirmed_at: float
    used_at: float = field(default_factory=time.monotonic)

    @property
    def on_disk(self) -> bool:
        return not isinstance(self.content, bytes)

    @property
    def source(self) -> Source:
        return self.content if isinstance(self.content, bytes) else Path(self.content.name)

    def exists(self) -> bool:
        """False if something has cleaned the temporary folder."""
        return isinstance(self.source, bytes) or self.source.exists()


class DownloadCache:
    """Another process may replace or delete a blob, so its version is checked before each use.

    A copy whose version has not been confirmed for `keep_seconds` is dropped, which bounds how
    long it outlives its blob. Blobs of up to `small_bytes` are held in memory.
    """

    def __init__(
        self,
        download: Callable[[str], Download],
        version_of: Callable[[str], str | None],
        *,
        small_bytes: int,
        keep_seconds: float,
    ) -> None:
        self._download, self._version_of = download, version_of
        self._small_bytes, self._keep_seconds = small_bytes, keep_seconds
        self._copies: dict[str, _Copy] = {}
        """The one that was used longest ago comes first."""
        self._downloading: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._sweeping = False

    @contextmanager
    def source(self, name: str) -> Iterator[Source]:
        if (copy := self._confirmed(name)) is None:
            with self._lock:
                downloading = self._downloading.setdefault(name, threading.Lock())
            with downloading:  # Threads that want the same blob share one download.
                copy = self._confirmed(name) or self._fetch(name)
        with self._lock:
            copy.used_at = time.monotonic()
            if name in self._copies:
                self._copies[name] = self._copies.pop(name)
        yield copy.source

    def discard(self, name: str) -> None:
        with self._lock:
            self._copies.pop(name, None)

    def _confirmed(self, name: str) -> _Copy | None:
        """The copy, if there is one and the blob is still the same."""
        if name not in self._copies:
            return None
        try:
            version = self._version_of(name)
        except NotFound:
            version = None
        # It is looked up only now, so that waiting for the store keeps no dropped copy alive.
        with self._lock:
            copy = self._copies.get(name)
            if copy and version and copy.version == version and copy.exists():
                copy.confirmed_at = time.monotonic()
                return copy
            self._copies.pop(name, None)
        return None

    def _fetch(self, name: str) -> _Copy:
        size, version, pieces = self._download(name)
        content: bytes | IO[bytes]
        if size <= self._small_bytes:
            content = b"".join(pieces)
        else:
            content = tempfile.NamedTemporaryFile()  # noqa: SIM115  (see `_Copy.content`)
            content.writelines(pieces)
            content.flush()
        copy = _Copy(content, size, version, time.monotonic())
        with self._lock:
            self._copies[name] = copy
            self._evict(on_disk=copy.on_disk)
            if not self._sweeping:
                self._sweeping = True
                threading.Thread(target=self._sweep, daemon=True).start()
        return copy

    def _evict(self, *, on_disk: bool) -> None:
        """Small and large copies have separate budgets, so a run of scans evicts no long file."""
        names = [name for name, copy in self._copies.items() if copy.on_disk == on_disk]
        budget = _DISK_BYTES if on_disk else _MEMORY_BYTES
        for rank, name in enumerate(reversed(names)):
            budget -= self._copies[name].size
            if rank and (budget < 0 or rank >= _MAX_COPIES):
                del self._copies[name]

    def _sweep(self) -> None:
        while True:
            time.sleep(self._keep_seconds / 8)
            with self._lock:
                due = self._drop_unconfirmed()
                if not self._copies:
                    self._sweeping = False
                    return
            if due:
                # In a thread of its own, so that a store that hangs cannot hold up the dropping.
                threading.Thread(target=self._renew, args=[due], daemon=True).start()

    def _drop_unconfirmed(self) -> list[str]:
        """Returns the long files that are still wanted, and will be dropped unless confirmed."""
        now, limit = time.monotonic(), self._keep_seconds * 7 / 8
        self._copies = {n: c for n, c in self._copies.items() if now - c.confirmed_at < limit}
        return [
            name
            for name, copy in self._copies.items()
            if copy.on_disk
            and now - copy.confirmed_at > limit / 2
            and now - copy.used_at < _IDLE_SECONDS
        ]

    def _renew(self, names: list[str]) -> None:
        with suppress(Unavailable):
            for name in names:
                self._confirmed(name)
