"""A process's private temporary folder, which survives cleaners and does not outlast a crash."""

import fcntl
import logging
import os
import secrets
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pagehound.errors import Misconfigured

log = logging.getLogger(__name__)

_PREFIX = "pagehound-scratch-"
_LONGEST_PARENT_BYTES = 60
"""Leaves room for the folder and a socket in it: macOS allows a socket's path 103 bytes."""
_CHECK_SECONDS = 0.05
_TOUCH_SECONDS = 600


@contextmanager
def scratch_folder(data_dir: Path, *, for_socket: bool = False) -> Iterator[Path]:
    """A new folder in TMPDIR, in /tmp, or else in the data folder. It is made again if it goes."""
    parent = _choose_parent(data_dir, for_socket)
    _remove_abandoned(parent)
    keeper = _Keeper(parent / f"{_PREFIX}{secrets.token_hex(6)}")
    keeper.tend()
    keeper.start()
    try:
        yield keeper.path
    finally:
        keeper.finished.set()
        keeper.join()
        shutil.rmtree(keeper.path, ignore_errors=True)
        keeper.lock.close()


def _choose_parent(data_dir: Path, for_socket: bool) -> Path:
    for place in (os.environ.get("TMPDIR") or "/tmp", "/tmp", str(data_dir)):
        parent = Path(place).absolute()
        too_long = for_socket and len(os.fsencode(parent)) > _LONGEST_PARENT_BYTES
        if os.access(parent, os.W_OK | os.X_OK) and not too_long:
            return parent
    limit = f", with a path of at most {_LONGEST_PARENT_BYTES} bytes" if for_socket else ""
    raise Misconfigured(
        f"There is no place for temporary files. Set TMPDIR to a writable folder{limit}."
    )


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remove_abandoned(parent: Path) -> None:
    """A folder that nobody has locked is a killed process's, and may hold users' files."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


class _Keeper(threading.Thread):
    """Holds a lock on the folder, which systemd-tmpfiles respects, and keeps its times fresh for
    the cleaners that go by age alone.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(name="scratch", daemon=True)
        self.path, self.lock, self.finished = path, ExitStack(), threading.Event()
        self._descriptor: int | None = None
        self._owner: int | None = None
        self._touched_at = time.time()
        self._failing = False

    def run(self) -> None:
        while not self.finished.wait(_CHECK_SECONDS):
            self.tend()

    def tend(self) -> None:
        try:
            while not self._is_held():
                if self._is_taken():
                    log.error("Stopping, because another user has replaced %s", self.path)
                    self.finished.set()
                    os.kill(os.getpid(), signal.SIGTERM)
                    return
                self._make()
            if time.time() - self._touched_at > _TOUCH_SECONDS:
                self._touched_at = time.time()
                for path in (self.path, *self.path.iterdir()):
                    os.utime(path)
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("Cannot keep a folder for temporary files: %s", error)
            self._failing = True

    def _is_held(self) -> bool:
        with suppress(FileNotFoundError):
            if self._descriptor is not None:
                return os.path.samestat(self.path.lstat(), os.fstat(self._descriptor))
        return False

    def _is_taken(self) -> bool:
        with suppress(FileNotFoundError):
            return self._owner not in (None, self.path.lstat().st_uid)
        return False

    def _make(self) -> None:
        self.lock.close()
        self._descriptor = None
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Until the folder is locked, a process that is starting may remove it as abandoned.
        with suppress(FileNotFoundError):
            descriptor = self.lock.enter_context(_opened(self.path))
            owner = os.fstat(descriptor).st_uid
            if self._owner in (None, owner):
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                self._descriptor, self._owner = descriptor, owner
                # A child that made its own folder again may have made this one as its parent.
                os.fchmod(descriptor, 0o700)
