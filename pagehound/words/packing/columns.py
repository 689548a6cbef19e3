"""The columns of a stored page: each one Zstandard frame of bytes, text or integers."""

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike, NDArray

# A probability p is stored as the byte 16 * sqrt(-ln p): finest near 1, where most of them are.
_STEPS = 16
_PROBABILITIES = np.exp(-np.square(np.arange(256) / _STEPS)).astype(np.float32)


def compress(data: bytes) -> bytes:
    return bytes(imagecodecs.zstd_encode(data, level=3))


def decompress(data: bytes) -> bytes:
    return bytes(imagecodecs.zstd_decode(data))


def pack_text(text: str) -> bytes:
    return compress(text.encode("utf-8", "surrogatepass"))


def unpack_text(data: bytes) -> str:
    return decompress(data).decode("utf-8", "surrogatepass")


def pack_integers(columns: ArrayLike) -> bytes:
    """32 bits each, with the sign in the lowest. All low bytes come first, so the rest are runs."""
    values = np.ravel(columns).astype("<i4")
    return compress((values << 1 ^ values >> 31).reshape(-1, 1).view(np.uint8).T.tobytes())


def unpack_integers(data: bytes) -> NDArray[np.int32]:
    planes = np.frombuffer(decompress(data), np.uint8).reshape(4, -1)
    interleaved = np.empty(planes.shape[::-1], np.uint8)
    for byte in range(4):
        interleaved[:, byte] = planes[byte]
    values: NDArray[np.int32] = interleaved.view("<i4")[:, 0]
    return values >> 1 ^ -(values & 1)


def probability_bytes(probabilities: ArrayLike) -> NDArray[np.uint8]:
    steps = _STEPS * np.sqrt(-np.log(np.clip(probabilities, 1e-30, 1)))
    return np.asarray(np.rint(steps), np.uint8)


def probabilities_of(data: bytes | NDArray[np.uint8]) -> NDArray[np.float32]:
    return _PROBABILITIES.take(np.frombuffer(data, np.uint8))
