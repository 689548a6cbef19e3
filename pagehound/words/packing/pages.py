"""A page's words and lattices as they are stored, readable a few words at a time.

A record is a little-endian CRC-32 and then the MessagePack array `Record`. Its columns are
compressed apart, with Zstandard, since they differ in kind and a search seldom needs them all.
Everything comes back as it went in, but that probabilities are rounded and the least left out.
"""

import zlib
from bisect import bisect_right
from functools import cached_property
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from pagehound.words.lattice import Lattice
from pagehound.words.packing.columns import (
    compress,
    decompress,
    pack_integers,
    pack_text,
    probabilities_of,
    probability_bytes,
    running_sums,
    text_of,
)
from pagehound.words.packing.lattices import LatticeRecord, PackedLattices, pack_lattices
from pagehound.words.packing.terms import word_tokens
from pagehound.words.page_text import Box, Line, PageText, Word

_WORD, _TERM = "\x1e", "\x1f"


class Record(msgspec.Struct, array_like=True):
    rotation: int
    confidence: float
    texts: bytes
    """Text: the words, each ended by U+001E."""
    lexicons: bytes
    """Likewise their reduced lexicons: U+001F before each term, and no letters for a word's own."""
    counts: bytes
    """Integers: each word's number of tokens, and then each line's number of words."""
    confidences: bytes
    """A probability for each word."""
    places: bytes
    """Integer columns, for each word: x0 less the previous x1, and its width; y0 less the previous
    y0, and its height; its first frame less the previous stop, and its number of frames."""
    lattices: LatticeRecord

    def to_bytes(self) -> bytes:
        body = msgspec.msgpack.encode(self)
        return zlib.crc32(body).to_bytes(4, "little") + body

    @staticmethod
    def from_bytes(data: bytes) -> "Record":
        body = memoryview(data)[4:]
        if not body or zlib.crc32(body) != int.from_bytes(data[:4], "little"):
            raise ValueError("A stored page is damaged. Restore a backup, or upload it again.")
        return msgspec.msgpack.decode(body, type=Record)


def pack_page(text: PageText) -> bytes:
    words = [word for line in text.lines for word in line.words]
    tokens = [word_tokens(word.text) for word in words]
    lexicons = (
        "".join(_TERM + term * (term != own) for term in word.reduced_lexicon)
        for word, own in zip(words, map("".join, tokens), strict=True)
    )
    record = Record(
        int(text.rotation),
        float(text.confidence),
        pack_text("".join(word.text.replace(_WORD, " ") + _WORD for word in words)),
        pack_text("".join(lexicon + _WORD for lexicon in lexicons)),
        pack_integers([*map(len, tokens), *(len(line.words) for line in text.lines)]),
        compress(probability_bytes([word.confidence for word in words]).tobytes()),
        pack_integers(_steps(words)),
        pack_lattices(text.lines),
    )
    return record.to_bytes()


def take_lexicons(page: bytes) -> tuple[bytes, bytes]:
    """The record without its reduced lexicons, and those."""
    record = Record.from_bytes(page)
    return msgspec.structs.replace(record, lexicons=b"").to_bytes(), record.lexicons


class PackedPage:
    """A record, unpacked only as far as it is asked. Words are numbered through the page."""

    def __init__(self, data: bytes, lexicons: bytes = b"") -> None:
        """`lexicons` are those that `take_lexicons` took from `data`."""
        self._record = record = Record.from_bytes(data)
        record.lexicons = record.lexicons or lexicons
        self.rotation = record.rotation
        texts, counts, places = decompress(record.texts, record.counts, record.places)
        self._texts = text_of(texts).split(_WORD)[:-1]
        self._token_starts = running_sums(counts, 1)[0]
        ends = self._token_starts[len(self) :]
        self._first_words: list[int] = (ends - ends[0]).tolist()
        self._sums = running_sums(places, 6)

    def __len__(self) -> int:
        return len(self._texts)

    @cached_property
    def _lattices(self) -> PackedLattices:
        return PackedLattices(self._record.lattices)

    def locate(self, token: int) -> tuple[int, int]:
        """The word that holds a token of the page, and the token's number within it."""
        word = int(self._token_starts[1 : len(self) + 1].searchsorted(token, side="right"))
        return word, token - int(self._token_starts[word])

    def word_text(self, word: int) -> str:
        return self._texts[word]

    def box(self, word: int) -> Box:
        (_, x), (left, right), (_, y), (top, bottom) = self._sums[:4, word : word + 2].tolist()
        return x + left, y, x + right, y + bottom - top

    def frames(self, word: int) -> tuple[int, int]:
        (_, gaps), (start, stop) = self._sums[4:, word : word + 2].tolist()
        return gaps + start, gaps + stop

    def line_of(self, word: int) -> int:
        return bisect_right(self._first_words, word) - 1

    def line_text(self, line: int) -> str:
        return " ".join(self._texts[self._first_words[line] : self._first_words[line + 1]])

    def lattice(self, line: int) -> Lattice:
        return self._lattices.lattice(line, self.line_text(line))

    def plain_text(self) -> str:
        return "\n".join(map(self.line_text, range(len(self._first_words) - 1)))

    def unpack(self) -> PageText:
        terms, chances = decompress(self._record.lexicons, self._record.confidences)
        lexicons, confidences = text_of(terms).split(_WORD), probabilities_of(chances)
        words = [
            Word(
                text,
                self.box(i),
                self.frames(i),
                confidence,
                tuple(term or "".join(word_tokens(text)) for term in lexicons[i].split(_TERM)[1:]),
            )
            for i, (text, confidence) in enumerate(
                zip(self._texts, confidences.tolist(), strict=True)
            )
        ]
        bounds = enumerate(pairwise(self._first_words))
        lines = (Line(tuple(words[start:stop]), self.lattice(i)) for i, (start, stop) in bounds)
        return PageText(tuple(lines), self.rotation, self._record.confidence)


def _steps(words: list[Word]) -> NDArray[np.int64]:
    """(3, 2, words): see `Record.places`."""
    places = np.array([(*word.box, *word.frames) for word in words], np.int64).reshape(-1, 6).T
    starts, stops = places[[0, 1, 4]], places[[2, 3, 5]]
    gaps = starts.copy()
    gaps[:, 1:] -= places[[2, 1, 5], :-1]
    return np.stack([gaps, stops - starts], axis=1)
