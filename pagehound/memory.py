"""Giving freed memory back to the system. Other C libraries than glibc do that by themselves."""

import ctypes

_C = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call before threads start. Each would get a heap whose free end is never given back."""
    if hasattr(_C, "malloc_trim"):
        _C.mallopt(_M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """Loading a large index leaves holes of up to half its size."""
    if hasattr(_C, "malloc_trim"):
        _C.malloc_trim(0)
