"""Distinct terms in UTF-8, sorted, so that those with a prefix have consecutive numbers."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.words.ragged import Integers, select

Bytes = NDArray[np.uint8]

_END = ord("\n")
_HASH_FACTOR = 0x2C9277B5


def as_bytes(text: str) -> Bytes:
    return np.frombuffer(bytearray(text, "utf-8"), np.uint8)


class Dictionary:
    """Term `t` is `letters[bounds[t] : bounds[t + 1]]`, which ends in a newline."""

    def __init__(self, letters: Bytes, bounds: Integers) -> None:
        self.letters, self.bounds = letters, bounds

    @cached_property
    def alphabet(self) -> frozenset[str]:
        spelled, wide = self.letters.tobytes(), self.letters[self.letters > 0x7F].tobytes().decode()
        return frozenset([*(chr(c) for c in range(0x80) if c in spelled), *set(wide)])

    def __len__(self) -> int:
        return len(self.bounds) - 1


def number_terms(terms: bytes, count: int) -> tuple[Dictionary, Integers]:
    """From `count` terms that each end in a newline: their dictionary, and each one's number."""
    letters = np.frombuffer(bytearray(terms + bytes(8)), np.uint8)
    table = np.zeros(1 << (count * 5 // 4).bit_length(), np.int32)
    bounds, numbers = np.zeros(count + 1, np.int32), np.empty(count, np.int32)
    bounds = bounds[: _drop_repeats(letters, table, bounds, numbers) + 1]
    order = _sorted_order(letters, bounds[:-1])
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    sorted_bounds = np.append(0, np.diff(bounds)[order]).cumsum(dtype=np.int32)
    return Dictionary(select(order, bounds, letters), sorted_bounds), places.take(numbers)


def _sorted_order(letters: Bytes, starts: Integers) -> NDArray[np.intp]:
    """By eight bytes at a time, among terms that are alike so far.

    What follows a term's newline is read too, but never decides, since no two terms are equal.
    """
    eights = np.ndarray[tuple[int], np.dtype[np.uint64]](len(letters) - 7, ">u8", letters, 0, (1,))
    order, tied, runs = np.arange(len(starts)), np.arange(len(starts)), np.zeros_like(starts)
    while len(tied):
        keys = eights[starts[order[tied]]].astype(np.uint64)
        moves = keys.argsort()
        moves = moves[runs[moves].argsort(kind="stable")]
        order[tied], keys = order[tied][moves], keys[moves]
        follows = np.append(False, (keys[1:] == keys[:-1]) & (runs[1:] == runs[:-1]))
        still = follows | np.append(follows[1:], False)
        tied, runs, eights = tied[still], (~follows[still]).cumsum(dtype=np.int32), eights[8:]
    return order


@jit
def _drop_repeats(letters: Bytes, table: Integers, bounds: Integers, numbers: Integers) -> int:
    """Move the distinct terms to the front, and count them. A slot holds a number plus one."""
    distinct, at = 0, 0
    for entry in range(len(numbers)):
        size, hashed = 0, 0
        while letters[at + size] != _END:
            hashed = (hashed + letters[at + size]) * _HASH_FACTOR
            size += 1
        slot = (hashed ^ hashed >> 27) & (len(table) - 1)
        while table[slot]:
            start, same = bounds[table[slot] - 1], 0
            while same <= size and letters[start + same] == letters[at + same]:
                same += 1
            if same > size:
                break
            slot = (slot + 1) & (len(table) - 1)
        if not table[slot]:
            free = bounds[distinct]
            for i in range(size + 1):
                letters[free + i] = letters[at + i]
            distinct += 1
            table[slot], bounds[distinct] = distinct, free + size + 1
        numbers[entry] = table[slot] - 1
        at += size + 1
    return distinct
