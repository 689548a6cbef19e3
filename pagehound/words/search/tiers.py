"""Which segments to merge, so that there are few and no page is rewritten often."""

from collections.abc import Sequence


def to_merge(sizes: Sequence[int], largest: int) -> list[int]:
    """The places of the smallest segments, as far as none is over twice the rest together.

    So a page is rewritten only when its segment grows by half. Segments that could not be joined
    within the `largest` size are left alone.
    """
    order, total, count = sorted(range(len(sizes)), key=sizes.__getitem__), 0, 0
    for taken, place in enumerate(order):
        if total + sizes[place] > largest:
            break
        if taken and sizes[place] <= 2 * total:
            count = taken + 1
        total += sizes[place]
    return order[:count]
