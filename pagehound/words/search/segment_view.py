"""How one compiled loop reads many segments: through a table of their arrays' addresses.

Numba's typed list of arrays would do the same, but its methods are compiled anew in each process,
and every use of an array counts references.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pagehound.jit import subroutine
from pagehound.words.dictionary import Bytes
from pagehound.words.packing.terms import POSITION_BITS
from pagehound.words.ragged import Integers
from pagehound.words.search.segment_format import SIGNPOST_BITS, SegmentArrays

Locations = NDArray[np.int64]
"""A line for each segment: what `locate` gives, and then the address of its pages that count."""


class View(NamedTuple):
    """A segment inside a compiled loop. Its arrays are bare pointers, which have no length."""

    rows: NDArray[np.int64]
    starts: Integers
    signposts: Integers
    tokens: Integers
    offsets: Integers
    postings: Integers
    letters: Bytes
    bounds: Integers
    slots: Integers
    trigram_offsets: Integers
    trigram_terms: Integers
    longest: Integers
    page_count: int
    term_count: int
    slot_count: int
    trigram_count: int
    counted: Bytes


def locate(arrays: SegmentArrays) -> tuple[int, ...]:
    """The fields of a `View` but the last, as integers."""
    addresses = (getattr(arrays, name).ctypes.data for name in View._fields[:12])
    sizes = len(arrays.bounds) - 1, len(arrays.slots), len(arrays.trigram_offsets) - 1
    return *addresses, len(arrays.rows), *sizes


class _Table(np.ndarray[Any, np.dtype[np.int64]]):
    owner: object


def tabulate(lines: Sequence[Sequence[int]], owner: object) -> Locations:
    """The table keeps the `owner` of the arrays alive, so its addresses are never stale."""
    table = _Table((len(lines), len(View._fields)), np.int64)
    table.owner, table[:] = owner, lines or 0
    return np.asarray(table)


_POINTER = {kind: types.CPointer(kind) for kind in (types.int64, types.int32, types.uint8)}
_VIEW = types.NamedTuple(
    [
        _POINTER[types.int64],
        *[_POINTER[types.int32]] * 5,
        _POINTER[types.uint8],
        *[_POINTER[types.int32]] * 5,
        *[types.int64] * 4,
        _POINTER[types.uint8],
    ],
    View,
)


@intrinsic  # type: ignore[untyped-decorator]
def _view_at(_: Any, address: Any) -> Any:
    """Reads a line of `Locations` as a `View`, whose fields are all eight bytes wide."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(_VIEW).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return _VIEW(address), generate


@subroutine
def view_of(locations: Locations, segment: int) -> View:
    view: View = _view_at(locations.ctypes.data + segment * locations.strides[0])
    return view


@subroutine
def page_of(view: View, token: int) -> int:
    page = view.signposts[token >> SIGNPOST_BITS] + 0
    while view.starts[page + 1] <= token:
        page += 1
    return page  # type: ignore[no-any-return]


@subroutine
def place_of(view: View, page: int, token: int) -> int:
    """Row << 20 | position on the page, which means the same in any segment and process."""
    return view.rows[page] << POSITION_BITS | token - view.starts[page]  # type: ignore[no-any-return]


@subroutine
def first_at_least(values: NDArray[Any], start: int, stop: int, least: int) -> int:
    """In ascending `values[start:stop]`; else `stop`. It is quickest if that is near `start`."""
    low, step = start, 1
    while low + step < stop and values[low + step] < least:
        low, step = low + step, 4 * step
    high = low + step if low + step < stop else stop
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < least:
            low = middle + 1
        else:
            high = middle
    return low
