"""Pools of processes in which users' files are decoded, so that a crash or hang costs one call."""

import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from pagehound.errors import Busy, Misconfigured, PagehoundError, Unavailable
from pagehound.sandbox.process import Died, Limits, Process

P = ParamSpec("P")
R = TypeVar("R")

_WAIT_SECONDS = 60
_TRIES = 3
"""A process may end for reasons of its own, so a task is given up only the third time."""


served_first = ContextVar("served_first", default=False)
"""While it is set, a call gets the next free process before calls that have waited longer."""


class _Idle:
    """Free processes, or the errors of those that could not start. The last one in goes first."""

    def __init__(self) -> None:
        self._items: list[Process | PagehoundError] = []
        self._changed = threading.Condition()
        self._waiting: list[object] = []

    def empty(self) -> bool:
        return not self._items

    def put(self, item: Process | PagehoundError) -> None:
        with self._changed:
            self._items.append(item)
            self._changed.notify_all()

    def get(self, timeout: float | None) -> Process | PagehoundError | None:
        """Callers are served in the order in which they came. None if the time runs out."""
        caller = object()
        with self._changed:
            self._waiting.insert(0 if served_first.get() else len(self._waiting), caller)
            is_turn = self._changed.wait_for(
                lambda: self._items and self._waiting[0] is caller, timeout
            )
            self._waiting.remove(caller)
            self._changed.notify_all()
            return self._items.pop() if is_turn else None


class Sandbox:
    """Up to `size` processes. They start when needed, and each runs `warm` before any call."""

    def __init__(
        self, size: int, warm: Callable[[], object], limits: Limits, *, niceness: int = 0
    ) -> None:
        self._size, self._warm, self._limits, self._niceness = size, warm, limits, niceness
        self._idle = _Idle()
        self._all: set[Process] = set()
        self._lock = threading.Lock()

    def start(self) -> None:
        """Start the first process, without waiting for it."""
        if not self._all:
            self._grow()

    def wait_until_ready(self) -> None:
        """After `start`. Raises what keeps the process from starting."""
        self._idle.put(self._take(wait=None))

    def close(self) -> None:
        with self._lock:
            self._size = 0
        for process in list(self._all):
            self._discard(process)

    def call(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        for _ in range(_TRIES):
            if self._idle.empty():
                self._grow()
            process = self._take(wait=_WAIT_SECONDS)
            try:
                return process.call(self._limits, function, *args, **kwargs)
            except Died as death:
                verdict = death.verdict
            finally:
                if process.is_alive:
                    self._idle.put(process)
                else:
                    self._discard(process)
                    self._grow()
        raise verdict

    def _take(self, wait: float | None) -> Process:
        if (taken := self._idle.get(wait)) is None:
            raise Busy("Too many files are waiting to be decoded. Try again shortly.")
        if isinstance(taken, PagehoundError):
            raise taken
        return taken

    def _grow(self) -> None:
        with self._lock:
            if len(self._all) < self._size:
                process = Process()
                self._all.add(process)
                threading.Thread(target=self._prepare, args=[process], daemon=True).start()

    def _prepare(self, process: Process) -> None:
        try:
            process.call(Limits(), self._warm)
            # Not before, since other processes wait for their turn at warming.
            process.call(Limits(), os.nice, self._niceness)
            self._idle.put(process)
        except (Died, PagehoundError) as error:
            self._discard(process)
            if isinstance(error, Died | Unavailable):
                self._idle.put(Unavailable("A decoder could not start. The log says why."))
            else:
                self._idle.put(Misconfigured(f"A decoder could not start: {error}"))

    def _discard(self, process: Process) -> None:
        with self._lock:
            if process in self._all:
                self._all.remove(process)
                process.close()
