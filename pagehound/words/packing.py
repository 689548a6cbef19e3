"""A page's words and lattices as they are stored, readable a few words at a time.

A record is a little-endian CRC-32 and then the MessagePack array `_Record`. Its columns are
compressed apart, with Zstandard, since they differ in kind and a search seldom needs them all.
Everything comes back as it went in, but for the rounding of probabilities.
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

# A probability p is stored as the byte 24 * sqrt(-ln p): finest near 1, where most of them are.
_STEPS = 24
PROBABILITIES = np.exp(-np.square(np.arange(256) / _STEPS)).astype(np.float32)

_WORD, _TERM = "\x1e", "\x1f"
_BYTE_VALUES = 256 ** np.arange(4)


class _Record(msgspec.Struct, array_like=True):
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


_decode = msgspec.msgpack.Decoder(_Record).decode


def pack_page(text: PageText) -> bytes:
    words = [word for line in text.lines for word in line.words]
    lattices = [line.lattice for line in text.lines]
    counts = _joined([np.diff(lattice.starts) for lattice in lattices])
    if counts.max(initial=0) > 255:
        raise ValueError("A lattice frame has more than 255 entries.")
    symbols = _joined([lattice.symbols for lattice in lattices]).astype("<u4").tobytes()
    sizes = [(len(line.words), len(line.lattice), len(line.lattice.symbols)) for line in text.lines]
    tokens = [word_tokens(word.text) for word in words]
    lexicons = (
        "".join(_TERM + term * (term != own) for term in word.reduced_lexicon)
        for word, own in zip(words, map("".join, tokens), strict=True)
    )
    record = _Record(
        int(text.rotation),
        float(text.confidence),
        _pack_integers(np.array(sizes).T),
        _pack_text("".join(word.text.replace(_WORD, " ") + _WORD for word in words)),
        _pack_text("".join(lexicon + _WORD for lexicon in lexicons)),
        _pack_integers(list(map(len, tokens))),
        _compress(_rounded(np.array([word.confidence for word in words])).tobytes()),
        _pack_integers(_steps(words)),
        _compress(counts.astype(np.uint8).tobytes()),
        _pack_text(symbols.decode("utf-32-le", "surrogatepass")),
        _compress(_rounded(_joined([lattice.probabilities for lattice in lattices])).tobytes()),
    )
    body = msgspec.msgpack.encode(record)
    return zlib.crc32(body).to_bytes(4, "little") + body


class PackedPage:
    """A record, unpacked only as far as it is asked. Words are numbered through the page."""

    def __init__(self, data: bytes) -> None:
        body = memoryview(data)[4:]
        if not body or zlib.crc32(body) != int.from_bytes(data[:4], "little"):
            raise ValueError("A stored page is damaged. Restore a backup, or upload it again.")
        self._record = _decode(body)
        self.rotation = self._record.rotation
        ends = _unpack_integers(self._record.lines).reshape(3, -1).cumsum(axis=1).tolist()
        self._first_words, self._first_frames, self._first_entries = ([0, *end] for end in ends)
        self._texts = _unpack_text(self._record.texts).split(_WORD)[:-1]

    def __len__(self) -> int:
        return len(self._texts)

    @cached_property
    def _running(self) -> NDArray[np.int64]:
        """(3, words, 2): x0 and x1; y0 and y1; the start and stop of the frames."""
        steps = _unpack_integers(self._record.places).reshape(3, 2, -1)
        running = (steps[:, 0] + steps[:, 1]).cumsum(axis=1)
        running[1] = steps[1, 0].cumsum() + steps[1, 1]
        return np.stack([running - steps[:, 1], running], axis=2)

    @cached_property
    def _token_ends(self) -> NDArray[np.int64]:
        return _unpack_integers(self._record.tokens).cumsum()

    @cached_property
    def _entries(self) -> tuple[bytes, str, bytes]:
        return (
            imagecodecs.zstd_decode(self._record.counts),
            _unpack_text(self._record.symbols),
            imagecodecs.zstd_decode(self._record.probabilities),
        )

    def locate(self, token: int) -> tuple[int, int]:
        """The word that holds a token of the page, and the token's number within it."""
        word = int(self._token_ends.searchsorted(token, side="right"))
        return word, token - (int(self._token_ends[word - 1]) if word else 0)

    def word_text(self, word: int) -> str:
        return self._texts[word]

    def box(self, word: int) -> Box:
        (x0, x1), (y0, y1) = self._running[:2, word].tolist()
        return x0, y0, x1, y1

    def frames(self, word: int) -> tuple[int, int]:
        start, stop = self._running[2, word].tolist()
        return start, stop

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
        lexicons = _unpack_text(self._record.lexicons).split(_WORD)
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


def _steps(words: list[Word]) -> NDArray[np.int64]:
    """(3, 2, words): see `_Record.places`."""
    places = np.array([(*word.box, *word.frames) for word in words], np.int64).reshape(-1, 6).T
    starts, stops = places[[0, 1, 4]], places[[2, 3, 5]]
    gaps = starts.copy()
    gaps[:, 1:] -= places[[2, 1, 5], :-1]
    return np.stack([gaps, stops - starts], axis=1)


def _joined(arrays: list[NDArray[np.generic]]) -> NDArray[np.float64]:
    return np.concatenate([np.empty(0), *arrays])


def _rounded(probabilities: NDArray[np.float64]) -> NDArray[np.uint8]:
    steps = _STEPS * np.sqrt(-np.log(probabilities.clip(1e-30, 1)))
    return np.rint(steps).astype(np.uint8)


def _compress(data: bytes) -> bytes:
    return bytes(imagecodecs.zstd_encode(data, level=9))


def _pack_text(text: str) -> bytes:
    return _compress(text.encode("utf-8", "surrogatepass"))


def _unpack_text(data: bytes) -> str:
    return str(imagecodecs.zstd_decode(data), "utf-8", "surrogatepass")


def _pack_integers(columns: ArrayLike) -> bytes:
    """32 bits each, with the sign in the lowest. All low bytes come first, so the rest are runs."""
    values = np.ravel(columns).astype("<i4")
    return _compress((values << 1 ^ values >> 31).reshape(-1, 1).view(np.uint8).T.tobytes())


def _unpack_integers(data: bytes) -> NDArray[np.int64]:
    planes = np.frombuffer(imagecodecs.zstd_decode(data), np.uint8).reshape(4, -1)
    values = _BYTE_VALUES @ planes
    return values >> 1 ^ -(values & 1)
