"""Files in the blob store that never change, and the hash in Redis that names the current ones.

A file's successor gets a new name, and one transaction points to it. The old file is deleted a
little later, when no process has it mapped any more.
"""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from redis import RedisError

from pagehound.errors import Busy, PagehoundError
from pagehound.jobs.types import DiscardFile, EraseFile, FileKind
from pagehound.store.collection import Collection
from pagehound.store.store import Store, key_prefix
from pagehound.store.transaction import Transaction


def file_name(collection_id: str, kind: str, slot: int, token: str) -> str:
    return f"{collection_id}/{kind}/{slot}-{token}"


Draft = DiscardFile
"""A file that is in the blob store and not yet recorded, as the job that would delete it."""


class SealedFiles:
    """Of one kind. Each fills a numbered slot, and a token tells it from its predecessors."""

    def __init__(self, collection: Collection, kind: FileKind) -> None:
        self._collection, self._kind = collection, kind
        self.key = collection.prefix + kind
        self._drafts = f"{self.key}:drafts"

    def name(self, slot: int, token: bytes) -> str:
        return file_name(self._collection.id, self._kind, slot, token.decode())

    def current(self) -> dict[int, bytes]:
        return {
            int(slot): token for slot, token in self._collection.redis.hgetall(self.key).items()
        }

    @contextmanager
    def drafting(self, contents: Mapping[int, tuple[str, bytes]]) -> Iterator[list[Draft]]:
        """Write files, for `stage` to record. Each slot has the start of a token, and bytes."""
        collection, store = self._collection, self._collection.store
        drafts, blobs = [], {}
        for slot, (label, content) in contents.items():
            token = label + secrets.token_hex(4)
            drafts.append(Draft(collection.id, self._kind, slot, token))
            blobs[self.name(slot, token.encode())] = content
        collection.transact(partial(self._stage_announcement, drafts))
        try:
            store.blobs.put(blobs)
            yield drafts
        except Exception:
            # They may hold a page that has been deleted meanwhile. The job checks that they were
            # not recorded after all.
            with suppress(RedisError, PagehoundError):
                for draft in drafts:
                    store.ledger.add(draft)
            raise

    def stage(
        self,
        transaction: Transaction,
        old: Mapping[int, bytes],
        new: list[Draft],
        *,
        erasing: bool,
    ) -> None:
        """Put `new` in the place of `old`, on which `transaction` must depend."""
        collection, store = self._collection, self._collection.store
        unmapped_at = time.time() + store.settings.erase_seconds / 4
        for slot, token in old.items():
            transaction.do("HDEL", self.key, slot)
            job = (EraseFile if erasing else DiscardFile)(
                collection.id, self._kind, slot, token.decode()
            )
            collection.enqueue(transaction, job, at=unmapped_at)
        for draft in new:
            if not collection.redis.hexists(self._drafts, draft.token):
                raise Busy("A file was discarded before it could be recorded.")
            transaction.expect("HEXISTS", self._drafts, draft.token, reply=1)
            store.ledger.cancel(transaction, draft)
            transaction.do("HDEL", self._drafts, draft.token)
            transaction.do("HSET", self.key, draft.slot, draft.token)

    def revoke_drafts(self) -> None:
        """A worker that was killed may have left one that holds a page which is now deleted."""
        collection = self._collection

        def attempt(transaction: Transaction) -> None:
            for token, slot in collection.redis.hgetall(self._drafts).items():
                transaction.expect("HEXISTS", self._drafts, token, reply=1)
                transaction.do("HDEL", self._drafts, token)
                job = EraseFile(collection.id, self._kind, int(slot), token.decode())
                collection.enqueue(transaction, job)

        collection.transact(attempt)

    def _stage_announcement(self, drafts: list[Draft], transaction: Transaction) -> None:
        deadline = self._collection.store.orphan_deadline()
        for draft in drafts:
            self._collection.enqueue(transaction, draft, at=deadline)
            transaction.do("HSET", self._drafts, draft.token, draft.slot)


def discard_file(store: Store, job: DiscardFile) -> None:
    key = key_prefix(job.collection) + job.kind
    # Once it is no draft, it cannot become the current file.
    if store.redis.hexists(f"{key}:drafts", job.token):
        revocation = Transaction(store.redis)
        revocation.do("HDEL", f"{key}:drafts", job.token)
        revocation.commit()
    if store.redis.hget(key, job.slot) != job.token.encode():
        store.delete_blobs([file_name(job.collection, job.kind, job.slot, job.token)])
