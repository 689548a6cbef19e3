"""The columns of a stored page: each one Zstandard frame of bytes, text or integers."""

from itertools import accumulate, pairwise

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pagehound.jit import jit

# A probability p is stored as the byte 16 * sqrt(-ln p): finest near 1, where most of them are.
_STEPS = 16
PROBABILITIES = np.exp(-np.square(np.arange(256) / _STEPS)).astype(np.float32)


def compress(data: bytes) -> bytes:
    return bytes(imagecodecs.zstd_encode(data, level=3))


def decompress(*frames: bytes) -> list[bytes]:
    """All in one call, since setting up the decoder takes far longer than a small frame."""
    ends = list(accumulate(map(_content_size, frames), initial=0))
    plain = bytes(imagecodecs.zstd_decode(b"".join(frames), out=ends[-1])) if ends[-1] else b""
    return [plain[start:stop] for start, stop in pairwise(ends)]


def _content_size(frame: bytes) -> int:
    """From the header of a frame without a dictionary (RFC 8878, 3.1.1.1)."""
    width, at = 1 << (frame[4] >> 6), 5 if frame[4] & 32 else 6
    return int.from_bytes(frame[at : at + width], "little") + 256 * (width == 2)


def pack_text(text: str) -> bytes:
    return compress(text.encode("utf-8", "surrogatepass"))


def text_of(plain: bytes) -> str:
    return plain.decode("utf-8", "surrogatepass")


def pack_integers(columns: ArrayLike) -> bytes:
    """32 bits each, with the sign in the lowest. All low bytes come first, so the rest are runs."""
    values = np.ravel(columns).astype("<i4")
    return compress((values << 1 ^ values >> 31).reshape(-1, 1).view(np.uint8).T.tobytes())


def running_sums(plain: bytes, columns: int) -> NDArray[np.int64]:
    """(columns, n + 1): of the integers that were packed, from 0."""
    sums = np.zeros((columns, len(plain) // (4 * columns) + 1), np.int64)
    _add_up(plain, sums)
    return sums


@jit
def _add_up(plain: bytes, sums: NDArray[np.int64]) -> None:
    plane, at = len(plain) // 4, 0
    for column in range(len(sums)):
        for i in range(1, sums.shape[1]):
            value = 0
            for byte in range(4):
                value |= plain[byte * plane + at] << 8 * byte
            sums[column, i] = sums[column, i - 1] + (value >> 1 ^ -(value & 1))
            at += 1


def probability_bytes(probabilities: ArrayLike) -> NDArray[np.uint8]:
    steps = _STEPS * np.sqrt(-np.log(np.clip(probabilities, 1e-30, 1)))
    return np.asarray(np.rint(steps), np.uint8)


def probabilities_of(data: bytes | NDArray[np.uint8]) -> NDArray[np.float32]:
    return PROBABILITIES.take(np.frombuffer(data, np.uint8))
