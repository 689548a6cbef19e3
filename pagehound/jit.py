"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
from numba.extending import register_jitable

from pagehound.cache_folder import cache_folder

P = ParamSpec("P")
R = TypeVar("R")

_CACHE = cache_folder()


def jit(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with Numba, without the GIL, keeping the declared types.

    The result is cached on disk, unless no folder can be written.
    """
    # Numba chooses a function's folder here, and resets this setting if its variables change.
    numba.config.CACHE_DIR = str(_CACHE or "")
    compiler = numba.njit(cache=_CACHE is not None, nogil=True, error_model="numpy")
    return cast("Callable[P, R]", compiler(function))


def subroutine(function: Callable[P, R]) -> Callable[P, R]:
    """Compile for the use of other compiled functions alone.

    It may not allocate, and so counts no references to its arrays, which is slow in a hot loop.
    """
    compiler = register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
    return cast("Callable[P, R]", compiler(function))
