"""How compiled loops pass over the pages that a search leaves out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import subroutine
from pagehound.words.search.segment_format import NUMBER, RUN_SHIFT, TOKEN_SHIFT
from pagehound.words.search.segment_view import View, first_at_least, page_of

Rows = NDArray[np.int64]
"""Distinct and ascending."""

_LOOK_AHEAD = 64
"""Pages. To pass over all that are left out at once would be slow for rare terms."""


class RowFilter(NamedTuple):
    """The conditions that a row must meet."""

    allowed: NDArray[np.bool_]
    first: int
    narrow: bool
    only: Rows
    """These count only if the filter is `narrow`."""
    without: Rows


@subroutine
def skip_pages(view: View, wanted: RowFilter, page: int) -> int:
    """`page` if it counts and passes. Else a later one, with none that does in between."""
    allowed, first, narrow, only, without = wanted
    last = page + _LOOK_AHEAD
    while page < last and page < view.page_count:
        row = view.rows[page]
        if row >= len(allowed):
            return view.page_count
        least = max(first, row)
        if narrow:
            at = first_at_least(only, 0, len(only), least)
            least = only[at] if at < len(only) else len(allowed)
        if least > view.rows[view.page_count - 1]:
            return view.page_count
        if least > row:
            return first_at_least(view.rows, page + 1, view.page_count, least)
        if allowed[row] and view.counted[page]:
            at = first_at_least(without, 0, len(without), row)
            if at == len(without) or without[at] != row:
                break
        page += 1
    return page


@subroutine
def skip_postings(view: View, wanted: RowFilter, at: int, stop: int) -> int:
    """Likewise for the postings `at:stop` of one term."""
    page = page_of(view, view.postings[at] >> TOKEN_SHIFT & NUMBER)
    ahead = skip_pages(view, wanted, page)
    if ahead == page:
        return at
    run = view.postings[at] >> RUN_SHIFT << RUN_SHIFT
    return first_at_least(view.postings, at + 1, stop, run + (view.starts[ahead] << TOKEN_SHIFT))


@subroutine
def has_pages(view: View, wanted: RowFilter) -> bool:
    """Whether any page of the segment counts and passes."""
    page = 0
    while page < view.page_count:
        ahead = skip_pages(view, wanted, page)
        if ahead == page:
            return True
        page = ahead
    return False
