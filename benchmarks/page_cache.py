"""Moving a folder's files out of the operating system's page cache, and into it."""

import os
from contextlib import suppress


def file_sizes(folder):
    """{path: bytes}, of the files that last until they are looked at."""
    sizes = {}
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                sizes[path] = path.stat().st_size
    return sizes


def evict(folder):
    """Linux keeps the pages that a process has mapped, so none may have these files open."""
    os.sync()
    for path in file_sizes(folder):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def load(paths):
    buffer = bytearray(1 << 22)
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass
