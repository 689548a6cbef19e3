"""Many lists as two arrays: list `k` is `values[offsets[k] : offsets[k + 1]]`."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit

Integers = NDArray[np.int32]
T = TypeVar("T", bound=np.generic)


def group(keys: Integers, values: Integers, count: int) -> tuple[Integers, Integers]:
    """The offsets and values of `count` lists, one for each key. Values keep their order."""
    offsets, grouped = np.zeros(count + 2, np.int32), np.empty_like(values)
    _counting_sort(keys, values, offsets, grouped)
    return offsets[:-1], grouped


def select(lists: NDArray[np.integer], offsets: Integers, values: NDArray[T]) -> NDArray[T]:
    """The values of some lists, end to end."""
    starts, stops = offsets[lists], offsets[lists + 1]
    selected = np.empty((stops - starts).sum(), values.dtype)
    _copy(starts, stops, values, selected)
    return selected


@jit
def _copy(starts: Integers, stops: Integers, values: NDArray[T], selected: NDArray[T]) -> None:
    count = 0
    for n in range(len(starts)):
        for at in range(np.uint64(starts[n]), np.uint64(stops[n])):
            selected[np.uint64(count)] = values[at]
            count += 1


@jit
def _counting_sort(keys: Integers, values: Integers, offsets: Integers, grouped: Integers) -> None:
    for i in range(len(keys)):
        offsets[keys[i] + 2] += 1
    for k in range(2, len(offsets)):
        offsets[k] += offsets[k - 1]
    for i in range(len(keys)):
        grouped[offsets[keys[i] + 1]] = values[i]
        offsets[keys[i] + 1] += 1
