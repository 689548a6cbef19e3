"""`pagehound serve`: the embedded server, the workers and the front end, kept running."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from app.exposure import listen
from pagehound.errors import Misconfigured
from pagehound.settings import Settings
from pagehound.store.embedded import DataFolder

log = logging.getLogger(__name__)

_STOP_SECONDS = 20
_STEADY_SECONDS = 10
"""A child that ran this long is restarted at once; one that did not, after a growing pause."""
_LONGEST_PAUSE_SECONDS = 2

# All children share the reaper's process group. When its pipe closes, however the supervisor
# ended, it removes their temporary files and kills the group, itself included.
_REAPER = 'trap "" INT TERM HUP; read _; rm -rf "$1"; kill -KILL 0'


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
        scratch = Path(tempfile.mkdtemp(prefix="pagehound-"))
        reaper, group = stack.enter_context(_reaping(scratch))
        environment = os.environ | _environment(settings, folder, scratch)

        def spawn(
            name: str, command: Sequence[str], *descriptors: int
        ) -> "subprocess.Popen[bytes]":
            # A child that was killed may have left copies of users' files.
            shutil.rmtree(scratch / name, ignore_errors=True)
            with suppress(OSError):  # on a full disk, it falls back to the usual folders
                (scratch / name).mkdir()
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                env=environment | {"TMPDIR": str(scratch / name)},
                pass_fds=descriptors,
                process_group=group,
            )

        def start_store() -> "subprocess.Popen[bytes]":
            folder.clear_abandoned_rewrites()
            return spawn("redis", folder.server_command(scratch / "redis.sock"), lock)

        # -P keeps a package called `app` in the working directory from hiding this one.
        own = [sys.executable, "-P", "-m", "app.cli.main"]
        api = [*own, "api", "--listener", str(listener.fileno())]
        store = [] if settings.redis_url else [_Child("embedded server", start_store)]
        roles = [_Child("front end", partial(spawn, "api", api, listener.fileno()))] + [
            _Child(f"{role} worker", partial(spawn, role, [*own, "worker", role]))
            for role in ("descriptor", "crf", "delivery")
        ]
        if store:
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
    with folder.locked() as lock:
        socket = Path(tempfile.mkdtemp(prefix="pagehound-")) / "redis.sock"
        with _reaping(socket.parent) as (_, group):
            command = folder.server_command(socket)
            server = _Child(
                "embedded server",
                lambda: subprocess.Popen(command, pass_fds=[lock], process_group=group),
            )
            server.tend()
            try:
                yield f"unix://{socket}"
            finally:
                _stop([server])


def _environment(settings: Settings, folder: DataFolder, scratch: Path) -> dict[str, str]:
    embedded = {} if settings.redis_url else {"PAGEHOUND_REDIS_URL": f"unix://{scratch}/redis.sock"}
    return embedded | {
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
