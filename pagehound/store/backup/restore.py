"""Filling an empty store from an archive.

A collection's keys and blobs can be reached only through the keys that belong to none: the
directory, the signposts and the like. Those are written under other names, and one transaction
renames them once the whole archive has proved sound. Until then the store serves nothing of it.
"""

import re
import secrets
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace
from redis import RedisError, ResponseError

from pagehound.errors import Conflict, DamagedArchive, NotFound, Unavailable
from pagehound.records import CollectionRecord
from pagehound.store.backup.archive import Member, read_archive, whole
from pagehound.store.backup.create import BLOBS_AT_ONCE, Contents, Inventory
from pagehound.store.backup.snapshot import Command, decode, is_local, replay
from pagehound.store.blobs import SMALL_FILE_BYTES
from pagehound.store.collection import Collection, collection_of_key, stage_record
from pagehound.store.connection import is_outage
from pagehound.store.formats import FORMAT_KEY, FORMAT_VERSION, stored_format, with_home
from pagehound.store.journal import leased
from pagehound.store.migration.runner import finish_migration, stage_beginning
from pagehound.store.nodes import scan, steady, unlink
from pagehound.store.signposts import SIGNPOSTS
from pagehound.store.slots import SHARED, home_of, shared_key
from pagehound.store.store import GENERATION, RESTORING, Store
from pagehound.store.transaction import Transaction, transact

_BLOBS_A_BATCH = 64
_SHARED, _STAGED = shared_key("").encode(), shared_key("staged:").encode()
_TRACE = re.compile(rb"ph:{[^}]+}:(jobs:|due:|attempts|delivery-totals)")
"""What a store that was emptied by deleting everything still holds."""
_NOT_EMPTY = "The store is not empty. Restore into a new --data-dir, or an empty Redis and bucket."


def restore(store: Store, file: IO[bytes]) -> Contents:
    version, members = read_archive(file)
    stored_format(store.redis)
    with leased(store.redis) as lease:
        _undo(store)
        unlink(store.redis, _require_empty(store, lambda _: False))
        if any(store.blobs.names("")):
            raise Conflict(_NOT_EMPTY)
        store.redis.set(FORMAT_KEY, FORMAT_VERSION)
        loader = _Loader(store)
        try:
            with steady(store.redis):  # A failover could lose some of what was loaded.
                loader.load(members)
                for collection_id in loader.inventory.collection_ids():
                    record = _with_new_suffix(store, collection_id)
                    transact(store.redis, partial(stage_record, record=record))
            lease.renew()
            store.change_directory(partial(_stage_opening, store, version))
        except BaseException:
            with suppress(RedisError, Unavailable):
                _undo(store)
            raise
    store.ledger.signpost([SHARED, *loader.claimed])
    finish_migration(store)
    return loader.inventory.contents()


class _Loader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.claimed: set[str] = set()
        self.inventory = Inventory()

    def load(self, members: Iterator[Member]) -> None:
        self._store.redis.sadd(RESTORING, "")
        with ThreadPoolExecutor(BLOBS_AT_ONCE) as pool:
            writing: list[Future[None]] = []
            for batch in self._small_blobs(members):
                writing.append(pool.submit(self._store.blobs.put, batch))
                if len(writing) > BLOBS_AT_ONCE:
                    writing.pop(0).result()
            for write in writing:
                write.result()

    def _small_blobs(self, members: Iterator[Member]) -> Iterator[dict[str, bytes]]:
        """In batches, whose syncs share their cost. The other members are loaded on the way."""
        batch: dict[str, bytes] = {}
        for member in members:
            part, _, name = member.name.partition("/")
            if part == "redis":
                for commands in decode(whole(member)):
                    self._run(commands)
                continue
            self._claim(name.partition("/")[0])
            if member.size > SMALL_FILE_BYTES:
                self._put_large(name, member)
                continue
            batch[name] = whole(member).read()
            if len(batch) == _BLOBS_A_BATCH or sum(map(len, batch.values())) > SMALL_FILE_BYTES:
                yield batch
                batch = {}
        yield batch

    def _run(self, commands: list[Command]) -> None:
        try:
            for command in commands:
                self.inventory.follow(command)
            placed = [(name, self._place(key), *rest) for name, key, *rest in commands]
            replay(self._store.redis, placed)
        except (ResponseError, ValueError, MemoryError, msgspec.DecodeError) as error:
            if is_outage(error):
                raise
            raise DamagedArchive(f"The archive is damaged: {error}") from None

    def _place(self, key: bytes) -> bytes:
        if collection_id := collection_of_key(key):
            self._claim(collection_id)
            return key
        return _STAGED + with_home(key).removeprefix(_SHARED)

    def _claim(self, collection_id: str) -> None:
        """Note it before anything of it is written, so that even a killed restore is undone."""
        if collection_id not in self.claimed:
            self._store.redis.sadd(RESTORING, collection_id)
            self.claimed.add(collection_id)

    def _put_large(self, name: str, member: Member) -> None:
        with tempfile.NamedTemporaryFile() as file:
            file.writelines(member.pieces)
            file.flush()
            self._store.blobs.put({name: Path(file.name)})


def _keys(store: Store) -> Iterator[bytes]:
    with steady(store.redis):
        for keys in scan(store.redis, "ph:*"):
            yield from keys


def _require_empty(store: Store, is_allowed: Callable[[bytes], object]) -> list[bytes]:
    """Returns the traces of earlier use."""
    traces = []
    for key in _keys(store):
        if _TRACE.match(with_home(key)) or key.startswith(SIGNPOSTS.encode()):
            traces.append(key)
        elif not (is_local(key) or is_allowed(key)):
            raise Conflict(_NOT_EMPTY)
    return traces


def _stage_opening(store: Store, version: int, transaction: Transaction) -> None:
    # A front end may be running, and someone may have used it meanwhile.
    own = _STAGED, RESTORING.encode()
    _require_empty(store, lambda key: collection_of_key(key) or key.startswith(own))
    for key in {key for key in _keys(store) if key.startswith(_STAGED)}:
        transaction.do("RENAME", key, _SHARED + key.removeprefix(_STAGED))
    if version < FORMAT_VERSION:
        stage_beginning(transaction)
    transaction.do("DEL", RESTORING)
    transaction.do("SET", GENERATION, secrets.token_hex(8))
    # Documents that were deleted during the backup have passed through the append-only file.
    store.stage_compaction(transaction)


def _with_new_suffix(store: Store, collection_id: str) -> CollectionRecord:
    """So that no id is given out again which was given after the backup."""
    try:
        collection = Collection(store, collection_id, migrating=True)
        (last,) = collection.counters("last_document")
    except (NotFound, ResponseError, ValueError, msgspec.DecodeError) as error:
        if is_outage(error):
            raise
        raise DamagedArchive(
            "The archive is damaged: a collection's record is missing, or cannot be read."
        ) from None
    restores = (*collection.record.restores, (last, f"_{secrets.token_hex(4)}"))
    return replace(collection.record, restores=restores)


def _undo(store: Store) -> None:
    """Remove what an unfinished restore wrote, if there was one."""
    if not (claimed := [found.decode() for found in store.redis.smembers(RESTORING)]):
        return
    collection_ids = set(filter(None, claimed))
    written = (k for k in _keys(store) if k.startswith(_STAGED) or home_of(k) in collection_ids)
    while batch := list(islice(written, 1000)):
        unlink(store.redis, batch)
    for collection_id in collection_ids:
        store.blobs.delete_folder(collection_id)
    ending = Transaction(store.redis)
    ending.do("DEL", RESTORING)
    store.stage_compaction(ending)
    ending.commit()
