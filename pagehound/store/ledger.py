"""The ledger of unfinished jobs, from which workers lease their jobs.

A job enters the ledger in the transaction that makes it necessary, and leaves it when it has run
to its end, so no crash can lose it. It is therefore kept with its collection, which has these
keys for each queue, under `jobs:QUEUE:`. Workers find it through the `signposts`.

| Key         | Type       | Holds                                                        |
| ----------- | ---------- | ------------------------------------------------------------ |
| `later`     | sorted set | jobs that are not due yet, by their time                     |
| `due:N`     | sorted set | the due jobs of priority N, by how long they have waited     |
| `newest`    | hash       | the priorities whose next turn goes to their newest job      |
| `leases`    | sorted set | running jobs, by when their worker counts as dead            |
| `again`     | sorted set | running jobs that were enqueued anew, by their time          |
| `erasing`   | sorted set | jobs that erase, by the earliest deletion yet to be covered  |

A line holds a collection's jobs of one priority. Within a line the oldest and the newest job take
turns, so that neither a backlog nor what arrives behind it has to wait for the other.
"""

import math
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from redis import RedisError

from pagehound.errors import Unavailable
from pagehound.jobs.queues import QUEUES, Priority, Queue
from pagehound.jobs.types import Job, parse_job
from pagehound.store.connection import Client, is_outage, unless_out
from pagehound.store.journal import run_script, script, script_keys
from pagehound.store.signposts import POST, Signposts, signposts_prefix
from pagehound.store.slots import key_prefix
from pagehound.store.transaction import Transaction

# These describe the workers of one installation, and no backup holds them.
LOCAL_NAMES = ("attempts", "failing", "holders")

_OUTAGE_SECONDS = 1
"""How long workers pass over a collection that is out of reach."""

# Times stay strings from end to end, because Lua would round them.
_PLACE = """
local function keep_earliest(set, job, at)
  local old = unrecorded('ZSCORE', set, job)
  if not old or tonumber(at) < tonumber(old) then redis.call('ZADD', set, at, job) end
end
local function place(queue, job, at, now)
  if unrecorded('ZSCORE', queue .. 'leases', job) then
    return keep_earliest(queue .. 'again', job, at)
  end
  local due = queue .. 'due:' .. job:match('/(%d+) ')
  if tonumber(at) <= tonumber(now) then
    redis.call('ZREM', queue .. 'later', job)
    keep_earliest(due, job, at)
  elseif not unrecorded('ZSCORE', due, job) then
    keep_earliest(queue .. 'later', job, at)
  end
end
"""
_ENQUEUE = f"""{_PLACE}
local queue, job, at, now, erases = unpack(ARGV, first, last)
place(queue, job, at, now)
if erases == '1' then keep_earliest(queue .. 'erasing', job, now) end
"""
_NEWS = f"""
local function news(queue)
  local due, timer = '', ''
  for _, priority in ipairs({{{", ".join(str(level.value) for level in Priority)}}}) do
    if unrecorded('EXISTS', queue .. 'due:' .. priority) == 1 then due = due .. priority .. ' ' end
  end
  for _, set in ipairs({{'later', 'leases'}}) do
    local at = unrecorded('ZRANGE', queue .. set, 0, 0, 'WITHSCORES')[2]
    if at and (timer == '' or tonumber(at) < tonumber(timer)) then timer = at end
  end
  return due, timer
end
"""
_LOOK = f"""local unrecorded = redis.call{_NEWS}
local found = {{}}
for at, queue in ipairs(ARGV) do found[at] = {{news(queue)}} end
return found
"""
# A visit to one queue of one home. It is given the signposts if they are within its reach.
_VISIT = f"""{_PLACE}{_NEWS}{POST}
local queue, signposts, home, now, served = unpack(ARGV, 1, 5)
local function release(job)
  redis.call('ZREM', queue .. 'leases', job)
  unrecorded('HDEL', queue .. 'holders', job)
  local again = unrecorded('ZSCORE', queue .. 'again', job)
  if again then
    redis.call('ZREM', queue .. 'again', job)
    place(queue, job, again, now)
  end
  return again
end
local function report(reply)
  local due, timer = news(queue)
  if signposts ~= '' then post(signposts, home, now, due, timer, served) end
  return {{due, timer, reply}}
end
"""
# Workers must go on while Redis is full, since it is they who erase what was deleted.
_TAKE = script(
    f"""{_VISIT}
local holder, expiry = unpack(ARGV, 6)
local function until_now(set)
  return unrecorded('ZRANGEBYSCORE', queue .. set, '-inf', now, 'WITHSCORES', 'LIMIT', 0, 500)
end
local abandoned, ripe = until_now('leases'), until_now('later')
for at = 1, #abandoned, 2 do
  release(abandoned[at])
  place(queue, abandoned[at], now, now)
end
for at = 1, #ripe, 2 do place(queue, ripe[at], ripe[at + 1], now) end
local due = queue .. 'due:' .. served
if unrecorded('EXISTS', due) == 0 then return report(false) end
local side = 0 - redis.call('HDEL', queue .. 'newest', served)
local job, since = unpack(unrecorded('ZRANGE', due, side, side, 'WITHSCORES'))
redis.call('ZREM', due, job)
if side == 0 and unrecorded('EXISTS', due) == 1 then
  redis.call('HSET', queue .. 'newest', served, '')
end
redis.call('ZADD', queue .. 'leases', expiry, job)
unrecorded('HSET', queue .. 'holders', job, holder)
return report({{job, since, unrecorded('HINCRBY', queue .. 'attempts', job, 1)}})
""",
    when_full=True,
)
_END = script(
    f"""{_VISIT}
local job, holder, began, again, failing, counts = unpack(ARGV, 6)
if unrecorded('HGET', queue .. 'holders', job) ~= holder then return report(false) end
local enqueued = release(job)
if counts == '0' then unrecorded('HDEL', queue .. 'attempts', job) end
if failing == '1' then
  unrecorded('HSET', queue .. 'failing', job, '')
else
  unrecorded('HDEL', queue .. 'failing', job)
end
if again ~= '' then
  place(queue, job, again, now)
elseif redis.call('ZREM', queue .. 'erasing', job) == 1 and enqueued then
  redis.call('ZADD', queue .. 'erasing', began, job)
end
return report(false)
""",
    when_full=True,
)
_RENEW = script(
    """
local queue, expiry = unpack(ARGV, 1, 2)
for at = 3, #ARGV, 2 do
  if unrecorded('HGET', queue .. 'holders', ARGV[at]) == ARGV[at + 1] then
    redis.call('ZADD', queue .. 'leases', expiry, ARGV[at])
  end
end
""",
    when_full=True,
)
_NO_LINE = "none"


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


def _prefix(home: str, queue: Queue) -> str:
    return f"{key_prefix(home)}jobs:{queue}:"


def _later(job: Job) -> str:
    return _prefix(job.collection, job.queue) + "later"


class Ledger:
    def __init__(self, redis: Client) -> None:
        self._redis = redis
        self._signposts = Signposts(redis)

    def enqueue(self, transaction: Transaction, job: Job, *, at: float | None = None) -> None:
        """Make `job` due at the time `at`, by default now. An enqueued job is not added twice.

        It keeps the earlier of its two times or, if it is running, runs once more afterwards.
        """
        now, prefix = time.time(), _prefix(job.collection, job.queue)
        transaction.call(_ENQUEUE, prefix, job.key, at or now, now, int(job.erases))
        self._signposts.stage(transaction, job, at or now, now)

    def add(self, job: Job, *, at: float | None = None) -> None:
        transaction = Transaction(self._redis)
        self.enqueue(transaction, job, at=at)
        transaction.commit()

    def cancel(self, transaction: Transaction, job: Job) -> None:
        """For a job that is not yet due."""
        transaction.do("ZREM", _later(job), job.key)

    def cancel_unbegun(self, transaction: Transaction, job: Job, at: int) -> None:
        """Cancel a job that was added for the time `at`, and commit only if it never began."""
        if time.time() >= at:
            raise Unavailable("Writing to the blob store took too long. Try again.")
        transaction.expect("ZSCORE", _later(job), job.key, reply=at)
        self.cancel(transaction, job)

    def cancel_all(self, home: str, queue: Queue, kind: type[Job]) -> None:
        """Cancel the jobs of one kind, which erases nothing, that are not yet due."""
        prefix, cursor = _prefix(home, queue), None
        while cursor != 0:
            cursor, entries = self._redis.zscan(prefix + "later", cursor or 0, count=1000)
            if keys := [key for key, _ in entries if isinstance(parse_job(key), kind)]:
                transaction = Transaction(self._redis)
                transaction.frees_memory = True
                transaction.do("ZREM", prefix + "later", *keys)
                for name in ("attempts", "failing"):
                    transaction.do("HDEL", prefix + name, *keys)
                transaction.commit()

    def claim(
        self, queue: Queue, count: int, seconds: float, *, urgent_only: bool = False
    ) -> Claim:
        """Lease up to `count` jobs for `seconds`. Those whose lease has run out are due again."""
        runs: list[Run] = []
        turn = self._signposts.next_turn(queue, urgent_only)
        with unless_out():  # What has been leased by then must still be run.
            if turn.ripe:
                for home in turn.ripe:
                    self._take(queue, home, _NO_LINE, seconds)
                turn = self._signposts.next_turn(queue, urgent_only)
            while turn.line:
                runs += self._take(queue, *turn.line, seconds)
                if len(runs) == count:
                    break
                turn = self._signposts.next_turn(queue, urgent_only)
        return Claim(runs, turn.position, turn.upcoming)

    def _take(self, queue: Queue, home: str, priority: str, seconds: float) -> list[Run]:
        """Make due what has become so, and lease the next job of that priority if there is one."""
        now, holder = time.time(), secrets.token_hex(6)
        try:
            taken = self._visit(_TAKE, queue, home, priority, holder, now + seconds)
        except RedisError as error:
            if not (self._redis.is_cluster and is_outage(error)):
                raise
            self._signposts.post(queue, home, "", time.time() + _OUTAGE_SECONDS, served=priority)
            return []
        return [Run(parse_job(taken[0]), float(taken[1]), taken[2], holder, now)] if taken else []

    def _visit(self, source: str, queue: Queue, home: str, served: str, *arguments: object) -> Any:
        """Run a script on a home's queue, and bring the signposts up to date."""
        apart = self._redis.is_cluster
        place = _prefix(home, queue), "" if apart else signposts_prefix(queue), home
        due, timer, reply = run_script(
            self._redis, source, home, *place, time.time(), served, *arguments
        )
        if apart:
            with unless_out():
                self._signposts.post(queue, home, due, timer, served=served)
                if served:  # That may have taken down the signpost of a job which came meanwhile.
                    self.signpost([home], [queue])
        return reply

    def signpost(self, homes: Sequence[str], queues: Sequence[Queue] = QUEUES) -> None:
        """Put up the signposts that are missing for these homes, as far as they are in reach."""
        pipeline = self._redis.pipeline(transaction=False)
        for home in homes:
            keys, prefixes = script_keys(self._redis, home), (_prefix(home, q) for q in queues)
            pipeline.execute_command("EVAL", _LOOK, *keys, *prefixes)
        found: list[tuple[Queue, str, bytes, bytes]] = []
        for home, reply in zip(homes, pipeline.execute(raise_on_error=False), strict=True):
            if not isinstance(reply, Exception):
                found += [
                    (queue, home, due, timer)
                    for queue, (due, timer) in zip(queues, reply, strict=True)
                    if due or timer
                ]
            elif not is_outage(reply):
                raise reply
        self._signposts.add(found)

    def wait(self, queue: Queue, claim: Claim, seconds: float) -> None:
        """Block for up to `seconds`, until there may be more to claim than at `claim`."""
        if (milliseconds := round(1000 * min(seconds, claim.upcoming - time.time()))) > 0:
            self._signposts.wait(queue, claim.position, milliseconds)

    def renew(self, queue: Queue, worker: str, runs: Iterable[Run], seconds: float) -> None:
        """Say that `worker` is alive, and keep its leases for another `seconds`."""
        expiry, held = time.time() + seconds, defaultdict[str, list[str]](list)
        for run in runs:
            held[run.job.collection] += run.job.key, run.holder
        for home, leases in held.items():
            with unless_out():
                run_script(self._redis, _RENEW, home, _prefix(home, queue), expiry, *leases)
        self._signposts.note_worker(queue, worker, expiry)

    def end(
        self, run: Run, *, again: float | None = None, failed: bool = False, counts: bool = False
    ) -> None:
        """Remove the job, or make it due `again` at that time.

        A run that `counts` adds to the next one's `attempt`; any other starts the count anew.
        """
        job, outcome = run.job, (again or "", int(failed), int(counts))
        self._visit(_END, job.queue, job.collection, "", job.key, run.holder, run.began, *outcome)

    def workers(self, queue: Queue, *, alive_at: float | None = None) -> int:
        """How many work on `queue`, going by their last heartbeat."""
        return self._signposts.workers(queue, alive_at or time.time())

    def backlog(self, queue: Queue) -> Backlog:
        now, counting = time.time(), self._redis.pipeline(transaction=False)
        prefixes = [_prefix(home, queue) for home in self._signposts.homes(queue)]
        names = "later", *(f"due:{level.value}" for level in Priority)
        waiting = [prefix + name for prefix in prefixes for name in names]
        for prefix in prefixes:
            counting.hlen(prefix + "failing").zcard(prefix + "leases")
        for key in waiting:
            counting.zcount(key, "-inf", now)
        counts = counting.execute()
        held, due = counts[: 2 * len(prefixes)], counts[2 * len(prefixes) :]
        oldest = self._earliest(key for key, count in zip(waiting, due, strict=True) if count)
        return Backlog(sum(held[1::2]) + sum(due), max(now - oldest, 0), sum(held[::2]))

    def erasing_since(self) -> float | None:
        """The time of the earliest deletion that is not yet erased from every file."""
        since = self._earliest(
            _prefix(home, queue) + "erasing"
            for queue in QUEUES
            for home in self._signposts.homes(queue)
        )
        return since if since < math.inf else None

    def _earliest(self, sets: Iterable[str]) -> float:
        pipeline = self._redis.pipeline(transaction=False)
        for key in sets:
            pipeline.zrange(key, 0, 0, withscores=True)
        return min((float(first[0][1]) for first in pipeline.execute() if first), default=math.inf)
