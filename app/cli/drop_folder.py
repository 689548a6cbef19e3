"""Serve a drop folder. It is polled, since network shares send no word of changes."""

import fcntl
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.cli.sender import Outcome
from app.cli.uploader import Uploader
from app.cli.walk import Item

_LOOK_SECONDS = 0.5
_SHARE_SPENT_LOOKING = 0.1
# Some programs never close a file, and some network shares make every file look open.
_WAIT_FOR_CLOSING_SECONDS = 60


@dataclass(slots=True)
class _Sighting:
    version: tuple[int, ...]
    since: float
    taken: bool = False


class DropFolder:
    """Tells which files have been completely written, once for each version of a file."""

    def __init__(self, settle_seconds: float) -> None:
        self._settle_seconds = settle_seconds
        self._seen: dict[Path, _Sighting] = {}

    def finished(self, items: Sequence[Item], now: float) -> list[Item]:
        before, self._seen, finished = self._seen, {}, []
        for item in items:
            version = _version(item.path)
            sighting = before.get(item.path)
            if sighting is None or sighting.version != version:
                sighting = _Sighting(version, now)
            self._seen[item.path] = sighting
            quiet = now - sighting.since
            if sighting.taken or quiet < self._settle_seconds:
                continue
            if quiet >= _WAIT_FOR_CLOSING_SECONDS or not _is_open_for_writing(item.path):
                sighting.taken = True
                finished.append(item)
        return finished


def watch(
    uploader: Uploader, find: Callable[[], Sequence[Item]], settle_seconds: float
) -> Iterator[Outcome]:
    folder, next_look = DropFolder(settle_seconds), 0.0
    while True:
        if (now := time.monotonic()) >= next_look:
            for item in folder.finished(find(), now):
                # Alone, a file whose writer has only paused is refused, and not stored as failed.
                uploader.submit([item])
            next_look = now + max(_LOOK_SECONDS, (time.monotonic() - now) / _SHARE_SPENT_LOOKING)
        yield from uploader.collect()


def _version(path: Path) -> tuple[int, ...]:
    """By the inode's time, which also moves when a copier keeps the file's own, or on chmod."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file (fcntl(2)), if it is the user's own."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            # A writer that comes just now breaks the lease, and the usual signal would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
