"""Distinct terms, found whole by a hash table and in part by their character bigrams."""

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.code_points import code_points

Integers = NDArray[np.int32]
Letters = NDArray[np.uint16]
"""Characters, numbered by one index's own alphabet."""

_END, _UNKNOWN = 0, 1
"""`_END` stands before and after every term, so that bigrams tell how it starts and ends."""

_GRAMS = 1 << 14
_BLOCK_BITS = 16
_GRAM_FACTOR = 131
_HASH_FACTOR = 0x2C9277B5


def group(keys: Integers, values: Integers, count: int) -> tuple[Integers, Integers]:
    """Offsets and values, with those of key `k` at `offsets[k]:offsets[k + 1]`, in their order."""
    offsets, grouped = np.zeros(count + 2, np.int32), np.empty_like(values)
    _counting_sort(keys, values, offsets, grouped)
    return offsets[:-1], grouped


def index_terms(terms: str, read: NDArray[np.bool_]) -> tuple["TermIndex", Integers]:
    """From terms that each end in a newline: their index, and the number that each has in it.

    `read` tells the tokens of best readings from mere alternatives.
    """
    points = code_points(f"\n{terms}")
    seen = np.zeros(points.max() + 1, np.bool_)
    seen[points] = True
    numbering = seen.cumsum().clip(max=0xFFFF).astype(np.uint16)
    numbering[ord("\n")] = _END
    alphabet = {chr(point): int(numbering[point]) for point in seen.nonzero()[0].tolist()}
    letters = numbering[points]
    _, bounds, numbers = _intern(letters, len(read))
    ever_read = np.zeros(len(bounds) - 1, np.bool_)
    ever_read[numbers[read]] = True
    return TermIndex(alphabet, letters[: bounds[-1] + 1].copy(), ever_read), numbers


class TermIndex:
    """Term `t` is `letters[bounds[t] + 1 : bounds[t + 1]]`."""

    def __init__(self, alphabet: dict[str, int], letters: Letters, read: NDArray[np.bool_]) -> None:
        self.alphabet = alphabet
        self.letters = letters
        self._table, self.bounds, _ = _intern(letters, len(read))
        lengths = np.diff(self.bounds)
        self._longest = int(lengths.max(initial=0))
        # An alternative is only ever looked up whole or by prefix, so one bigram does for it.
        listed = np.repeat(read, lengths)
        listed[self.bounds[:-1]] = True
        owners = np.repeat(np.arange(len(read), dtype=np.int32), lengths)[listed]
        # Each bigram has a list for each block of terms, within which 16 bits name one.
        self._blocks = (len(read) >> _BLOCK_BITS) + 1
        lists = _bigrams(letters)[listed] * self._blocks + (owners >> _BLOCK_BITS)
        self._gram_offsets, terms = group(lists, owners, _GRAMS * self._blocks)
        self._gram_terms = terms.astype(np.uint16)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def spell(self, text: str) -> Letters:
        return np.array([self.alphabet.get(character, _UNKNOWN) for character in text], np.uint16)

    def pieces(self, text: str) -> Integers:
        """(n, 3): `start, stop, term` for each stretch of `text` that is a term."""
        found = np.empty((len(text) * min(len(text), self._longest), 3), np.int32)
        index = self._table, self.letters, self.bounds
        return found[: _find_pieces(self.spell(text), self._longest, *index, found)]

    def equal(self, text: str) -> Integers:
        """The term that is `text`, or none."""
        return np.array(
            [term for start, stop, term in self.pieces(text).tolist() if stop - start == len(text)],
            np.int32,
        )

    def starting(self, text: str, *, alternatives: bool) -> Integers:
        """The terms with a prefix. Without `alternatives`, those never read may be left out."""
        wanted = self.spell(f"\n{text}")
        lists = _bigrams(wanted[:2] if alternatives else wanted) * self._blocks
        rarest = lists[
            np.argmin(self._gram_offsets[lists + self._blocks] - self._gram_offsets[lists])
        ]
        offsets = self._gram_offsets[rarest : rarest + self._blocks + 1]
        blocks = np.arange(self._blocks, dtype=np.int32).repeat(np.diff(offsets))
        return self._holding(
            wanted, blocks << _BLOCK_BITS | self._gram_terms[offsets[0] : offsets[-1]]
        )

    def near(
        self, text: str, limit: int, among: NDArray[np.bool_] | None
    ) -> tuple[Integers, Integers]:
        """Read terms that hold `text` and more; and the others that share most of its bigrams.

        Both come nearest first. `text` has two characters or more.
        """
        wanted = self.spell(f"\n{text}\n")
        bigrams = _bigrams(wanted).tolist()
        grams, inner = np.array(list(set(bigrams)), np.int32), len(set(bigrams[1:-1]))
        # Where terms are many, those that share only a bigram or two could never make the cut.
        least = 1 if len(self) < 64 * limit else min(inner, 2 if len(grams) < 6 else 3)
        shared, found = np.zeros(len(self), np.int16), np.empty(len(self) + 1, np.int64)
        lists = self._blocks, self._gram_offsets, self._gram_terms
        found = found[: _count_shared(grams, *lists, self.bounds, least, shared, found)]
        if among is not None:
            found = found[among[found.astype(np.int32)]]
        terms = found.astype(np.int32)
        inside = self._holding(wanted[1:-1], terms[shared[terms] >= inner])
        if len(found) > limit:
            found = np.partition(found, limit)[:limit]
        alike = np.sort(found).astype(np.int32)
        shared[inside] = 0
        lengths = self.bounds[inside + 1] - self.bounds[inside] - 1
        order = np.lexsort((inside, lengths))[np.count_nonzero(lengths == len(text)) :]
        return inside[order], alike[shared[alike] > 0]

    def _holding(self, wanted: Letters, terms: Integers) -> Integers:
        return terms[: _keep_holding(wanted, self.letters, self.bounds, terms)]


def _bigrams(letters: Letters) -> Integers:
    return (letters[:-1].astype(np.int32) * _GRAM_FACTOR + letters[1:]) & (_GRAMS - 1)


def _intern(letters: Letters, count: int) -> tuple[Integers, Integers, Integers]:
    """Move the distinct terms to the front of `letters`: their table, bounds, and all numbers."""
    table = np.zeros(2 << (count * 5 // 8).bit_length(), np.int32)
    bounds, numbers = np.zeros(count + 1, np.int32), np.empty(count, np.int32)
    distinct = _fill_table(letters, table, bounds, numbers)
    return table, bounds[: distinct + 1], numbers


@jit
def _fill_table(
    letters: Letters,
    table: Integers,
    bounds: Integers,
    numbers: Integers,
) -> int:
    """Open addressing. A slot holds its term's number plus one."""
    distinct, at = 0, 1
    for entry in range(len(numbers)):
        free, size, hashed = bounds[distinct] + 1, 0, 0
        while letters[at + size] != _END:
            letters[free + size] = letters[at + size]
            hashed = (hashed + letters[at + size]) * _HASH_FACTOR
            size += 1
        letters[free + size] = _END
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
    text: Letters,
    longest: int,
    table: Integers,
    letters: Letters,
    bounds: Integers,
    found: Integers,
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
                if same == size and letters[start + size] == _END:
                    found[count, 0], found[count, 1], found[count, 2] = first, first + size, term
                    count += 1
                    break
                slot = (slot + 1) & (len(table) - 1)
    return count


@jit
def _counting_sort(
    keys: Integers,
    values: Integers,
    offsets: Integers,
    grouped: Integers,
) -> None:
    for i in range(len(keys)):
        offsets[keys[i] + 2] += 1
    for k in range(2, len(offsets)):
        offsets[k] += offsets[k - 1]
    for i in range(len(keys)):
        grouped[offsets[keys[i] + 1]] = values[i]
        offsets[keys[i] + 1] += 1


@jit
def _keep_holding(
    text: Letters,
    letters: Letters,
    bounds: Integers,
    terms: Integers,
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
    grams: Integers,
    blocks: int,
    offsets: Integers,
    terms: NDArray[np.uint16],
    bounds: Integers,
    least: int,
    shared: NDArray[np.int16],
    found: NDArray[np.int64],
) -> int:
    """Fill `found` with rank << 32 | term. A term's bigrams outside the text count against it."""
    count = 0
    for n in range(len(grams) * blocks):
        at, previous = grams[n // blocks] * blocks + n % blocks, -1
        base = n % blocks << _BLOCK_BITS
        for i in range(offsets[at], offsets[at + 1]):
            term = base + terms[i]
            shared[term] += term != previous
            found[count] = term
            count += shared[term] == least and term != previous
            previous = term
    for i in range(count):
        term = found[i]
        unshared = bounds[term + 1] - bounds[term] - shared[term]
        found[i] = (unshared - 3 * shared[term]) << 32 | term
    return count
