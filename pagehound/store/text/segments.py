"""The manifest: which segment files hold a collection's sealed postings. No row is in two."""

import mmap
import resource
import secrets
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pagehound.errors import Busy, InternalFault
from pagehound.imaging.sources import Source
from pagehound.store.collection import Collection
from pagehound.store.sealed_files import SealedFiles
from pagehound.store.transaction import Transaction
from pagehound.words.search.segment import Segment

Content = bytes | mmap.mmap

_OPEN_FILES = 60_000
"""Just under the number of mappings that Linux allows a process by default."""


class SegmentFile(NamedTuple):
    name: str
    token: bytes
    rows: range
    """From its first row to its last. Those between may be in other segments."""
    entries: int
    checksum: int

    def is_intact(self, content: Content) -> bool:
        return zlib.crc32(content) == self.checksum

    def damaged(self) -> InternalFault:
        return InternalFault(
            f"The file {self.name} in the blob store is damaged. Restore a backup."
        )


def allow_many_mappings() -> None:
    """Each mapping holds a file descriptor, and many systems start a process with only 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def mapped(source: Source) -> Content:
    """A mapping outlives its file's name."""
    if not isinstance(source, Path):
        return source
    with source.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.peek(1) else b""


class Segments:
    """The manifest as it was when this was made, or last changed through it."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._files = SealedFiles(collection, "segments")
        self._revision_key = self._files.key + ":revision"
        self.revision: bytes | None
        self._load()

    def open(self, file: SegmentFile) -> Segment:
        """For merging. It is checked, so that no damage passes into a new file."""
        with self._collection.store.blobs.source(file.name) as source:
            if not file.is_intact(content := mapped(source)):
                raise file.damaged()
        return Segment.from_buffer(content)

    def rows_of(self, file: SegmentFile) -> Sequence[int]:
        with self._collection.store.blobs.source(file.name) as source:
            rows: list[int] = Segment.from_buffer(mapped(source)).rows.tolist()
        return rows

    def replace(
        self,
        old: Sequence[SegmentFile],
        new: Sequence[Segment],
        *,
        erasing: bool = False,
        also: Callable[[Transaction], None] = lambda _: None,
    ) -> None:
        """Raises `Busy` if another worker has changed the manifest. `also` commits with it."""
        collection, contents = self._collection, {}
        for segment in new:
            content = segment.to_bytes()
            label = f"{segment.rows[-1] + 1}_{len(segment)}_{zlib.crc32(content)}_"
            contents[int(segment.rows[0])] = label, content

        def attempt(transaction: Transaction) -> None:
            if collection.redis.get(self._revision_key) != self.revision:
                raise Busy("Another worker has sealed the collection's text meanwhile.")
            transaction.expect("GET", self._revision_key, reply=self.revision)
            transaction.do("SET", self._revision_key, revision)
            tokens = {file.rows.start: file.token for file in old}
            self._files.stage(transaction, tokens, drafts, erasing=erasing)
            collection.log.stage(transaction, "words", range(0))
            also(transaction)

        revision = secrets.token_hex(8).encode()
        with self._files.drafting(contents) as drafts:
            collection.transact(attempt)
        self._load()
        self.revision = revision  # If another has come since, the next change must fail.

    def revoke_drafts(self) -> None:
        self._files.revoke_drafts()

    def _load(self) -> None:
        self.revision = self._collection.redis.get(self._revision_key)
        self.files: list[SegmentFile] = []
        for first, token in sorted(self._files.current().items()):
            stop, entries, checksum = map(int, token.split(b"_")[:3])
            name = self._files.name(first, token)
            self.files.append(SegmentFile(name, token, range(first, stop), entries, checksum))
