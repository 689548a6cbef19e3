"""The ledger of unfinished jobs, from which workers lease their jobs.

A job enters the ledger in the transaction that makes it necessary, and leaves it when it has run
to its end, so no crash can lose it. Each queue has these keys, under `ph:jobs:QUEUE:`.

| Key         | Type       | Holds                                                        |
| ----------- | ---------- | ------------------------------------------------------------ |
| `later`     | sorted set | jobs that are not due yet, by their time                     |
| `due:LINE`  | sorted set | the due jobs of one line, by how long they have waited       |
| `lines`     | sorted set | the lines that have due jobs, by whose turn it is            |
| `newest`    | hash       | the lines whose next turn goes to their newest job           |
| `leases`    | sorted set | running jobs, by when their worker counts as dead            |
| `again`     | sorted set | running jobs that were enqueued anew, by their time          |

A line holds a collection's jobs of one priority. Lines take turns, a less urgent one less often.
Within a line the oldest and the newest job take turns, so that neither a backlog nor what arrives
behind it has to wait for the other.
"""

import secrets
import time
from collections.abc import Iterable
from typing import NamedTuple

from pagehound.errors import Unavailable
from pagehound.jobs.queues import QUEUES, Priority, Queue
from pagehound.jobs.types import Job, parse_job
from pagehound.store.connection import Client
from pagehound.store.journal import script
from pagehound.store.transaction import Transaction

_ERASING = "ph:jobs:erasing"
"""Jobs that erase something, by the time of the earliest deletion that they have yet to cover."""

# These describe the workers of one installation, and no backup holds them.
_LOCAL = ("attempts", "failing", "holders", "wake", "workers")

# Times stay strings from end to end, because Lua would round them.
_SHARED = """
local function keep_earliest(set, job, at)
  local old = unrecorded('ZSCORE', set, job)
  if not old or tonumber(at) < tonumber(old) then redis.call('ZADD', set, at, job) end
end
local function take_number(queue, line, now)
  redis.call('ZADD', queue .. 'lines', string.format('%.6f', now + line:match('%d+$')), line)
end
local function place(queue, job, at, now)
  if unrecorded('ZSCORE', queue .. 'leases', job) then
    return keep_earliest(queue .. 'again', job, at)
  end
  local line = job:match('^%S+')
  local due = queue .. 'due:' .. line
  if tonumber(at) <= tonumber(now) then
    redis.call('ZREM', queue .. 'later', job)
    keep_earliest(due, job, at)
    if not unrecorded('ZSCORE', queue .. 'lines', line) then take_number(queue, line, now) end
  elseif not unrecorded('ZSCORE', due, job) then
    keep_earliest(queue .. 'later', job, at)
  end
end
local function release(queue, job, now)
  redis.call('ZREM', queue .. 'leases', job)
  unrecorded('HDEL', queue .. 'holders', job)
  local again = unrecorded('ZSCORE', queue .. 'again', job)
  if again then
    redis.call('ZREM', queue .. 'again', job)
    place(queue, job, again, now)
  end
  return again
end
local function wake(queue) unrecorded('XADD', queue .. 'wake', 'MAXLEN', 1, '*', '', '') end
"""
_ENQUEUE = f"""{_SHARED}
local queue, job, at, now, erases = unpack(ARGV, first, last)
place(queue, job, at, now)
if erases == '1' then keep_earliest('{_ERASING}', job, now) end
wake(queue)
"""
_CLAIM = f"""{_SHARED}
local queue, holder, now, expiry, wanted, urgent_only = unpack(ARGV)
local function next_line()
  if urgent_only == '0' then return unrecorded('ZRANGE', queue .. 'lines', 0, 0)[1] end
  for _, line in ipairs(unrecorded('ZRANGE', queue .. 'lines', 0, 99)) do
    if line:match('%d+$') == '{Priority.URGENT.value}' then return line end
  end
end
local function until_now(set)
  return unrecorded('ZRANGEBYSCORE', queue .. set, '-inf', now, 'WITHSCORES', 'LIMIT', 0, 500)
end
local abandoned, ripe, claimed = until_now('leases'), until_now('later'), {{}}
for at = 1, #abandoned, 2 do
  release(queue, abandoned[at], now)
  place(queue, abandoned[at], now, now)
end
for at = 1, #ripe, 2 do place(queue, ripe[at], ripe[at + 1], now) end
for count = 1, tonumber(wanted) do
  local line = next_line()
  if not line then break end
  local due = queue .. 'due:' .. line
  local side = 0 - redis.call('HDEL', queue .. 'newest', line)
  local job, since = unpack(unrecorded('ZRANGE', due, side, side, 'WITHSCORES'))
  redis.call('ZREM', due, job)
  if unrecorded('EXISTS', due) == 0 then
    redis.call('ZREM', queue .. 'lines', line)
  else
    take_number(queue, line, now + count / 1e6)
    if side == 0 then redis.call('HSET', queue .. 'newest', line, '') end
  end
  redis.call('ZADD', queue .. 'leases', expiry, job)
  unrecorded('HSET', queue .. 'holders', job, holder)
  claimed[count] = {{job, since, unrecorded('HINCRBY', queue .. 'attempts', job, 1)}}
end
local woken = unrecorded('XREVRANGE', queue .. 'wake', '+', '-', 'COUNT', 1)[1]
local upcoming = unrecorded('ZRANGE', queue .. 'later', 0, 0, 'WITHSCORES')[2]
return {{claimed, woken and woken[1] or '0', upcoming or 'inf'}}
"""
_RENEW = """
local queue, worker, now, expiry = unpack(ARGV, 1, 4)
unrecorded('ZREMRANGEBYSCORE', queue .. 'workers', '-inf', now)
unrecorded('ZADD', queue .. 'workers', expiry, worker)
for at = 5, #ARGV, 2 do
  if unrecorded('HGET', queue .. 'holders', ARGV[at]) == ARGV[at + 1] then
    redis.call('ZADD', queue .. 'leases', expiry, ARGV[at])
  end
end
"""
_END = f"""{_SHARED}
local queue, job, holder, began, now, again, failing, counts = unpack(ARGV)
if unrecorded('HGET', queue .. 'holders', job) ~= holder then return end
local enqueued = release(queue, job, now)
if counts == '0' then unrecorded('HDEL', queue .. 'attempts', job) end
if failing == '1' then
  unrecorded('HSET', queue .. 'failing', job, '')
else
  unrecorded('HDEL', queue .. 'failing', job)
end
if again ~= '' then
  place(queue, job, again, now)
elseif unrecorded('ZSCORE', '{_ERASING}', job) then
  redis.call('ZREM', '{_ERASING}', job)
  if enqueued then redis.call('ZADD', '{_ERASING}', began, job) end
end
if enqueued or again ~= '' then wake(queue) end
"""


class Run(NamedTuple):
    """A job that a worker has leased."""

    job: Job
    waiting_since: float
    attempt: int
    """Counts from 1, and includes the runs that died with their worker."""
    holder: str
    began: float


class Claim(NamedTuple):
    runs: list[Run]
    position: bytes
    """Where `Ledger.wait` starts to look for new jobs."""
    upcoming: float
    """When the next job that is not yet due will be."""


class Backlog(NamedTuple):
    depth: int
    """Jobs that are due or running."""
    age: float
    """For how many seconds the oldest job that waits has been due."""
    failing: int
    """Jobs whose last attempt failed."""


def _prefix(queue: Queue) -> str:
    return f"ph:jobs:{queue}:"


LOCAL_KEYS = [_prefix(queue) + name for queue in QUEUES for name in _LOCAL]


class Ledger:
    def __init__(self, redis: Client) -> None:
        self._redis = redis
        # Workers must go on while Redis is full, since it is they who erase what was deleted.
        self._claim, self._renew, self._end = (
            redis.register_script(script(body, when_full=True)) for body in (_CLAIM, _RENEW, _END)
        )

    def enqueue(self, transaction: Transaction, job: Job, *, at: float | None = None) -> None:
        """Make `job` due at the time `at`, by default now. An enqueued job is not added twice.

        It keeps the earlier of its two times or, if it is running, runs once more afterwards.
        """
        now = time.time()
        transaction.call(_ENQUEUE, _prefix(job.queue), job.key, at or now, now, int(job.erases))

    def add(self, job: Job, *, at: float | None = None) -> None:
        transaction = Transaction(self._redis)
        self.enqueue(transaction, job, at=at)
        transaction.commit()

    def cancel(self, transaction: Transaction, job: Job) -> None:
        """For a job that is not yet due."""
        transaction.do("ZREM", _prefix(job.queue) + "later", job.key)

    def cancel_unbegun(self, transaction: Transaction, job: Job, at: int) -> None:
        """Cancel a job that was added for the time `at`, and commit only if it never began."""
        if time.time() >= at:
            raise Unavailable("Writing to the blob store took too long. Try again.")
        transaction.expect("ZSCORE", _prefix(job.queue) + "later", job.key, reply=at)
        self.cancel(transaction, job)

    def claim(
        self, queue: Queue, count: int, seconds: float, *, urgent_only: bool = False
    ) -> Claim:
        """Lease up to `count` jobs for `seconds`. Those whose lease has run out are due again."""
        now, holder = time.time(), secrets.token_hex(6)
        jobs, position, upcoming = self._claim(
            [], [_prefix(queue), holder, now, now + seconds, count, int(urgent_only)]
        )
        runs = [
            Run(parse_job(key), float(since), attempt, holder, now) for key, since, attempt in jobs
        ]
        return Claim(runs, position, float(upcoming))

    def wait(self, queue: Queue, claim: Claim, seconds: float) -> None:
        """Block for up to `seconds`, until there may be more to claim than at `claim`."""
        if (milliseconds := round(1000 * min(seconds, claim.upcoming - time.time()))) > 0:
            self._redis.xread({_prefix(queue) + "wake": claim.position}, block=milliseconds)

    def renew(self, queue: Queue, worker: str, runs: Iterable[Run], seconds: float) -> None:
        """Say that `worker` is alive, and keep its leases for another `seconds`."""
        now, held = time.time(), (part for run in runs for part in (run.job.key, run.holder))
        self._renew([], [_prefix(queue), worker, now, now + seconds, *held])

    def end(
        self, run: Run, *, again: float | None = None, failed: bool = False, counts: bool = False
    ) -> None:
        """Remove the job, or make it due `again` at that time.

        A run that `counts` adds to the next one's `attempt`; any other starts the count anew.
        """
        times = run.began, time.time(), again or ""
        key = _prefix(run.job.queue), run.job.key, run.holder
        self._end([], [*key, *times, int(failed), int(counts)])

    def workers(self, queue: Queue, *, alive_at: float | None = None) -> int:
        """How many work on `queue`, going by their last heartbeat."""
        return int(self._redis.zcount(_prefix(queue) + "workers", alive_at or time.time(), "inf"))

    def backlog(self, queue: Queue) -> Backlog:
        prefix, now = _prefix(queue), time.time()
        lines = [
            f"{prefix}due:{line.decode()}" for line in self._redis.zrange(prefix + "lines", 0, -1)
        ]
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.hlen(prefix + "failing").zcard(prefix + "leases")
        for key in (prefix + "later", *lines):
            pipeline.zcount(key, "-inf", now).zrange(key, 0, 0, withscores=True)
        failing, running, *replies = pipeline.execute()
        oldest = min((first[0][1] for first in replies[1::2] if first), default=now)
        return Backlog(running + sum(replies[::2]), max(now - oldest, 0), failing)

    def erasing_since(self) -> float | None:
        """The time of the earliest deletion that is not yet erased from every file."""
        oldest = self._redis.zrange(_ERASING, 0, 0, withscores=True)
        return float(oldest[0][1]) if oldest else None
