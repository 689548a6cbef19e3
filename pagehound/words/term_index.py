"""Distinct terms, found whole by a hash table and in part by their character bigrams."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import code_points

END = ord("\n")
"""Stands before and after every term, so that bigrams tell how it starts and ends."""

_GRAMS = 1 << 14
_GRAM_FACTOR = 131
_HASH_FACTOR = 0x2C9277B5


def letters_of(text: str) -> NDArray[np.int32]:
    return code_points(text).astype(np.int32)


def group(
    keys: NDArray[np.int32], values: NDArray[np.int32], count: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Offsets and values, with those of key `k` at `offsets[k]:offsets[k + 1]`, in their order."""
    offsets, grouped = np.zeros(count + 2, np.int32), np.empty_like(values)
    _counting_sort(keys, values, offsets, grouped)
    return offsets[:-1], grouped


class TermIndex:
    """Term `t` is `letters[bounds[t] + 1 : bounds[t + 1]]`."""

    def __init__(self, letters: NDArray[np.int32], count: int) -> None:
        self.letters = letters
        self._table, self.bounds, _ = _intern(letters, count)
        lengths = np.diff(self.bounds)
        owners = np.repeat(np.arange(count, dtype=np.int32), lengths)
        self._gram_offsets, self._gram_terms = group(_bigrams(letters), owners, _GRAMS)
        self._longest = int(lengths.max(initial=0))
        seen = np.zeros(letters.max() + 1, np.bool_)
        seen[letters] = True
        self.characters = frozenset(map(chr, np.flatnonzero(seen).tolist())) - {chr(END)}

    @classmethod
    def of(cls, terms: str, count: int) -> tuple[Self, NDArray[np.int32]]:
        """From `count` terms, each ended by a newline: the index, and the number of each."""
        letters = letters_of(f"\n{terms}")
        _, bounds, numbers = _intern(letters, count)
        return cls(letters[: bounds[-1] + 1].copy(), len(bounds) - 1), numbers

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def pieces(self, text: str) -> NDArray[np.int32]:
        """(n, 3): `start, stop, term` for each stretch of `text` that is a term."""
        found = np.empty((len(text) * min(len(text), self._longest), 3), np.int32)
        index = self._table, self.letters, self.bounds
        return found[: _find_pieces(letters_of(text), self._longest, *index, found)]

    def containing(self, text: str) -> NDArray[np.int32]:
        """The terms that hold `text`: two characters or more, with newlines to tie it to an end."""
        wanted = letters_of(text)
        grams = _bigrams(wanted)
        rarest = grams[np.argmin(self._gram_offsets[grams + 1] - self._gram_offsets[grams])]
        terms = self._gram_terms[self._gram_offsets[rarest] : self._gram_offsets[rarest + 1]].copy()
        return terms[: _keep_containing(wanted, self.letters, self.bounds, terms)]

    def alike(self, text: str, limit: int, among: NDArray[np.bool_] | None) -> NDArray[np.int32]:
        """The terms that share most bigrams with `text`, best first."""
        grams = np.unique(_bigrams(letters_of(f"\n{text}\n")))
        found = np.empty(len(self) + 1, np.int64)
        # Where terms are many, those that share a single bigram could never make the cut.
        least = 1 if len(self) < 32 * limit else 2 if len(grams) < 7 else 3
        lists = self._gram_offsets, self._gram_terms
        shared = np.zeros(len(self), np.int16)
        found = found[: _count_shared(grams, *lists, self.bounds, least, shared, found)]
        if among is not None:
            found = found[among[found.astype(np.int32)]]
        if len(found) > limit:
            found = np.partition(found, limit)[:limit]
        return np.sort(found).astype(np.int32)


def _bigrams(letters: NDArray[np.int32]) -> NDArray[np.int32]:
    return (letters[:-1] * _GRAM_FACTOR + letters[1:]) & (_GRAMS - 1)


def _intern(
    letters: NDArray[np.int32], count: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """Move the distinct terms to the front of `letters`: their table, bounds, and all numbers."""
    table = np.zeros(2 << (count * 3 // 4).bit_length(), np.int32)
    bounds, numbers = np.zeros(count + 1, np.int32), np.empty(count, np.int32)
    distinct = _fill_table(letters, table, bounds, numbers)
    return table, bounds[: distinct + 1], numbers


@jit
def _fill_table(
    letters: NDArray[np.int32],
    table: NDArray[np.int32],
    bounds: NDArray[np.int32],
    numbers: NDArray[np.int32],
) -> int:
    """Open addressing. A slot holds its term's number plus one."""
    distinct, at = 0, 1
    for entry in range(len(numbers)):
        free, size, hashed = bounds[distinct] + 1, 0, 0
        while letters[at + size] != END:
            letters[free + size] = letters[at + size]
            hashed = (hashed + letters[at + size]) * _HASH_FACTOR
            size += 1
        letters[free + size] = END
        at += size + 1
        slot = (hashed ^ hashed >> 27) & (len(table) - 1)
        while table[slot]:
            start, same = bounds[table[slot] - 1] + 1, 0
            while same <= size and letters[start + same] == letters[free + same]:
                same += 1
            if same > size:
                break
            slot = (slot + 1) & (len(table) - 1)
        if not table[slot]:
            distinct += 1
            table[slot], bounds[distinct] = distinct, free + size
        numbers[entry] = table[slot] - 1
    return distinct


@jit
def _find_pieces(
    text: NDArray[np.int32],
    longest: int,
    table: NDArray[np.int32],
    letters: NDArray[np.int32],
    bounds: NDArray[np.int32],
    found: NDArray[np.int32],
) -> int:
    count = 0
    for first in range(len(text)):
        size, hashed = 0, 0
        while size < longest and first + size < len(text):
            hashed = (hashed + text[first + size]) * _HASH_FACTOR
            size += 1
            slot = (hashed ^ hashed >> 27) & (len(table) - 1)
            while table[slot]:
                term = table[slot] - 1
                start, same = bounds[term] + 1, 0
                while same < size and letters[start + same] == text[first + same]:
                    same += 1
                if same == size and letters[start + size] == END:
                    found[count, 0], found[count, 1], found[count, 2] = first, first + size, term
                    count += 1
                    break
                slot = (slot + 1) & (len(table) - 1)
    return count


@jit
def _counting_sort(
    keys: NDArray[np.int32],
    values: NDArray[np.int32],
    offsets: NDArray[np.int32],
    grouped: NDArray[np.int32],
) -> None:
    for i in range(len(keys)):
        offsets[keys[i] + 2] += 1
    for k in range(2, len(offsets)):
        offsets[k] += offsets[k - 1]
    for i in range(len(keys)):
        grouped[offsets[keys[i] + 1]] = values[i]
        offsets[keys[i] + 1] += 1


@jit
def _keep_containing(
    text: NDArray[np.int32],
    letters: NDArray[np.int32],
    bounds: NDArray[np.int32],
    terms: NDArray[np.int32],
) -> int:
    kept, previous = 0, -1
    for i in range(len(terms)):
        term = terms[i]
        if term == previous:
            continue
        previous = term
        for start in range(bounds[term], bounds[term + 1] + 2 - len(text)):
            same = 0
            while same < len(text) and letters[start + same] == text[same]:
                same += 1
            if same == len(text):
                terms[kept] = term
                kept += 1
                break
    return kept


@jit
def _count_shared(
    grams: NDArray[np.int32],
    offsets: NDArray[np.int32],
    terms: NDArray[np.int32],
    bounds: NDArray[np.int32],
    least: int,
    shared: NDArray[np.int16],
    found: NDArray[np.int64],
) -> int:
    """Fill `found` with rank << 32 | term. A term's bigrams outside the text count against it."""
    count = 0
    for g in range(len(grams)):
        previous = -1
        for i in range(offsets[grams[g]], offsets[grams[g] + 1]):
            term = terms[i]
            shared[term] += term != previous
            found[count] = term
            count += shared[term] == least and term != previous
            previous = term
    for i in range(count):
        term = found[i]
        unshared = bounds[term + 1] - bounds[term] - shared[term]
        found[i] = (unshared - 3 * shared[term]) << 32 | term
    return count
