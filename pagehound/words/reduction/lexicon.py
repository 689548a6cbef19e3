"""A user's list of words, held folded and sorted by length."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from pagehound.words.code_points import BOUNDARY, code_points
from pagehound.words.reduction.crf import LetterPairs
from pagehound.words.reduction.edit_distance import group_edit_distances
from pagehound.words.reduction.first_pass import BitSlicedWords
from pagehound.words.reduction.lexicon_file import read_lines, words_and_spellings

_SMALL = 250
"""Up to this many words, RapidFuzz is quicker than building the bit planes."""


class _Lines:
    """A list of strings kept as one, at a tenth of the memory."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.bounds = np.flatnonzero(code_points(text) == ord(BOUNDARY))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> str:
        return self.text[self.bounds[index] + 1 : self.bounds[index + 1]]

    def take(self, indices: NDArray[np.intp]) -> list[str]:
        starts, stops = (self.bounds[indices] + 1).tolist(), self.bounds[indices + 1].tolist()
        return [self.text[start:stop] for start, stop in zip(starts, stops, strict=True)]


class Lexicon:
    """Distinct folded words, each with the ways in which the user spelt it. Never changes."""

    def __init__(self, words: str, spellings: str) -> None:
        """Both are lines between line breaks, and a line of `spellings` is divided by tabs."""
        self._words = _Lines(words)
        self._spellings = _Lines(spellings)

    @classmethod
    def parse(cls, data: bytes) -> "Lexicon":
        """From a text file with one word, name or phrase a line."""
        return cls.from_words(read_lines(data))

    @classmethod
    def from_words(cls, lines: Iterable[str]) -> "Lexicon":
        """From single lines. Those with no letter or digit are skipped."""
        return cls(*words_and_spellings(lines))

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode((self._words.text, self._spellings.text))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Lexicon":
        return cls(*msgspec.msgpack.decode(data, type=tuple[str, str]))

    def __len__(self) -> int:
        return len(self._words)

    def __contains__(self, word: str) -> bool:
        index = self._place(word)
        return index < len(self) and self._words[index] == word

    def spelling(self, word: str, reading: str = "") -> str:
        """A folded word as the user spelt it; of `Polish` and `polish`, the nearer to `reading`."""
        spellings = self._spellings[self._place(word)].split("\t")
        return min(
            spellings,
            key=lambda spelling: (
                Levenshtein.distance(spelling.lower(), reading.lower()),
                Levenshtein.distance(spelling, reading),
            ),
        )

    @cached_property
    def letter_pairs(self) -> LetterPairs:
        return LetterPairs(code_points(self._words.text))

    def nearest(self, solutions: Sequence[str], count: int, radius: int | None = None) -> list[str]:
        """The `count` words of least group edit distance, and up to 1,000 that tie with the last.

        None is further than `radius`, if that is given.
        """
        if radius == 0:
            return [solution for solution in dict.fromkeys(solutions) if solution in self]
        count = min(count, len(self))
        if len(self) <= _SMALL:
            distances = group_edit_distances(self._list, solutions)
            cut = np.partition(distances, count - 1)[count - 1]
            kept = distances <= (cut if radius is None else min(cut, radius))
            return [self._list[index] for index in kept.nonzero()[0].tolist()]
        return self._words.take(self._sliced.nearest(solutions, count, radius))

    @cached_property
    def _list(self) -> list[str]:
        return self._words.text.split()

    @cached_property
    def _sliced(self) -> BitSlicedWords:
        return BitSlicedWords(code_points(self._words.text), self._words.bounds)

    def _place(self, word: str) -> int:
        return bisect_left(self._words, (len(word), word), key=lambda other: (len(other), other))
