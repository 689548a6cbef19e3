"""An installation's whole state: Redis, blobs, and the collections in them."""

import math
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from pagehound.errors import Misconfigured, NotFound, Unavailable
from pagehound.jobs.types import Compact
from pagehound.settings import Settings
from pagehound.store.blobs import open_blobs
from pagehound.store.connection import await_server, connect
from pagehound.store.formats import stored_format
from pagehound.store.journal import postpone_during_backup
from pagehound.store.ledger import Ledger
from pagehound.store.nodes import await_replicas
from pagehound.store.requirements import check_server
from pagehound.store.slots import SHARED, shared_key
from pagehound.store.slots import key_prefix as key_prefix
from pagehound.store.transaction import Transaction, transact

T = TypeVar("T")

GENERATION = shared_key("generation")
"""A token that a restore changes, so that every cache of the store is dropped."""

RESTORING = shared_key("restoring")
"""Exists while a restore is unfinished: the ids of the collections that it has begun."""

COLLECTIONS = shared_key("collections")
DIRECTORY_REVISION = shared_key("directory")
SEQUEL = shared_key("sequel")
"""What the last change of the directory has yet to do in collections."""

_SWEPT_AT_ONCE = 500  # collections


class Store:
    def __init__(self, settings: Settings) -> None:
        if settings.redis_url is None or settings.blob_url is None:
            raise Misconfigured(
                "Set PAGEHOUND_REDIS_URL and PAGEHOUND_BLOB_URL, "
                "or use `pagehound serve`, which needs neither."
            )
        self.settings = settings
        self.redis_url = settings.redis_url.get_secret_value()
        self.redis = connect(self.redis_url)
        self.blobs = open_blobs(
            settings.blob_url,
            machine_role=settings.s3_machine_role,
            stall_seconds=settings.stall_seconds,
            erase_seconds=settings.erase_seconds,
        )
        self.ledger = Ledger(self.redis)
        self._directory: tuple[bytes | None, Mapping[str, str]] = None, {}
        self._next_swept = 0
        self.last_ids: dict[str, str] = {}
        """By name, the ids that collections had when this process last opened them."""

    def check(self) -> None:
        """Wait for Redis, and refuse one that is unfit or holds a later format."""
        await_server(self.redis)
        check_server(self.redis, allow_unsafe=self.settings.allow_unsafe_redis)
        stored_format(self.redis)
        self.refuse_half_restored()
        self.check_blobs()

    def check_blobs(self) -> None:
        try:
            any(self.blobs.names("none"))
        except (NotFound, Unavailable):
            raise Unavailable(
                "Cannot list the blob store. Check PAGEHOUND_BLOB_URL, that its bucket exists, "
                "and the AWS_* variables."
            ) from None

    def refuse_half_restored(self) -> None:
        if self.redis.exists(RESTORING) or self.redis.exists("ph:restoring"):  # format 1
            raise Misconfigured(
                "A restore into this store has not finished. "
                "Wait for it or, if it was interrupted, run `pagehound restore` again."
            )

    def collection_ids(self) -> Mapping[str, str]:
        """By name, in order. They are read again only when the directory has changed."""
        revision, (known_revision, ids) = self.redis.get(DIRECTORY_REVISION), self._directory
        if revision is None or revision != known_revision:
            found = self.redis.hgetall(COLLECTIONS)
            ids = {name.decode(): found[name].decode() for name in sorted(found)}
            self._directory = revision, ids
        return ids

    def collection_id(self, name: str) -> str | None:
        found = self.redis.hget(COLLECTIONS, name)
        return found.decode() if found else None

    def has_collection(self, collection_id: str) -> bool:
        return bool(self.redis.hexists(key_prefix(collection_id) + "state", "revision"))

    def stage_name(self, transaction: Transaction, name: str, collection_id: str | None) -> None:
        if collection_id:
            transaction.do("HSET", COLLECTIONS, name, collection_id)
        else:
            transaction.do("HDEL", COLLECTIONS, name)

    def change_directory(self, attempt: Callable[[Transaction], T]) -> T:
        """A transaction on the shared keys that say which collections, lexicons and keys exist."""

        def guarded(transaction: Transaction) -> T:
            revision = self.redis.get(DIRECTORY_REVISION)
            transaction.expect("GET", DIRECTORY_REVISION, reply=revision)
            transaction.do("SET", DIRECTORY_REVISION, secrets.token_hex(8))
            return attempt(transaction)

        return transact(self.redis, guarded)

    def sweep(self) -> None:
        """Lead workers to the jobs of the next few hundred collections, in case nothing does."""
        ids = list(self.collection_ids().values())
        start = self._next_swept if self._next_swept < len(ids) else 0
        self._next_swept = start + _SWEPT_AT_ONCE
        self.ledger.signpost([SHARED, *ids[start : self._next_swept]])

    def delete_blobs(self, names: Iterable[str]) -> None:
        """For blobs to which nothing refers any more. Raises `Postponed` during a backup."""
        names = list(names)
        self.prepare_deletion({name.partition("/")[0] for name in names})
        self.blobs.delete(names)

    def prepare_deletion(self, homes: Iterable[str]) -> None:
        """Raises while a backup, or a replica that may take over, could still refer to a blob."""
        postpone_during_backup(self.redis)
        for home in homes:
            await_replicas(self.redis, home)

    def orphan_deadline(self) -> int:
        """When a blob that is written now, and never recorded, may be discarded."""
        return math.ceil(time.time() + self.settings.orphan_seconds)

    def next_erasure_round(self) -> float:
        """When files are next rewritten without what was deleted. Deletions share a round."""
        period = self.settings.erase_seconds / 3
        return (math.floor(time.time() / period) + 1) * period

    def next_sealing_round(self) -> float:
        """When new text is next sealed: between rounds of erasure, which write the same files."""
        return min(self.next_erasure_round() + self.settings.erase_seconds / 6, time.time() + 30)

    def erasure_overdue(self) -> float:
        """By how many seconds the oldest deletion that is not yet erased is late."""
        since = self.ledger.erasing_since()
        return max(time.time() - since - self.settings.erase_seconds, 0) if since else 0

    def stage_compaction(self, transaction: Transaction) -> None:
        """Every transaction that deletes users' content calls this."""
        transaction.frees_memory = True
        at = self.next_erasure_round() + 0.1 if transaction.home == SHARED else None
        self.ledger.enqueue(transaction, Compact(transaction.home), at=at)
