"""Rewriting segments, to join small ones and to erase the pages that no longer count."""

from collections.abc import Iterable
from heapq import merge
from operator import itemgetter

from pagehound.words.search.inversion import pages_of
from pagehound.words.search.segment import Scope, Segment, batches


def merge_segments(scopes: Iterable[Scope]) -> list[Segment]:
    """The pages that count, as new segments of ascending and disjoint ranges of rows.

    They are indexed afresh, so that not even a term of another page is left.
    """
    pages = merge(*(pages_of(segment.arrays, kept) for segment, kept in scopes), key=itemgetter(0))
    return [Segment.of(batch) for batch in batches(pages)]
