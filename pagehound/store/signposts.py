"""The shared keys that lead workers to the collections which have jobs for them.

They are hints, which the ledger can make again. A signpost to nothing is taken down by the worker
that follows it, and one that a kill or a failover has lost is put up again by `Store.sweep`. On a
single server they change in the same step as the ledger. Each queue has these keys.

| Key       | Type       | Holds                                                              |
| --------- | ---------- | ------------------------------------------------------------------ |
| `lines`   | sorted set | the lines that have due jobs, by whose turn it is                  |
| `timers`  | sorted set | homes, by when a job of theirs becomes due or a lease runs out     |
| `wake`    | stream     | an entry for the latest news, on which idle workers wait           |
| `workers` | sorted set | workers, by when they count as dead                                |

Lines take turns, a less urgent one less often.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from pagehound.jobs.queues import Priority, Queue
from pagehound.jobs.types import Job
from pagehound.store.connection import Client
from pagehound.store.journal import run_script, script
from pagehound.store.slots import SHARED, shared_key
from pagehound.store.transaction import Argument, Transaction

SIGNPOSTS = shared_key("signposts:")

# `due` lists the priorities that have due jobs. Only a worker that has `served` the home, and so
# knows all of it, takes signposts down or moves them back.
POST = f"""
local function post(signposts, home, now, due, timer, served)
  local lines, timers, is_news = signposts .. 'lines', signposts .. 'timers', false
  for _, priority in ipairs({{{", ".join(f"'{level.value}'" for level in Priority)}}}) do
    local line = home .. '/' .. priority
    if (' ' .. due):find(' ' .. priority .. ' ') then
      if priority == served or not unrecorded('ZSCORE', lines, line) then
        local added = unrecorded('ZADD', lines, string.format('%.6f', now + priority), line)
        is_news = is_news or added == 1
      end
    elseif served ~= '' then
      unrecorded('ZREM', lines, line)
    end
  end
  if served == '' then
    if timer ~= '' and unrecorded('ZADD', timers, 'LT', 'CH', timer, home) == 1 then
      is_news = true
    end
  elseif timer == '' then
    unrecorded('ZREM', timers, home)
  else
    unrecorded('ZADD', timers, timer, home)
  end
  if is_news then unrecorded('XADD', signposts .. 'wake', 'MAXLEN', 1, '*', '', '') end
end
"""
_POST_ONE = f"{POST}post(unpack(ARGV, first, last))"
_POST_ALL = script(
    f"{POST}for at = 1, #ARGV, 6 do post(unpack(ARGV, at, at + 5)) end", when_full=True
)
# It writes nothing, but like a write it is refused by a primary that has been demoted.
_NEXT_TURN = f"""#!lua flags=allow-oom
local signposts, now, urgent_only = unpack(ARGV)
local function next_line()
  if urgent_only == '0' then return redis.call('ZRANGE', signposts .. 'lines', 0, 0)[1] end
  for _, line in ipairs(redis.call('ZRANGE', signposts .. 'lines', 0, 99)) do
    if line:match('%d+$') == '{Priority.URGENT.value}' then return line end
  end
end
local ripe = redis.call('ZRANGEBYSCORE', signposts .. 'timers', '-inf', now, 'LIMIT', 0, 20)
local woken = redis.call('XREVRANGE', signposts .. 'wake', '+', '-', 'COUNT', 1)[1]
local upcoming = redis.call('ZRANGE', signposts .. 'timers', 0, 0, 'WITHSCORES')[2]
return {{next_line() or '', ripe, woken and woken[1] or '0', upcoming or 'inf'}}
"""
_NOTE_WORKER = script(
    """
unrecorded('ZREMRANGEBYSCORE', ARGV[1], '-inf', ARGV[2])
unrecorded('ZADD', ARGV[1], ARGV[3], ARGV[4])
""",
    when_full=True,
)


class Turn(NamedTuple):
    line: tuple[str, str] | None
    """The home and the priority that are served next."""
    ripe: list[str]
    """Some of the homes whose timers have run out."""
    position: bytes
    upcoming: float


def signposts_prefix(queue: Queue) -> str:
    return f"{SIGNPOSTS}{queue}:"


class Signposts:
    def __init__(self, redis: Client) -> None:
        self._redis = redis

    def stage(self, transaction: Transaction, job: Job, at: float, now: float) -> None:
        news = (f"{job.urgency.value} ", "") if at <= now else ("", at)
        transaction.hint(_POST_ONE, signposts_prefix(job.queue), job.collection, now, *news, "")

    def post(self, queue: Queue, home: str, due: Argument, timer: Argument, *, served: str) -> None:
        if served or due or timer:
            news = signposts_prefix(queue), home, time.time(), due, timer, served
            run_script(self._redis, _POST_ALL, SHARED, *news)

    def add(self, found: Iterable[tuple[Queue, str, bytes, bytes]]) -> None:
        """For each queue and home, the priorities that are due and the timer."""
        now = time.time()
        news = [(signposts_prefix(queue), home, now, *rest, "") for queue, home, *rest in found]
        if news:
            run_script(self._redis, _POST_ALL, SHARED, *(part for one in news for part in one))

    def next_turn(self, queue: Queue, urgent_only: bool) -> Turn:
        line, ripe, position, upcoming = run_script(
            self._redis, _NEXT_TURN, SHARED, signposts_prefix(queue), time.time(), int(urgent_only)
        )
        home, _, priority = line.decode().partition("/")
        homes = [found.decode() for found in ripe]
        return Turn((home, priority) if line else None, homes, position, float(upcoming))

    def wait(self, queue: Queue, position: bytes, milliseconds: int) -> None:
        self._redis.xread({signposts_prefix(queue) + "wake": position}, block=milliseconds)

    def homes(self, queue: Queue) -> set[str]:
        """Those that have any job in the queue."""
        prefix, pipeline = signposts_prefix(queue), self._redis.pipeline()
        lines, timers = (
            pipeline.zrange(prefix + "lines", 0, -1).zrange(prefix + "timers", 0, -1).execute()
        )
        return {found.decode().partition("/")[0] for found in lines + timers}

    def note_worker(self, queue: Queue, worker: str, expiry: float) -> None:
        key = signposts_prefix(queue) + "workers"
        run_script(self._redis, _NOTE_WORKER, SHARED, key, time.time(), expiry, worker)

    def workers(self, queue: Queue, alive_at: float) -> int:
        return int(self._redis.zcount(signposts_prefix(queue) + "workers", alive_at, "inf"))
