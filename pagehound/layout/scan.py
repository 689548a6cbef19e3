"""A Hamming shortlist from stretches of the codes, under a mask of rows.

FAISS's flat index cannot skip codes, and its inverted index takes no mask and needs its own copy.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.layout.code_table import CodeTable
from pagehound.layout.popcount import popcount

_PLACE = 2**32  # a candidate is its distance * _PLACE + its place
_BATCH = 256
_STRIDE = 128  # allowed codes are counted on one in this many


def scan_stretches(
    table: CodeTable,
    allowed: NDArray[np.bool_],
    query: NDArray[np.uint8],
    required: NDArray[np.int64],
    optional: NDArray[np.int64],
    *,
    enough: int,
    length: int,
) -> NDArray[np.int64]:
    """The places of the `length` nearest allowed codes.

    Stretches are (n, 2) starts and stops. After the `required` ones, the `optional` ones are
    scanned in order, until they have shown about `enough` allowed codes and the shortlist is full.
    """
    found = np.empty(4 * length, np.int64)
    counts = np.zeros(8 * len(query) + 2, np.int64)
    # The length of a tuple is part of its type, so the loop over a code's words is unrolled.
    words = tuple(query.view(np.uint64))
    codes, stretches = table.codes.view(np.uint64).ravel(), np.concatenate([required, optional])
    size = _scan(
        codes, table.to_row, allowed, words, stretches, len(required), enough, counts, found
    )
    return np.sort(found[:size])[:length] % _PLACE


@jit
def _scan(
    codes: NDArray[np.uint64],
    to_row: NDArray[np.int32],
    allowed: NDArray[np.bool_],
    query: tuple[np.uint64, ...],
    stretches: NDArray[np.int64],
    required: int,
    enough: int,
    counts: NDArray[np.int64],
    found: NDArray[np.int64],
) -> int:
    """`bound` falls so that fewer than a shortlist of the codes found are nearer than it."""
    length, bound = len(found) // 4, len(counts) - 1
    size = nearer = seen = 0
    distances = np.empty(_BATCH, np.int64)
    for stretch in range(len(stretches)):
        start, stop = stretches[stretch, 0], stretches[stretch, 1]
        for first in range(start, stop, _BATCH):
            last = min(first + _BATCH, stop)
            if _measure(codes[first * len(query) : last * len(query)], query, distances) >= bound:
                continue
            # Without branches, as the processor could not predict them.
            near = 0
            for code in range(last - first):
                distances[np.uint64(near)] = distances[code] * _PLACE + first + code
                near += distances[np.uint64(near)] < bound * _PLACE
            for candidate in distances[:near]:
                distance, place = divmod(candidate, _PLACE)
                row = place + to_row[place]
                if distance >= bound or row >= len(allowed) or not allowed[row]:
                    continue
                found[size] = candidate
                size, nearer = size + 1, nearer + 1
                counts[distance] += 1
                while nearer >= length:
                    bound -= 1
                    nearer -= counts[bound]
                if size == len(found):
                    size = 0
                    for kept in found:
                        found[size] = kept
                        size += kept // _PLACE <= bound
        if stretch < required:
            continue
        for place in range(start, stop, _STRIDE):
            row = place + to_row[place]
            seen += min(_STRIDE, stop - place) * (row < len(allowed) and allowed[row])
        if seen >= enough and size >= length:
            break
    return size


@jit
def _measure(
    codes: NDArray[np.uint64], query: tuple[np.uint64, ...], distances: NDArray[np.int64]
) -> int:
    """Write the Hamming distances and return the least. This loop is vectorised."""
    least = _PLACE
    for code in range(len(codes) // len(query)):
        distance = 0
        for word in range(len(query)):
            distance += popcount(codes[np.uint64(code * len(query) + word)] ^ query[word])
        distances[code] = distance
        least = min(least, distance)
    return least
