"""Several arrays as one file that can be mapped into memory and used where it lies.

The file is an eight-byte signature, each array's length as a little-endian uint64, and then the
arrays, each padded to a multiple of eight bytes.
"""

import struct
from collections.abc import Sequence
from mmap import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

Buffer = bytes | memoryview | mmap


def write_arrays(signature: bytes, types: Sequence[str], arrays: Sequence[NDArray[Any]]) -> bytes:
    parts = [_header(types).pack(signature, *map(len, arrays))]
    for kind, array in zip(types, arrays, strict=True):
        plain = array.astype(kind, copy=False).tobytes()
        parts += plain, bytes(-len(plain) % 8)
    return b"".join(parts)


def read_arrays(signature: bytes, types: Sequence[str], buffer: Buffer) -> list[NDArray[Any]]:
    """Views of the buffer. Only its header is read."""
    header = _header(types)
    if len(buffer) < header.size or bytes(buffer[: len(signature)]) != signature:
        raise ValueError("The file is damaged, or in another format.")
    spans, end = [], header.size
    for kind, length in zip(types, header.unpack_from(buffer)[1:], strict=True):
        spans.append((kind, length, end))
        size = length * np.dtype(kind).itemsize
        end += size + -size % 8
    if end != len(buffer):
        raise ValueError(f"The file has {len(buffer):,} bytes, and should have {end:,}.")
    return [np.frombuffer(buffer, kind, length, start) for kind, length, start in spans]


def _header(types: Sequence[str]) -> struct.Struct:
    return struct.Struct(f"<8s{len(types)}Q")
