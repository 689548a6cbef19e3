"""Giving freed memory back to the system."""

import ctypes


def release_freed_memory() -> None:
    """glibc would keep the holes that loading a large index leaves, up to half of its size."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
