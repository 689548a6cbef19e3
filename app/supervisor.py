"""`pagehound serve`: the embedded server, the workers and the front end, kept running."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from app.exposure import listen
from app.scratch import scratch_folder
from pagehound.cache_folder import cache_variables
from pagehound.errors import Misconfigured
from pagehound.settings import Settings
from pagehound.store.embedded import DataFolder

log = logging.getLogger(__name__)

_SOCKET = "redis.sock"
_STOP_SECONDS = 20
_STEADY_SECONDS = 10
"""A child that ran this long is restarted at once; one that did not, after a growing pause."""
_LONGEST_PAUSE_SECONDS = 2

# All children share the reaper's process group. When its pipe closes, however the supervisor
# ended, it ends them with a signal that they do not handle, so that they write nothing more. Then
# it removes their temporary files and kills the group, itself included.
_REAPER = 'trap "" INT TERM HUP USR1; read _; kill -USR1 0; command -p rm -rf "$1"; kill -KILL 0'


@dataclass
class _Child:
    name: str
    start: Callable[[], "subprocess.Popen[bytes]"]
    process: "subprocess.Popen[bytes] | None" = None
    started_at: float = 0
    pause: float = 0
    start_at: float = 0

    def tend(self) -> None:
        """Start it if it is not running and its pause is over."""
        now = time.monotonic()
        if self.process and (code := self.process.poll()) is not None:
            if code == os.EX_CONFIG:
                raise Misconfigured(f"The {self.name} cannot run, for the reason above.")
            steady = now - self.started_at > _STEADY_SECONDS
            self.pause = 0 if steady else min(2 * self.pause + 0.1, _LONGEST_PAUSE_SECONDS)
            self.process, self.start_at = None, now + self.pause
            log.warning("The %s ended with status %d, and is restarted", self.name, code)
        if self.process is None and now >= self.start_at:
            self.process, self.started_at = self.start(), now


@dataclass
class _Server(_Child):
    """The embedded server. It cannot listen again if its socket is deleted, so it is restarted."""

    socket: Path = field(kw_only=True)
    has_listened: bool = False

    def tend(self) -> None:
        if self.process is None:
            self.has_listened = False
        elif self.socket.exists():
            self.has_listened = True
        elif self.has_listened or time.monotonic() - self.started_at > _STEADY_SECONDS:
            log.warning("The embedded server's socket %s is gone", self.socket)
            _stop([self])
            self.has_listened = False
        super().tend()


def supervise(settings: Settings, when_started: Callable[[], None]) -> None:
    """Run everything until SIGTERM or SIGINT. `when_started` gets a thread of its own."""
    # Not an Event: a handler that sets one deadlocks if it interrupts the wait for it.
    stop_signals: list[int] = []
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(signal_number) != signal.SIG_IGN or signal_number != signal.SIGHUP:
            signal.signal(signal_number, lambda number, _: stop_signals.append(number))
    folder = DataFolder(settings.data_dir)
    with ExitStack() as stack:
        lock = stack.enter_context(folder.locked())
        listener = stack.enter_context(listen(settings))
        embedded = settings.redis_url is None
        scratch = stack.enter_context(scratch_folder(folder.path, for_socket=embedded))
        reaper, group = stack.enter_context(_reaping(scratch))
        socket = scratch / _SOCKET
        environment = os.environ | _environment(settings, folder, scratch)

        def spawn(command: Sequence[str], *descriptors: int) -> "subprocess.Popen[bytes]":
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                env=environment,
                pass_fds=descriptors,
                process_group=group,
            )

        def start_store() -> "subprocess.Popen[bytes]":
            folder.clear_abandoned_rewrites()
            return spawn(folder.server_command(socket), lock)

        # -P keeps a package called `app` in the working directory from hiding this one.
        own = [sys.executable, "-P", "-m", "app.cli.main"]
        api = [*own, "api", "--listener", str(listener.fileno())]
        store = [_Server("embedded server", start_store, socket=socket)] if embedded else []
        roles = [_Child("front end", partial(spawn, api, listener.fileno()))] + [
            _Child(f"{role} worker", partial(spawn, [*own, "worker", role]))
            for role in ("descriptor", "crf", "delivery")
        ]
        if embedded:
            folder.report_stray_data()
            folder.url_file.write_text(environment["PAGEHOUND_REDIS_URL"])
            stack.callback(folder.url_file.unlink, missing_ok=True)
        stack.callback(_stop, store)
        stack.callback(_stop, roles)
        threading.Thread(target=when_started, daemon=True).start()
        while not stop_signals:
            for child in (reaper, *store, *roles):
                child.tend()
            time.sleep(0.05)
        log.info("Stopping")


@contextmanager
def embedded_server_alone(folder: DataFolder) -> Iterator[str]:
    """Run the server of a folder that is not being served, and give its URL."""
    with (
        folder.locked() as lock,
        scratch_folder(folder.path, for_socket=True) as scratch,
        _reaping(scratch) as (_, group),
    ):
        folder.report_stray_data()
        command = folder.server_command(scratch / _SOCKET)
        server = _Child(
            "embedded server",
            lambda: subprocess.Popen(command, pass_fds=[lock], process_group=group),
        )
        server.tend()
        try:
            yield f"unix://{scratch / _SOCKET}"
        finally:
            _stop([server])


def _environment(settings: Settings, folder: DataFolder, scratch: Path) -> dict[str, str]:
    embedded = {} if settings.redis_url else {"PAGEHOUND_REDIS_URL": f"unix://{scratch / _SOCKET}"}
    return {
        **embedded,
        **cache_variables(folder.path / "cache"),
        "TMPDIR": str(scratch),
        "PAGEHOUND_BLOB_URL": settings.blob_url or folder.blobs.as_uri(),
        "PAGEHOUND_HOST": settings.host,
        "PAGEHOUND_PORT": str(settings.port),
    }


@contextmanager
def _reaping(scratch: Path) -> Iterator[tuple[_Child, int]]:
    """The reaper, and the process group that the other children must join."""
    watched, held = os.pipe()
    group = 0

    def start() -> "subprocess.Popen[bytes]":
        command = ["/bin/sh", "-c", _REAPER, "pagehound-reaper", str(scratch)]
        return subprocess.Popen(command, stdin=watched, process_group=group)

    first = start()
    group, reaper = first.pid, _Child("reaper", start, first)
    try:
        yield reaper, group
    finally:
        os.close(held)
        os.close(watched)
        if reaper.process:
            reaper.process.wait()


def _stop(children: Sequence[_Child]) -> None:
    running = [child.process for child in children if child.process]
    deadline = time.monotonic() + _STOP_SECONDS
    for process in running:
        process.terminate()
    for process in running:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
        process.kill()
        process.wait()
