"""A Hamming shortlist from stretches of the codes, under a mask of rows.

FAISS's flat index cannot skip codes, and its inverted index takes no mask and needs its own copy.
"""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.layout.code_table import CodeTable
from pagehound.layout.popcount import popcount

_PLACE = 2**32  # a candidate is its distance * _PLACE + its place
_STRIDE = 16  # allowed codes are counted on one in this many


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
    codes, stretches = table.codes.view(np.uint64), np.concatenate([required, optional])
    size = _scan(codes, table.rows, allowed, words, stretches, len(required), enough, counts, found)
    return np.sort(found[:size])[:length] % _PLACE


@jit
def _scan(
    codes: NDArray[np.uint64],
    rows: NDArray[np.uint32],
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
    for stretch in range(len(stretches)):
        start, stop = stretches[stretch, 0], stretches[stretch, 1]
        some_codes, some_rows = codes[start:stop], rows[start:stop]
        for code in range(stop - start):
            distance = 0
            for word in range(len(query)):
                distance += popcount(some_codes[code, word] ^ query[word])
            if distance >= bound or some_rows[code] >= len(allowed) or not allowed[some_rows[code]]:
                continue
            found[size] = distance * _PLACE + start + code
            size, nearer = size + 1, nearer + 1
            counts[distance] += 1
            while nearer >= length:
                bound -= 1
                nearer -= counts[bound]
            if size == len(found):
                size = 0
                for candidate in found:
                    found[size] = candidate
                    size += candidate // _PLACE <= bound
        if stretch < required:
            continue
        for code in range(0, stop - start, _STRIDE):
            seen += _STRIDE * (some_rows[code] < len(allowed) and allowed[some_rows[code]])
        if seen >= enough and size >= length:
            break
    return size
