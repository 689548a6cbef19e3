"""Notice that a C library was refused memory, which most report as bad data, or not at all."""

import ctypes
import errno
import sys

import numpy as np

# POSIX has `malloc` set `errno`, and these functions give the address of this thread's `errno`.
_errno = ctypes.CDLL(None)["__error" if sys.platform == "darwin" else "__errno_location"]
_errno.restype = ctypes.POINTER(ctypes.c_int)


def forget_refusals() -> None:
    _errno()[0] = 0


def was_refused() -> bool:
    """Whether an allocation failed in this thread since `forget_refusals`. Call it at once."""
    return bool(_errno()[0] == errno.ENOMEM)


def raise_if_refused(most_needed: int) -> None:
    """Raise `MemoryError` if an allocation failed, for a library that carries on regardless.

    `malloc` also sets `errno` when it succeeds at a second attempt. So a refusal is believed only
    if `most_needed` bytes cannot be reserved now, which costs nothing while they stay untouched.
    """
    if was_refused():
        np.empty(most_needed, np.uint8)
