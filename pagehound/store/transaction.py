"""Atomic, conditional writes.

WATCH guards whole keys, and a collection keeps all its documents in a few, so writers would
collide all the time. A transaction here guards single replies instead, in one Lua script.
All its keys have one home (see `slots`), also on a single server.
"""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from pagehound.errors import Busy
from pagehound.store.connection import Client, unless_out
from pagehound.store.journal import run_script, script
from pagehound.store.slots import SHARED, home_of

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

    def __init__(self, redis: Client) -> None:
        self._redis = redis
        self._guards: list[Argument] = []
        self._writes: list[Argument] = []
        self._procedures: dict[str, int] = {}
        self._hints: list[tuple[str, tuple[Argument, ...]]] = []
        self._home: str | None = None
        self.frees_memory = False
        """Set by a deletion, which must succeed even while Redis is full."""

    @property
    def home(self) -> str:
        return self._home or SHARED

    def expect(self, *command: Argument, reply: Argument | None) -> None:
        """Commit only if the read `command` still gives `reply`. Nil and empty are alike."""
        self._note_key(command[1])
        self._guards += ("expect", len(command) + 1, b"" if reply is None else reply, *command)

    def do(self, *command: Argument) -> None:
        """Add a Redis command of fewer than 8,000 arguments, which is Lua's limit."""
        self._note_key(command[1])
        self._writes += ("do", len(command), *command)

    def call(self, procedure: str, *arguments: Argument) -> None:
        """Add a Lua function body, which finds its arguments in `ARGV[first]` to `ARGV[last]`.

        The first of them is a key.
        """
        self._note_key(arguments[0])
        self._add_call(procedure, arguments)

    def hint(self, procedure: str, *arguments: Argument) -> None:
        """Like `call`, for shared keys. In a cluster it follows the commit, and may be lost."""
        self._hints.append((procedure, arguments))

    def commit(self) -> None:
        if not self._writes:
            return
        apart = self._hints and self.home != SHARED and self._redis.is_cluster
        hinting = Transaction(self._redis) if apart else self
        for hint in self._hints:
            hinting._add_call(*hint)
        self._run()
        if apart:
            hinting.frees_memory = True
            with unless_out():
                hinting._run()

    def _note_key(self, key: Argument) -> None:
        if isinstance(key, str | bytes) and (home := home_of(key)):
            if self._home not in (None, home):
                raise ValueError(f"A transaction on `{self._home}` cannot include {key!r}.")
            self._home = home

    def _add_call(self, procedure: str, arguments: tuple[Argument, ...]) -> None:
        number = self._procedures.setdefault(procedure, len(self._procedures) + 1)
        self._writes += (number, len(arguments), *arguments)

    def _run(self) -> None:
        source = _script(tuple(self._procedures), self.frees_memory)
        if not run_script(self._redis, source, self.home, *self._guards, *self._writes):
            raise Stale


def transact(redis: Client, attempt: Callable[[Transaction], T]) -> T:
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
