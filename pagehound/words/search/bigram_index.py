"""Terms by their pairs of neighbouring characters, to find those that are like a text."""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import BOUNDARY, code_points
from pagehound.words.dictionary import Bytes, Dictionary, as_bytes
from pagehound.words.ragged import Integers, group, select

_BIGRAMS = 1 << 14
_BIGRAM_FACTOR = 131
_BLOCK = 1 << 16
"""Each block of this many terms has its own lists, in which 16 bits name a term."""


class BigramIndex:
    def __init__(self, dictionary: Dictionary, terms: NDArray[np.intp]) -> None:
        """Of some `terms` of the dictionary, in order."""
        self._dictionary = dictionary
        self._sizes = np.zeros(len(dictionary), np.uint8)
        """Each term's number of bigrams, with those that its two ends make."""
        self._offsets = np.empty((len(dictionary) // _BLOCK + 1, _BIGRAMS + 1), np.int32)
        lists: list[NDArray[np.uint16]] = []
        blocks = np.split(terms, terms.searchsorted(_BLOCK * np.arange(1, len(self._offsets))))
        for offsets, block in zip(self._offsets, blocks, strict=True):
            text = select(block, dictionary.bounds, dictionary.letters).tobytes().decode()
            points = code_points(BOUNDARY + text)
            sizes = np.diff(np.flatnonzero(points == ord(BOUNDARY)))
            self._sizes[block] = sizes.clip(max=255)
            starts, owners = group(_bigrams(points), block.astype(np.int32).repeat(sizes), _BIGRAMS)
            offsets[:] = starts + sum(map(len, lists))
            lists.append(owners.astype(np.uint16))
        self._terms = np.concatenate(lists)

    def near(
        self, text: str, limit: int, among: NDArray[np.bool_] | None
    ) -> tuple[Integers, Integers]:
        """The terms that hold `text` and more; and the others that share most of its bigrams.

        Both come nearest first. `text` has two characters or more.
        """
        bigrams = _bigrams(code_points(BOUNDARY + text + BOUNDARY)).tolist()
        distinct, inner = np.array(list(set(bigrams)), np.int32), len(set(bigrams[1:-1]))
        # Where terms are many, those that share only a bigram or two could never make the cut.
        few = len(self._sizes) < 64 * limit
        least = 1 if few else min(inner, 2 if len(distinct) < 6 else 3)
        found = np.empty(len(self._sizes) + 1, np.int64)
        lists = self._offsets, self._terms, self._sizes
        found = found[: _count_shared(distinct, *lists, least, np.zeros(_BLOCK, np.int16), found)]
        if among is not None:
            found = found[among[found.astype(np.int32)]]
        inside = found[(found >> 32).astype(np.int16) >= inner].astype(np.int32)
        letters, bounds = self._dictionary.letters, self._dictionary.bounds
        inside = inside[: _keep_holding(as_bytes(text), letters, bounds, inside)]
        if len(found) > limit:
            found = np.partition(found, limit)[:limit]
        alike = np.sort(found).astype(np.int32)
        if len(inside):
            alike = alike[~np.isin(alike, inside, kind="sort")]
            sizes = bounds[inside + 1] - bounds[inside] - 1
            inside = inside[np.lexsort((inside, sizes))[(sizes == len(text.encode())).sum() :]]
        return inside, alike


def _bigrams(points: NDArray[np.uint32]) -> Integers:
    return ((points[:-1] * _BIGRAM_FACTOR + points[1:]) & (_BIGRAMS - 1)).view(np.int32)


@jit
def _count_shared(
    bigrams: Integers,
    offsets: Integers,
    terms: NDArray[np.uint16],
    sizes: Bytes,
    least: int,
    shared: NDArray[np.int16],
    found: NDArray[np.int64],
) -> int:
    """Fill `found` with rank << 48 | shared bigrams << 32 | term, for those that share `least`.

    A term's other bigrams count against it.
    """
    count = 0
    for block in range(len(offsets)):
        earlier = count
        for i in range(_BLOCK):
            shared[i] = 0
        for b in range(len(bigrams)):
            previous = -1
            for i in range(offsets[block, bigrams[b]], offsets[block, bigrams[b] + 1]):
                own = terms[np.uint64(i)]
                if own != previous:
                    shared[own] += 1
                    found[np.uint64(count)], previous = own, own
                    count += shared[own] == least
        for i in range(earlier, count):
            term, common = block * _BLOCK + found[i], np.int64(shared[found[i]])
            found[i] = (sizes[term] - 4 * common) << 48 | common << 32 | term
    return count


@jit
def _keep_holding(text: Bytes, letters: Bytes, bounds: Integers, terms: Integers) -> int:
    kept = 0
    for i in range(len(terms)):
        for start in range(bounds[terms[i]], bounds[terms[i] + 1] - len(text)):
            same = 0
            while same < len(text) and letters[start + same] == text[same]:
                same += 1
            if same == len(text):
                terms[kept] = terms[i]
                kept += 1
                break
    return kept
