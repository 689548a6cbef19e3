"""What the store does for a backup while it runs: it records every write, and deletes no blob.

Each write is recorded in a form that sets a value, whatever was there. So a copy of the keys that
took any length of time, followed by the writes of that time, is the store as of the last of them.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from pagehound.errors import Conflict, Unavailable
from pagehound.store.connection import Client

LEASE = "ph:lease"
JOURNAL = "ph:journal"

_JOURNALLED = rf"""
local redis, unrecorded = redis, redis.call
if unrecorded('EXISTS', '{JOURNAL}') == 1 then
  local reads = {{EXISTS = 1, GET = 1, HEXISTS = 1, HGET = 1, ZSCORE = 1}}
  redis = {{call = function(...)
    local reply, command = unrecorded(...), {{...}}
    if reads[command[1]] then return reply end
    if command[1] == 'HINCRBY' then command = {{'HSET', command[2], command[3], reply}} end
    local parts, id_wanted = {{'*', #command, '\r\n'}}, command[1] == 'XADD'
    for _, argument in ipairs(command) do
      local text = tostring(argument)
      if id_wanted and text:sub(-1) == '*' then text, id_wanted = reply, false end
      parts[#parts + 1] = '$' .. #text .. '\r\n' .. text .. '\r\n'
    end
    unrecorded('XADD', '{JOURNAL}', '*', 'command', table.concat(parts))
    return reply
  end}}
end
"""

_LEASE_SECONDS = 30
_RENEW = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('EXPIRE', KEYS[2], ARGV[2])
return redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
_BATCH = 200


def script(body: str, *, when_full: bool = False) -> str:
    """A Lua script that writes. The store is written in no other way.

    In `body`, `redis.call` is journalled and `unrecorded` is not. The first line makes Redis refuse
    the script as a whole wherever it would refuse a write, which includes being full unless the
    script is one that must run `when_full`.
    """
    return f"#!lua{' flags=allow-oom' * when_full}{_JOURNALLED}{body}"


class Postponed(Unavailable):
    """A backup may still need what was to be deleted."""


def postpone_during_backup(redis: Client) -> None:
    """Call between dropping the last reference to a blob and deleting it."""
    if redis.exists(LEASE):
        raise Postponed("A backup is running.")


class Lease:
    """Held by one backup or restore at a time. It runs out by itself if its holder is killed."""

    def __init__(self, redis: Client) -> None:
        self._redis = redis
        self._token = secrets.token_hex(8)

    def acquire(self) -> None:
        if not self._redis.set(LEASE, self._token, nx=True, ex=_LEASE_SECONDS):
            raise Conflict(
                "Another backup or restore is running on this store. "
                f"If it was killed, try again in {_LEASE_SECONDS} seconds."
            )

    def renew(self, seconds: int = _LEASE_SECONDS) -> None:
        if not self._redis.eval(_RENEW, 2, LEASE, JOURNAL, self._token, seconds):
            raise Unavailable(f"Redis was out of reach for {_LEASE_SECONDS} seconds. Try again.")


@contextmanager
def leased(redis: Client) -> Iterator[Lease]:
    lease, ended = Lease(redis), threading.Event()

    def keep() -> None:
        while not ended.wait(_LEASE_SECONDS / 6):
            with suppress(RedisError, Unavailable):
                lease.renew()

    lease.acquire()
    threading.Thread(target=keep, daemon=True).start()
    try:
        yield lease
    finally:
        ended.set()
        with suppress(RedisError, Unavailable):
            lease.renew(seconds=0)


class Journal:
    """The writes since it was made, which takes the lease. They come in Redis's own protocol."""

    def __init__(self, redis: Client) -> None:
        self._redis = redis
        own = f"1-{secrets.randbits(60)}"
        start = redis.pipeline().unlink(JOURNAL).xadd(JOURNAL, {"command": ""}, own)
        _, self._position, _ = start.expire(JOURNAL, _LEASE_SECONDS).execute()

    def take(self) -> Iterator[bytes]:
        """Those not yet taken, up to this instant, which is never inside a transaction."""
        newest = self._redis.xrevrange(JOURNAL, count=1)
        while not newest or self._position != newest[0][0]:
            until = newest[0][0] if newest else "+"
            entries = self._redis.xrange(JOURNAL, self._position, until, count=_BATCH)
            # The entry last taken is kept, to tell this journal from a later backup's.
            if not entries or entries.pop(0)[0] != self._position:
                raise Unavailable("The backup's journal in Redis ran out. Try again.")
            self._position = entries[-1][0]
            self._redis.xtrim(JOURNAL, minid=self._position, approximate=False)
            yield b"".join(fields[b"command"] for _, fields in entries)

    def close(self) -> None:
        self._redis.unlink(JOURNAL)
