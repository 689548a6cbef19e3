"""The processor's count of set bits, for use inside kernels: Numba has no name for it."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _lower_popcount(_typing_context: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


popcount = intrinsic(_lower_popcount)
