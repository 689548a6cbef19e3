"""A user's list of words, held folded and sorted by length."""

import codecs
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from pagehound.errors import BadLexicon, TooLarge
from pagehound.words.code_points import BOUNDARY, code_points
from pagehound.words.folding import fold
from pagehound.words.reduction.crf import LetterPairs
from pagehound.words.reduction.edit_distance import group_edit_distances
from pagehound.words.reduction.first_pass import BitSlicedWords

MAX_LEXICON_BYTES = 100 * 2**20
MAX_LEXICON_WORDS = 3_000_000
MAX_WORD_LENGTH = 250

_SMALL = 250
"""Up to this many words, RapidFuzz is quicker than building the bit planes."""
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1b]")
_INVISIBLE = re.compile("[\x1a\u00ad\u200b\u2060\ufeff]")
_SAVE_AS = "Save the lexicon as plain text in UTF-8, one word a line."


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
        return cls.from_words(_lines(data))

    @classmethod
    def from_words(cls, lines: Iterable[str]) -> "Lexicon":
        """From single lines. Those with no letter or digit are skipped."""
        spellings: dict[str, str] = {}
        variants: dict[str, dict[str, None]] = {}
        for number, line in enumerate(lines, 1):
            spelling = line.strip()
            word = fold(spelling)
            if not word:
                continue
            if "\t" in spelling:
                raise BadLexicon(
                    f"Line {number} of the lexicon has columns divided by tabs: {spelling[:40]!r}. "
                    "Keep only the column of words."
                )
            if len(word) > MAX_WORD_LENGTH or len(spelling) > MAX_WORD_LENGTH:
                raise BadLexicon(
                    f"Line {number} of the lexicon has more than {MAX_WORD_LENGTH} characters: "
                    f"{spelling[:40]!r}... Put each word on a line of its own."
                )
            if spellings.setdefault(word, spelling) != spelling:
                variants.setdefault(word, {})[spelling] = None
        if not spellings:
            raise BadLexicon("The lexicon holds no words. Send plain text, one word a line.")
        for word, others in variants.items():
            spellings[word] = "\t".join([spellings[word], *others])
        words = sorted(sorted(spellings), key=len)
        return cls(
            BOUNDARY.join(["", *words, ""]),
            BOUNDARY.join(["", *map(spellings.__getitem__, words), ""]),
        )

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


def _lines(data: bytes) -> list[str]:
    if len(data) > MAX_LEXICON_BYTES:
        raise TooLarge(f"A lexicon may be at most {MAX_LEXICON_BYTES >> 20} MiB. Send fewer words.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if wide else "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = _last_line(data[: error.start].decode(encoding))
        raise BadLexicon(
            f"Line {line} of the lexicon is not valid {encoding.upper()}. {_SAVE_AS}"
        ) from None
    if control := _CONTROL.search(text):
        line = _last_line(text[: control.start()])
        raise BadLexicon(f"Line {line} of the lexicon is not text. {_SAVE_AS}")
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    if _last_line(text.rstrip()) > MAX_LEXICON_WORDS:
        raise TooLarge(f"A lexicon may have at most {MAX_LEXICON_WORDS:,} lines. Send fewer words.")
    return text.splitlines()


def _last_line(text: str) -> int:
    """The number of the line on which `text` ends, without building the lines."""
    return 1 + sum(map(text.count, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")) - text.count("\r\n")
