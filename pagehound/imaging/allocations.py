"""Notice that a C library was refused memory, which most report as bad data, or not at all."""

import ctypes
import errno
import sys

# POSIX has `malloc` set `errno`, and these functions give the address of this thread's `errno`.
_errno = ctypes.CDLL(None)["__error" if sys.platform == "darwin" else "__errno_location"]
_errno.restype = ctypes.POINTER(ctypes.c_int)


def forget_refusals() -> None:
    _errno()[0] = 0


def was_refused() -> bool:
    """Whether an allocation failed in this thread since `forget_refusals`. Ask without delay."""
    return bool(_errno()[0] == errno.ENOMEM)
