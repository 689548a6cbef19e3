"""Giving freed memory back to the system. Other C libraries than glibc do that by themselves."""

import ctypes

_C = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def use_one_heap() -> None:
    """Call before threads start. Each would get a heap whose free end is never given back."""
    if hasattr(_C, "malloc_trim"):
        _C.mallopt(_M_ARENA_MAX, 1)


def reuse_freed_memory() -> None:
    """For a process that makes large arrays all the time, and would fault each one in anew."""
    if hasattr(_C, "malloc_trim"):
        _C.mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)
        _C.mallopt(_M_TRIM_THRESHOLD, 40 * 2**20)


def release_freed_memory() -> None:
    """Loading a large index leaves holes of up to half its size."""
    if hasattr(_C, "malloc_trim"):
        _C.malloc_trim(0)
