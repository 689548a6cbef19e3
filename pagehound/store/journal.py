"""What the store does for a backup while it runs: it records every write, and deletes no blob.

Each write is recorded in a form that sets a value, whatever was there. So a copy of the keys that
took any length of time, followed by the writes of that time, is the store as of the last of them.
A single server has one journal. In a cluster each home has its own, in its slot.
"""

import hashlib
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from redis import RedisError
from redis.exceptions import NoScriptError

from pagehound.errors import Conflict, Unavailable
from pagehound.store.connection import Client
from pagehound.store.nodes import unlink
from pagehound.store.slots import key_prefix

LEASE = "ph:lease"
JOURNAL = "ph:journal"

_JOURNALLED = r"""
local redis, unrecorded = redis, redis.call
if unrecorded('EXISTS', KEYS[1]) == 1 then
  local reads = {EXISTS = 1, GET = 1, HEXISTS = 1, HGET = 1, ZSCORE = 1}
  redis = {call = function(...)
    local reply, command = unrecorded(...), {...}
    if reads[command[1]] then return reply end
    if command[1] == 'HINCRBY' then command = {'HSET', command[2], command[3], reply} end
    local parts, id_wanted = {'*', #command, '\r\n'}, command[1] == 'XADD'
    for _, argument in ipairs(command) do
      local text = tostring(argument)
      if id_wanted and text:sub(-1) == '*' then text, id_wanted = reply, false end
      parts[#parts + 1] = '$' .. #text .. '\r\n' .. text .. '\r\n'
    end
    unrecorded('XADD', KEYS[1], '*', 'command', table.concat(parts))
    return reply
  end}
end
"""

_LEASE_SECONDS = 30
_RENEW = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
_BEGIN = """
redis.call('UNLINK', KEYS[1])
redis.call('XADD', KEYS[1], ARGV[1], 'command', '')
redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
_BATCH = 200


def script(body: str, *, when_full: bool = False) -> str:
    """A Lua script that writes. The store is written in no other way.

    In `body`, `redis.call` is journalled and `unrecorded` is not. The first line makes Redis refuse
    the script as a whole wherever it would refuse a write, which includes being full unless the
    script is one that must run `when_full`.
    """
    return f"#!lua{' flags=allow-oom' * when_full}{_JOURNALLED}{body}"


def journal_key(redis: Client, home: str) -> str:
    return key_prefix(home) + "journal" if redis.is_cluster else JOURNAL


def script_keys(redis: Client, home: str) -> tuple[int, str, str]:
    """The count and the keys that a script declares, which may then use any key of `home`.

    While a slot moves, its keys are on two servers, and a script could fail halfway. But neither
    server then runs a script of two keys of which one is missing, and the second never exists.
    """
    return 2, journal_key(redis, home), key_prefix(home) + "absent"


@cache
def _digest(source: str) -> str:
    return hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()


def run_script(redis: Client, source: str, home: str, *arguments: object) -> Any:
    keys = script_keys(redis, home)
    try:
        return redis.evalsha(_digest(source), *keys, *arguments)
    except NoScriptError:
        return redis.eval(source, *keys, *arguments)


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
        self.journals: list[str] = []
        """Their keys run out with the lease."""

    def acquire(self) -> None:
        if not self._redis.set(LEASE, self._token, nx=True, ex=_LEASE_SECONDS):
            raise Conflict(
                "Another backup or restore is running on this store. "
                f"If it was killed, try again in {_LEASE_SECONDS} seconds."
            )

    def renew(self, seconds: int = _LEASE_SECONDS) -> None:
        if not self._redis.eval(_RENEW, 1, LEASE, self._token, seconds):
            raise Unavailable(f"Redis was out of reach for {_LEASE_SECONDS} seconds. Try again.")
        pipeline = self._redis.pipeline(transaction=False)
        for key in self.journals:
            pipeline.expire(key, seconds)
        pipeline.execute()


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


class Journals:
    """The writes since each journal was begun. They come in Redis's own protocol."""

    def __init__(self, redis: Client, lease: Lease) -> None:
        self._redis, self._lease = redis, lease
        self._positions: dict[str, bytes] = {}

    def __len__(self) -> int:
        return len(self._positions)

    def begin(self, homes: Iterable[str]) -> None:
        keys = {journal_key(self._redis, home) for home in homes} - self._positions.keys()
        own, pipeline = b"1-%d" % secrets.randbits(60), self._redis.pipeline(transaction=False)
        for key in keys:
            pipeline.execute_command("EVAL", _BEGIN, 1, key, own, _LEASE_SECONDS)
        pipeline.execute()
        self._positions |= dict.fromkeys(keys, own)
        self._lease.journals = list(self._positions)

    def take(self) -> Iterator[bytes]:
        """Those not yet taken, each journal's up to an instant that is not inside a transaction."""
        pipeline = self._redis.pipeline(transaction=False)
        for key in self._positions:
            pipeline.xrevrange(key, count=1)
        for key, newest in zip(self._positions, pipeline.execute(), strict=True):
            yield from self._take(key, newest)

    def _take(self, key: str, newest: Sequence[Any]) -> Iterator[bytes]:
        while not newest or self._positions[key] != newest[0][0]:
            until = newest[0][0] if newest else "+"
            entries = self._redis.xrange(key, self._positions[key], until, count=_BATCH)
            # The entry last taken is kept, to tell this journal from a later backup's.
            if not entries or entries.pop(0)[0] != self._positions[key]:
                raise Unavailable("The backup's journal in Redis ran out. Try again.")
            self._positions[key] = entries[-1][0]
            self._redis.xtrim(key, minid=self._positions[key], approximate=False)
            yield b"".join(fields[b"command"] for _, fields in entries)

    def close(self) -> None:
        unlink(self._redis, self._positions)
        self._lease.journals = []
