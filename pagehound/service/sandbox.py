"""Pools of processes in which users' files are decoded, so that a crash or hang costs one call."""

import contextlib
import logging
import os
import queue
import resource
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, ParamSpec, TypeVar

from pagehound.errors import Busy, DecoderFailed, PagehoundError, Unavailable
from pagehound.threads import ONE_THREAD

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

_WAIT_SECONDS = 60
_WALL_FACTOR = 5
"""A call may take this many times its processor time, which a busy machine stretches."""


class _Died(Exception):
    pass


class _Process:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD,
            )
        self._connection = Connection(ours.detach())

    def call(self, seconds: float, function: Callable[..., R], *args: Any, **kwargs: Any) -> R:
        try:
            self._connection.send((seconds, function, args, kwargs))
            result: R | PagehoundError = self._connection.recv()
        except (EOFError, OSError):
            if -self.process.wait() in (signal.SIGPROF, signal.SIGALRM):
                raise DecoderFailed(
                    f"A page took more than {seconds:g} seconds, so the file is probably damaged. "
                    "Scan or save it again."
                ) from None
            raise _Died from None
        if isinstance(result, PagehoundError):
            raise result
        return result

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._connection.close()


class Sandbox:
    """Up to `size` processes. They start when needed, and each runs `warm` before any call."""

    def __init__(
        self, size: int, warm: Callable[[], object], *, seconds: float, niceness: int = 0
    ) -> None:
        self._size, self._warm, self._seconds, self._niceness = size, warm, seconds, niceness
        self._idle: queue.LifoQueue[_Process | PagehoundError] = queue.LifoQueue()
        self._all: set[_Process] = set()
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
        # A process may be killed for reasons of its own, so a file is blamed only the third time.
        for _ in range(3):
            if self._idle.empty():
                self._grow()
            process = self._take(wait=_WAIT_SECONDS)
            try:
                return process.call(self._seconds, function, *args, **kwargs)
            except _Died:
                continue
            finally:
                if process.process.poll() is None:
                    self._idle.put(process)
                else:
                    self._discard(process)
                    self._grow()
        raise DecoderFailed(
            "The file crashes its decoder, so it is probably damaged. Save it again."
        )

    def _take(self, wait: float | None) -> _Process:
        try:
            taken = self._idle.get(timeout=wait)
        except queue.Empty:
            raise Busy("Too many files are waiting to be decoded. Try again shortly.") from None
        if isinstance(taken, PagehoundError):
            raise taken
        return taken

    def _grow(self) -> None:
        with self._lock:
            if len(self._all) < self._size:
                process = _Process()
                self._all.add(process)
                threading.Thread(target=self._prepare, args=[process], daemon=True).start()

    def _prepare(self, process: _Process) -> None:
        try:
            process.call(0, self._warm)
            # Not before, since other processes wait for their turn at warming.
            process.call(0, os.nice, self._niceness)
            self._idle.put(process)
        except (_Died, DecoderFailed):
            self._discard(process)
            self._idle.put(Unavailable("A decoder could not start."))
        except PagehoundError as error:
            self._discard(process)
            self._idle.put(error)

    def _discard(self, process: _Process) -> None:
        with self._lock:
            if process in self._all:
                self._all.remove(process)
                process.close()


def _serve(connection: Connection) -> None:
    while True:
        seconds, function, args, kwargs = connection.recv()
        # These signals end the process even inside C code, and even if its parent is gone.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds * _WALL_FACTOR)
        try:
            result = function(*args, **kwargs)
        except PagehoundError as error:
            result = error
        except Exception as error:
            log.exception("Decoding failed")
            result = DecoderFailed(f"The file could not be processed ({type(error).__name__}).")
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.send(result)
        del args, kwargs, result


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would outlive the document in it
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
