"""The ledger of work that is owed.

A job enters the ledger in the transaction that makes it necessary, and leaves it when it has
run to its end. The queues only carry it to a worker, and are refilled from here, so no crash
between the two can lose it.
"""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from pagehound.errors import Unavailable
from pagehound.store.connection import Client
from pagehound.store.journal import JOURNALLED
from pagehound.store.transaction import Transaction

Queue = Literal["descriptor", "crf", "delivery", "upkeep"]
QUEUES: tuple[Queue, ...] = get_args(Queue)

_QUEUE_OF: dict[str, Queue] = {
    "advance": "descriptor",
    "describe": "descriptor",
    "read": "crf",
    "read-words": "crf",
    "revise": "crf",
    "deliver": "delivery",
    "pack": "upkeep",
    "refit": "upkeep",
    "erase": "upkeep",
    "redact": "upkeep",
    "find-unredacted": "upkeep",
    "drop": "upkeep",
    "discard-originals": "upkeep",
    "discard-pack": "upkeep",
    "forget": "upkeep",
    "compact": "upkeep",
}
ATTEMPTS = "ph:attempts"

_BEGIN = """
local due = redis.call('ZSCORE', KEYS[1], ARGV[1])
if not due or tonumber(due) > tonumber(ARGV[2]) then return false end
return {due, redis.call('HINCRBY', KEYS[2], ARGV[1], 1)}
"""
# A job that was staged again while it ran has a new time, and stays.
_END = """
if ARGV[4] == '1' then redis.call('HDEL', KEYS[2], ARGV[1]) end
local due = redis.call('ZSCORE', KEYS[1], ARGV[1])
if due ~= ARGV[2] then return due end
if ARGV[3] == '' then
  redis.call('ZREM', KEYS[1], ARGV[1])
  return false
end
redis.call('ZADD', KEYS[1], ARGV[3], ARGV[1])
return ARGV[3]
"""


class Job(NamedTuple):
    """Ids only, never users' text. No argument holds a space."""

    name: str
    collection: str
    arguments: tuple[int | str, ...] = ()

    @classmethod
    def parse(cls, key: str) -> "Job":
        name, collection, *arguments = key.split(" ")
        return cls(name, collection, tuple(arguments))

    @property
    def key(self) -> str:
        return " ".join((self.name, self.collection, *map(str, self.arguments)))

    @property
    def queue(self) -> Queue:
        return _QUEUE_OF[self.name]


class Run(NamedTuple):
    job: Job
    due: bytes
    attempt: int
    """Counts from 1, and includes the runs that died with their worker."""


def _ledger(queue: Queue) -> str:
    return f"ph:due:{queue}"


class Ledger:
    def __init__(self, redis: Client) -> None:
        self._redis = redis
        self._begin = redis.register_script(_BEGIN)
        self._end = redis.register_script(JOURNALLED + _END)
        self.announce: Callable[[Job], object] = lambda job: None
        """Hands a due job to its queue. Without it, the job waits for the next sweep."""

    def stage(self, transaction: Transaction, job: Job, *, at: float | None = None) -> None:
        transaction.do("ZADD", _ledger(job.queue), at or time.time(), job.key)
        if at is None:
            transaction.after_commit(lambda: self.announce(job))

    def add(self, job: Job, *, at: float | None = None) -> None:
        transaction = Transaction(self._redis)
        self.stage(transaction, job, at=at)
        transaction.commit()

    def stage_reprieve(self, transaction: Transaction, job: Job, at: int) -> None:
        """Cancel a job that was added for the time `at`, committing only if it never began."""
        if time.time() >= at:
            raise Unavailable("Writing to the blob store took too long. Try again.")
        transaction.expect("HEXISTS", ATTEMPTS, job.key, reply=0)
        transaction.expect("ZSCORE", _ledger(job.queue), job.key, reply=at)
        self.stage_cancel(transaction, job)

    def stage_cancel(self, transaction: Transaction, job: Job) -> None:
        transaction.do("ZREM", _ledger(job.queue), job.key)

    def begin(self, job: Job) -> Run | None:
        """None if the job is no longer owed, or not yet."""
        reply = self._begin([_ledger(job.queue), ATTEMPTS], [job.key, time.time()])
        return Run(job, *reply) if reply else None

    def end(self, run: Run, *, again: float | None, forgive: bool = True) -> bool:
        """Strike the job out, or owe it `again` at that time. True if it is due at once."""
        arguments = [run.job.key, run.due, again or "", int(forgive)]
        due = self._end([_ledger(run.job.queue), ATTEMPTS], arguments)
        return due is not None and float(due) <= time.time()

    def overdue(self, queue: Queue, limit: int) -> list[Job]:
        keys = self._redis.zrangebyscore(_ledger(queue), "-inf", time.time(), start=0, num=limit)
        return [Job.parse(key.decode()) for key in keys]

    def backlog(self, queue: Queue) -> tuple[int, float]:
        """How many jobs are due, and for how many seconds the oldest has been."""
        now = time.time()
        oldest = self._redis.zrange(_ledger(queue), 0, 0, withscores=True)
        depth = self._redis.zcount(_ledger(queue), "-inf", now)
        return depth, max(now - oldest[0][1], 0) if oldest else 0
