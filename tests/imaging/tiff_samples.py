"""TIFF files written by hand, since no library writes every depth (TIFF 6.0, sections 2 to 23)."""

import struct
import zlib

import numpy as np

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, LAB = 0, 1, 2, 3, 5, 8


def tiff_of(samples, bits, photometric, *, order="<", layout="strips", deflate=False, tags=None):
    """`samples` is (height, width, channels). `layout` is "strips", "tiles" or "planes"."""
    height, width, channels = samples.shape
    if layout == "tiles":
        padded = np.pad(samples, ((0, -height % 32), (0, -width % 32), (0, 0)))
        corners = [(y, x) for y in range(0, height, 32) for x in range(0, width, 32)]
        pieces = [padded[y : y + 32, x : x + 32] for y, x in corners]
        entries, starts, sizes = {322: [32], 323: [32]}, 324, 325
    else:
        planes = np.split(samples, channels, 2) if layout == "planes" else [samples]
        pieces = [plane[y : y + 32] for plane in planes for y in range(0, height, 32)]
        entries, starts, sizes = {278: [32], 284: [2 if layout == "planes" else 1]}, 273, 279
    packed = [_packed(piece, bits, order) for piece in pieces]
    packed = [zlib.compress(piece) for piece in packed] if deflate else packed
    entries |= {256: [width], 257: [height], 258: [bits] * channels, 259: [8 if deflate else 1]}
    entries |= {262: [photometric], 277: [channels], sizes: list(map(len, packed))}
    entries |= {starts: np.cumsum([8, *entries[sizes][:-1]]).tolist(), **(tags or {})}

    body, directory = b"".join(packed), struct.pack(order + "H", len(entries))
    for tag, numbers in sorted(entries.items()):
        kind, code = (4, "I") if tag in (starts, sizes) else (3, "H")
        value = struct.pack(f"{order}{len(numbers)}{code}", *numbers)
        if len(value) > 4:
            body, value = body + value, struct.pack(order + "I", 8 + len(body))
        directory += struct.pack(order + "HHI4s", tag, kind, len(numbers), value)
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body))
    return header + body + directory + bytes(4)


def _packed(piece, bits, order):
    if bits == 16:
        return piece.astype(order + "u2").tobytes()
    digits = piece[..., None] >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(piece), -1).astype(bool), axis=1).tobytes()
