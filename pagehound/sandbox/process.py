"""One sandbox process, as its parent sees it: started without secrets, and watched."""

import logging
import math
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar, cast

import psutil

from pagehound.errors import DecoderFailed, InternalFault, PagehoundError, TooDemanding
from pagehound.settings import Settings
from pagehound.threads import ONE_THREAD

log = logging.getLogger(__name__)

R = TypeVar("R")

_WATCH_SECONDS = 0.05
# A decoder that a crafted file has taken over should find no key or password in its environment.
_KEPT_NAMES = ("PATH", "HOME", "TMPDIR", "LANG", "TZ", "PAGEHOUND_CACHE_DIR")
_KEPT_PREFIXES = ("LC_", "PYTHON", "NUMBA_", "NPY_", "XDG_", "LD_", "DYLD_", "OMP_", "OPENBLAS_")


class Limits(NamedTuple):
    """For one task."""

    seconds: float = 0
    """Of processor time; 0 for no limit."""
    megabytes: float = math.inf

    @classmethod
    def of(cls, settings: Settings) -> "Limits":
        return cls(settings.page_seconds, settings.decoder_memory_mb)


class Died(Exception):
    """The process ended during a task, which may or may not have been the task's doing."""

    def __init__(self, verdict: PagehoundError) -> None:
        self.verdict = verdict
        """What to report if the task ends every process in this way."""


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT_NAMES or name.startswith(_KEPT_PREFIXES)
    } | ONE_THREAD


class Process:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "pagehound.sandbox.child", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=_environment(),
            )
        self._connection = Connection(ours.detach())

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def call(self, limits: Limits, function: Callable[..., R], *args: Any, **kwargs: Any) -> R:
        try:
            self._connection.send((limits.seconds, function, args, kwargs))
            peak = self._watch(limits)
            result, lines = self._connection.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            raise self._cause_of_death(limits) from None
        for level, line in lines:
            log.log(level, "%s", line)
        if peak > limits.megabytes / 2 and self._megabytes() > limits.megabytes / 2:
            self.close()  # What it holds on to would be counted against the next file.
        if isinstance(result, PagehoundError):
            raise result
        return cast("R", result)

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._connection.close()

    def _watch(self, limits: Limits) -> float:
        """Wait for the task to end, and return the most memory that it was seen to use.

        A resource limit would be exact, but it counts address space that is never used, and a
        library that is refused memory may leave part of a page undrawn without a word.
        """
        peak = 0.0
        while not self._connection.poll(_WATCH_SECONDS):
            if (peak := max(peak, self._megabytes())) > limits.megabytes:
                self.close()
                log.warning("A decoder was stopped at %d MB of memory", peak)
                raise TooDemanding(
                    f"A page needs more than {limits.megabytes:,} MB of memory, which is the "
                    "limit. Print or save it more simply, or raise PAGEHOUND_DECODER_MEMORY_MB."
                )
        return peak

    def _megabytes(self) -> float:
        """Resident memory, without mapped files where the system tells them apart."""
        memory = psutil.Process(self._child.pid).memory_info()
        return float(memory.rss - getattr(memory, "shared", 0)) / 10**6

    def _cause_of_death(self, limits: Limits) -> Exception:
        status = self._child.wait()
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        log.warning("A decoder ended: %s", ending)
        if -status == signal.SIGPROF:
            return DecoderFailed(
                f"A page took more than {limits.seconds:g} seconds, so the file is probably "
                "damaged. Scan or save it again."
            )
        if -status in (
            signal.SIGSEGV,
            signal.SIGBUS,
            signal.SIGABRT,
            signal.SIGFPE,
            signal.SIGTRAP,
        ):
            crashes = "The file crashes its decoder, so it is probably damaged. Save it again."
            return Died(DecoderFailed(crashes))
        return Died(
            InternalFault(
                f"The decoder was ended ({ending}), probably because the server is short of memory "
                "or overloaded. The file may be sound, so try again later."
            )
        )
