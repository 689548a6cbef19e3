"""A page's words and lattices as they are stored, readable a few words at a time.

A record is a little-endian CRC-32 and then the MessagePack array `Record`. Its columns are
compressed apart, with Zstandard, since they differ in kind and a search seldom needs them all.
Everything comes back as it went in, but that probabilities are rounded and the least left out.
"""

import zlib
from bisect import bisect_right
from functools import cached_property
from itertools import pairwise

import imagecodecs
import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pagehound.words.lattice import Lattice
from pagehound.words.page_terms import word_tokens
from pagehound.words.page_text import Box, Line, PageText, Word

# A probability p is stored as the byte 16 * sqrt(-ln p): finest near 1, where most of them are.
_STEPS = 16
PROBABILITIES = np.exp(-np.square(np.arange(256) / _STEPS)).astype(np.float32)

_LEAST = 38
"""0.35%. Less likely entries would be a third of the record, and hardly ever decide a match."""

_WORD, _TERM = "\x1e", "\x1f"


class Record(msgspec.Struct, array_like=True):
    rotation: int
    confidence: float
    lines: bytes
    """Integer columns: each line's number of words, of frames and of lattice entries."""
    texts: bytes
    """UTF-8: the words, each ended by U+001E."""
    lexicons: bytes
    """Likewise their reduced lexicons: U+001F before each term, and no letters for a word's own."""
    tokens: bytes
    """An integer for each word: its number of tokens."""
    confidences: bytes
    """A byte for each word."""
    places: bytes
    """Integer columns, for each word: x0 less the previous x1, and its width; y0 less the previous
    y0, and its height; its first frame less the previous stop, and its number of frames."""
    counts: bytes
    """A byte for each frame: its number of entries."""
    symbols: bytes
    """UTF-8: a character for each entry, with U+0000 for the blank."""
    probabilities: bytes
    """A byte for each entry."""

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
    lattices = [_pruned(line.lattice) for line in text.lines]
    counts = _joined([np.diff(lattice.starts) for lattice in lattices])
    if counts.max(initial=0) > 255:
        raise ValueError("A lattice frame has more than 255 entries.")
    symbols = _joined([lattice.symbols for lattice in lattices]).astype("<u4").tobytes()
    sizes = [
        (len(line.words), len(lattice), len(lattice.symbols))
        for line, lattice in zip(text.lines, lattices, strict=True)
    ]
    tokens = [word_tokens(word.text) for word in words]
    lexicons = (
        "".join(_TERM + term * (term != own) for term in word.reduced_lexicon)
        for word, own in zip(words, map("".join, tokens), strict=True)
    )
    record = Record(
        int(text.rotation),
        float(text.confidence),
        _pack_integers(np.array(sizes).T),
        pack_text("".join(word.text.replace(_WORD, " ") + _WORD for word in words)),
        pack_text("".join(lexicon + _WORD for lexicon in lexicons)),
        _pack_integers(list(map(len, tokens))),
        _compress(_rounded(np.array([word.confidence for word in words])).tobytes()),
        _pack_integers(_steps(words)),
        _compress(counts.astype(np.uint8).tobytes()),
        pack_text(symbols.decode("utf-32-le", "surrogatepass")),
        _compress(_rounded(_joined([lattice.probabilities for lattice in lattices])).tobytes()),
    )
    return record.to_bytes()


class PackedPage:
    """A record, unpacked only as far as it is asked. Words are numbered through the page."""

    def __init__(self, data: bytes) -> None:
        self._record = Record.from_bytes(data)
        self.rotation = self._record.rotation
        ends = _unpack_integers(self._record.lines).reshape(3, -1).cumsum(axis=1).tolist()
        self._first_words, self._first_frames, self._first_entries = ([0, *end] for end in ends)
        self._texts = unpack_text(self._record.texts).split(_WORD)[:-1]

    def __len__(self) -> int:
        return len(self._texts)

    @cached_property
    def _sums(self) -> NDArray[np.int64]:
        """(6, words + 1): the running sums of `Record.places`, from 0."""
        sums = np.zeros((6, len(self) + 1), np.int64)
        _unpack_integers(self._record.places).reshape(6, -1).cumsum(axis=1, out=sums[:, 1:])
        return sums

    @cached_property
    def _token_ends(self) -> NDArray[np.int64]:
        return _unpack_integers(self._record.tokens).cumsum()

    @cached_property
    def _entries(self) -> tuple[bytes, str, bytes]:
        return (
            imagecodecs.zstd_decode(self._record.counts),
            unpack_text(self._record.symbols),
            imagecodecs.zstd_decode(self._record.probabilities),
        )

    def locate(self, token: int) -> tuple[int, int]:
        """The word that holds a token of the page, and the token's number within it."""
        word = int(self._token_ends.searchsorted(token, side="right"))
        return word, token - (int(self._token_ends[word - 1]) if word else 0)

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
        counts, symbols, probabilities = self._entries
        frames = slice(*self._first_frames[line : line + 2])
        entries = slice(*self._first_entries[line : line + 2])
        characters = symbols[entries].encode("utf-32-le", "surrogatepass")
        return Lattice(
            np.frombuffer(b"\0" + counts[frames], np.uint8).cumsum(dtype=np.int32),
            np.frombuffer(bytearray(characters), np.uint32),
            PROBABILITIES.take(np.frombuffer(probabilities[entries], np.uint8)),
        )

    def plain_text(self) -> str:
        return "\n".join(map(self.line_text, range(len(self._first_words) - 1)))

    def unpack(self) -> PageText:
        lexicons = unpack_text(self._record.lexicons).split(_WORD)
        confidences = PROBABILITIES[list(imagecodecs.zstd_decode(self._record.confidences))]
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


def _pruned(lattice: Lattice) -> Lattice:
    kept = _rounded(lattice.probabilities) <= _LEAST
    kept[lattice.starts[:-1]] = True
    starts = np.append(0, kept.cumsum())[lattice.starts]
    return Lattice(starts, lattice.symbols[kept], lattice.probabilities[kept])


def _steps(words: list[Word]) -> NDArray[np.int64]:
    """(3, 2, words): see `Record.places`."""
    places = np.array([(*word.box, *word.frames) for word in words], np.int64).reshape(-1, 6).T
    starts, stops = places[[0, 1, 4]], places[[2, 3, 5]]
    gaps = starts.copy()
    gaps[:, 1:] -= places[[2, 1, 5], :-1]
    return np.stack([gaps, stops - starts], axis=1)


def _joined(arrays: list[NDArray[np.generic]]) -> NDArray[np.float64]:
    return np.concatenate([np.empty(0), *arrays])


def _rounded(probabilities: NDArray[np.floating]) -> NDArray[np.uint8]:
    steps = _STEPS * np.sqrt(-np.log(probabilities.clip(1e-30, 1)))
    return np.rint(steps).astype(np.uint8)


def _compress(data: bytes) -> bytes:
    return bytes(imagecodecs.zstd_encode(data, level=3))


def pack_text(text: str) -> bytes:
    return _compress(text.encode("utf-8", "surrogatepass"))


def unpack_text(data: bytes) -> str:
    return str(imagecodecs.zstd_decode(data), "utf-8", "surrogatepass")


def _pack_integers(columns: ArrayLike) -> bytes:
    """32 bits each, with the sign in the lowest. All low bytes come first, so the rest are runs."""
    values = np.ravel(columns).astype("<i4")
    return _compress((values << 1 ^ values >> 31).reshape(-1, 1).view(np.uint8).T.tobytes())


def _unpack_integers(data: bytes) -> NDArray[np.int32]:
    planes = np.frombuffer(imagecodecs.zstd_decode(data), np.uint8).reshape(4, -1)
    values = planes.T.copy().view("<i4")[:, 0]
    return values >> 1 ^ -(values & 1)
