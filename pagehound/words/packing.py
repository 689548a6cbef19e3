"""A page's words and lattices as they are stored, readable a few words at a time.

A record is a little-endian CRC-32 and then the MessagePack array `_Record`. Its columns are
compressed apart, with Zstandard, since they differ in kind and a search seldom needs them all.
Everything comes back as it went in, but for the rounding of probabilities.
"""

import zlib
from functools import cached_property
from itertools import pairwise

import imagecodecs
import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pagehound.words.lattice import Lattice
from pagehound.words.page_terms import word_tokens
from pagehound.words.page_text import Line, PageText, Word

# A probability p is stored as the byte 24 * sqrt(-ln p): finest near 1, where most of them are.
_STEPS = 24
PROBABILITIES = np.exp(-np.square(np.arange(256) / _STEPS)).astype(np.float32)

_WORD, _TERM = "\x1e", "\x1f"
_NO_SEPARATORS = {ord(_WORD): " ", ord(_TERM): " "}
_WORD_COLUMNS = 8


class _Record(msgspec.Struct, array_like=True):
    rotation: int
    confidence: float
    lines: bytes
    """Integer columns: each line's number of words, of frames and of lattice entries."""
    words: bytes
    """Integer columns, for each word: its number of tokens; its confidence; x0, y0, x1, y1, and
    the start and stop of its frames, these six as differences (see `_word_columns`)."""
    texts: bytes
    """UTF-8: the words, each ended by U+001E; then likewise their reduced lexicons, with U+001F
    before each term, and an empty term standing for the word's own tokens."""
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
    texts = [word.text.translate(_NO_SEPARATORS) for word in words]
    for word, own in zip(words, map("".join, tokens), strict=True):
        texts.append("".join(_TERM + term * (term != own) for term in word.reduced_lexicon))
    record = _Record(
        int(text.rotation),
        float(text.confidence),
        _pack_integers(np.array(sizes).T),
        _pack_integers(_word_columns(words, list(map(len, tokens)))),
        _pack_text("".join(text + _WORD for text in texts)),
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
        self._lines = _unpack_integers(self._record.lines, 3).cumsum(axis=1)

    @cached_property
    def _texts(self) -> list[str]:
        return _unpack_text(self._record.texts).split(_WORD)

    @cached_property
    def _words(self) -> NDArray[np.int32]:
        return _unpack_integers(self._record.words, _WORD_COLUMNS)

    @cached_property
    def _entries(self) -> tuple[bytes, str, bytes]:
        return (
            imagecodecs.zstd_decode(self._record.counts),
            _unpack_text(self._record.symbols),
            imagecodecs.zstd_decode(self._record.probabilities),
        )

    def _extent(self, line: int) -> tuple[range, range, range]:
        """A line's words, frames and lattice entries."""
        starts = self._lines[:, line - 1].tolist() if line else (0, 0, 0)
        words, frames, entries = map(range, starts, self._lines[:, line].tolist())
        return words, frames, entries

    def line_text(self, line: int) -> str:
        words = self._extent(line)[0]
        return " ".join(self._texts[words.start : words.stop])

    def lattice(self, line: int) -> Lattice:
        _, frames, entries = self._extent(line)
        counts, symbols, probabilities = self._entries
        starts = np.zeros(len(frames) + 1, np.int32)
        np.cumsum(np.frombuffer(counts, np.uint8, len(frames), frames.start), out=starts[1:])
        characters = symbols[entries.start : entries.stop].encode("utf-32-le", "surrogatepass")
        return Lattice(
            starts,
            np.frombuffer(bytearray(characters), np.uint32),
            PROBABILITIES[np.frombuffer(probabilities, np.uint8, len(entries), entries.start)],
        )

    def plain_text(self) -> str:
        return "\n".join(map(self.line_text, range(self._lines.shape[1])))

    def unpack(self) -> PageText:
        count = self._words.shape[1]
        x0, y0, x1, y1, start, stop = _absolute(self._words[2:]).tolist()
        confidences = PROBABILITIES[self._words[1]].tolist()
        words = [
            Word(
                text,
                (x0[i], y0[i], x1[i], y1[i]),
                (start[i], stop[i]),
                confidences[i],
                tuple(
                    term or "".join(word_tokens(text))
                    for term in self._texts[count + i].split(_TERM)[1:]
                ),
            )
            for i, text in enumerate(self._texts[:count])
        ]
        bounds = pairwise([0, *self._lines[0].tolist()])
        lines = (Line(tuple(words[a:b]), self.lattice(i)) for i, (a, b) in enumerate(bounds))
        return PageText(tuple(lines), self.rotation, self._record.confidence)


def _word_columns(words: list[Word], tokens: list[int]) -> NDArray[np.int64]:
    """Each of x0, y0, x1, y1, start and stop is stored less that of the word before."""
    places = np.array([(*word.box, *word.frames) for word in words], np.int64).reshape(-1, 6).T
    confidences = _rounded(np.array([word.confidence for word in words]))
    return np.vstack([tokens, confidences, np.diff(places, prepend=0)]).astype(np.int64)


def _absolute(differences: NDArray[np.int32]) -> NDArray[np.int64]:
    return differences.cumsum(axis=1)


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
    """Little-endian int32, all the first bytes first: the other three then cost next to nothing."""
    values = np.ascontiguousarray(columns, "<i4").reshape(-1, 1)
    return _compress(values.view(np.uint8).T.tobytes())


def _unpack_integers(data: bytes, columns: int) -> NDArray[np.int32]:
    planes = np.frombuffer(imagecodecs.zstd_decode(data), np.uint8).reshape(4, -1)
    return planes.T.copy().view("<i4").reshape(columns, -1)
