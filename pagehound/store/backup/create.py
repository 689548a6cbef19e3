"""Writing a whole installation to one archive, while it runs."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple, get_args

import msgspec

from pagehound.errors import NotFound
from pagehound.jobs.types import FileKind
from pagehound.records import DocumentRecord
from pagehound.store.backup.archive import Member, write_archive
from pagehound.store.backup.snapshot import Command, encode, snapshot
from pagehound.store.blobs import SMALL_FILE_BYTES, Blobs
from pagehound.store.collection import collection_of_key
from pagehound.store.documents import original_name
from pagehound.store.formats import stored_format, with_home
from pagehound.store.journal import leased
from pagehound.store.sealed_files import file_name
from pagehound.store.store import COLLECTIONS, Store

BLOBS_AT_ONCE = 16
"""A blob in S3 costs a round trip, and one in a folder a sync."""

_MEMBER_BYTES = 2**20
_ABSENT, _PART, _UNOPENED, _UPLOAD = range(4)
_decode = msgspec.msgpack.Decoder(DocumentRecord).decode


class Contents(NamedTuple):
    collections: int
    documents: int


class Inventory:
    """The blobs that a run of commands refers to at its end. Keeps a byte a document."""

    def __init__(self) -> None:
        self._collections: dict[bytes, bytes] = {}
        self._sealed: dict[tuple[str, str], dict[bytes, bytes]] = defaultdict(dict)
        self._documents: dict[str, bytearray] = defaultdict(bytearray)

    def follow(self, command: Command) -> None:
        name, key, *rest = command
        if name not in (b"HSET", b"HDEL"):
            return
        fields, values = (rest[::2], rest[1::2]) if name == b"HSET" else (rest, [b""] * len(rest))
        entries, collection_id = zip(fields, values, strict=True), collection_of_key(key)
        if with_home(key) == COLLECTIONS.encode():
            self._collections.update(entries)
        elif collection_id and (table := key.partition(b"}:")[2].decode()) in get_args(FileKind):
            self._sealed[collection_id, table].update(entries)
        elif collection_id and key.endswith(b"}:documents"):
            kinds = self._documents[collection_id]
            for field, data in entries:
                if (number := int(field)) >= len(kinds):
                    kinds.extend(bytes(number + 1 - len(kinds)))
                kinds[number] = _kind(_decode(data)) if data else _ABSENT

    def blobs(self) -> Iterator[tuple[str, bool]]:
        """Each name, and whether it must exist: a file that was too large was never stored."""
        for collection_id in self.collection_ids():
            for table in get_args(FileKind):
                for slot, token in self._sealed[collection_id, table].items():
                    if token:
                        yield file_name(collection_id, table, int(slot), token.decode()), True
            for number, kind in enumerate(self._documents[collection_id]):
                if kind in (_UNOPENED, _UPLOAD):
                    yield original_name(collection_id, number), kind == _UPLOAD

    def contents(self) -> Contents:
        kinds = [self._documents[collection_id] for collection_id in self.collection_ids()]
        return Contents(len(kinds), sum(len(each) - each.count(_ABSENT) for each in kinds))

    def collection_ids(self) -> list[str]:
        return [found.decode() for found in self._collections.values() if found]


def _kind(document: DocumentRecord) -> int:
    return _PART if document.parent else _UPLOAD if document.page_count else _UNOPENED


def back_up(store: Store, file: IO[bytes]) -> Contents:
    """In the format that the store has, since an older Pagehound may still be serving it."""
    inventory = Inventory()

    def members(spool: IO[bytes]) -> Iterator[Member]:
        yield from _command_members(snapshot(store.redis, lease, spool), inventory)
        yield from _blob_members(store.blobs, inventory.blobs())

    with tempfile.TemporaryFile() as spool, leased(store.redis) as lease:
        write_archive(file, members(spool), stored_format(store.redis))
    return inventory.contents()


def _command_members(batches: Iterator[list[Command]], inventory: Inventory) -> Iterator[Member]:
    number = 0
    while True:
        content = bytearray()
        for commands in batches:
            for command in commands:
                inventory.follow(command)
            content += encode(commands)
            if len(content) >= _MEMBER_BYTES:
                break
        if not content:
            return
        yield Member(f"redis/{number:08}", len(content), [bytes(content)])
        number += 1


def _blob_members(blobs: Blobs, wanted: Iterator[tuple[str, bool]]) -> Iterator[Member]:
    def begin(name: str, required: bool) -> Member | None:
        try:
            return Member(f"blobs/{name}", *blobs.stream(name))
        except NotFound:
            if not required:
                return None
            raise NotFound(
                f"The blob store lacks {name}, so the backup would be incomplete. "
                "Check --data-dir or PAGEHOUND_BLOB_URL."
            ) from None

    def fetch_if_small(name: str, required: bool) -> Member | None:
        """A long download is not held open while it waits for its turn."""
        member = begin(name, required)
        if member is None or member.size > SMALL_FILE_BYTES:
            return None
        return member._replace(pieces=list(member.pieces))

    with ThreadPoolExecutor(BLOBS_AT_ONCE) as pool:
        while batch := list(islice(wanted, BLOBS_AT_ONCE)):
            small = pool.map(fetch_if_small, *zip(*batch, strict=True))
            for blob, fetched in zip(batch, small, strict=True):
                if member := fetched or begin(*blob):
                    yield member


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path` once it is whole and synced."""
    descriptor, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
