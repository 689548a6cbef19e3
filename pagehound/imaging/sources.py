"""A file's bytes, in memory or on disk, read without loading more than is looked at."""

import functools
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

Source = bytes | Path
Content = bytes | mmap.mmap
T = TypeVar("T")


def size_of(source: Source) -> int:
    return len(source) if isinstance(source, bytes) else source.stat().st_size


@contextmanager
def content_of(source: Source) -> Iterator[Content]:
    if isinstance(source, bytes):
        yield source
    else:
        with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as map:
            yield map


def survey(source: Source, look: Callable[[Source], T]) -> T:
    """Look through a whole file, and remember the answer while a file on disk stays the same.

    A long file is opened anew for each few pages, and a pass each time would be quadratic.
    """
    if isinstance(source, bytes):
        return look(source)
    status = source.stat()
    version = status.st_ino, status.st_size, status.st_ctime_ns
    answer: T = _remembered(source, version, look)
    return answer


@functools.lru_cache(maxsize=16)
def _remembered(path: Path, version: tuple[int, ...], look: Callable[[Source], T]) -> T:
    return look(path)
