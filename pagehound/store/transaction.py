"""Atomic, conditional writes.

WATCH guards whole keys, and a collection keeps all its documents in a few, so writers would
collide all the time. A transaction here guards single replies instead, in one Lua script.
"""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from redis import Redis

from pagehound.errors import Busy
from pagehound.store.journal import script

Argument = bytes | str | int | float
T = TypeVar("T")

_ATTEMPTS = 100

# ARGV is a run of steps: operation, argument count, arguments. Guards come first.
_RUNNER = """
local at = 1
while at <= #ARGV do
  local operation, first = ARGV[at], at + 2
  local last = first + ARGV[at + 1] - 1
  if operation == 'do' then
    redis.call(unpack(ARGV, first, last))
  elseif operation == 'expect' then
    local reply = unrecorded(unpack(ARGV, first + 1, last))
    if tostring(reply or '') ~= ARGV[first] then return 0 end
  else
    procedures[tonumber(operation)](first, last)
  end
  at = last + 1
end
return 1
"""


class Stale(Exception):
    """A guard failed, so nothing was written."""


@cache
def _script(procedures: tuple[str, ...], when_full: bool) -> str:
    functions = ",".join(f"function(first, last)\n{body}\nend" for body in procedures)
    return script(f"local procedures = {{{functions}}}\n{_RUNNER}", when_full=when_full)


class Transaction:
    """Writes that happen together, and only if every expectation still holds."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._guards: list[Argument] = []
        self._writes: list[Argument] = []
        self._procedures: dict[str, int] = {}
        self.frees_memory = False
        """Set by a deletion, which must succeed even while Redis is full."""

    def expect(self, *command: Argument, reply: Argument | None) -> None:
        """Commit only if the read `command` still gives `reply`. Nil and empty are alike."""
        self._guards += ("expect", len(command) + 1, b"" if reply is None else reply, *command)

    def do(self, *command: Argument) -> None:
        """Add a Redis command of fewer than 8,000 arguments, which is Lua's limit."""
        self._writes += ("do", len(command), *command)

    def call(self, procedure: str, *arguments: Argument) -> None:
        """Add a Lua function body, which finds its arguments in `ARGV[first]` to `ARGV[last]`."""
        number = self._procedures.setdefault(procedure, len(self._procedures) + 1)
        self._writes += (number, len(arguments), *arguments)

    def commit(self) -> None:
        if not self._writes:
            return
        run = self._redis.register_script(_script(tuple(self._procedures), self.frees_memory))
        if not run(args=self._guards + self._writes):
            raise Stale


def transact(redis: Redis, attempt: Callable[[Transaction], T]) -> T:
    """Run `attempt` and commit what it staged, starting over whenever its reads were stale."""
    for _ in range(_ATTEMPTS):
        transaction = Transaction(redis)
        try:
            result = attempt(transaction)
            transaction.commit()
        except Stale:
            continue
        return result
    raise Busy("Other requests keep changing the same data. Try again in a moment.")
