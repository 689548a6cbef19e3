"""A PNG without the metadata that its pixels do not depend on (PNG specification, section 5.3)."""

import struct

_SIGNATURE_BYTES = 8
_HEAD = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
_METADATA = {b"iCCP", b"iTXt", b"tEXt", b"zTXt"}


def without_metadata(png: bytes) -> bytes:
    """Pillow refuses a file whose text or colour profile is long, as editors' often are."""
    kept, start, at = [], 0, _SIGNATURE_BYTES
    while at + _HEAD.size <= len(png):
        length, kind = _HEAD.unpack_from(png, at)
        end = at + _HEAD.size + length + _CHECKSUM_BYTES
        if kind == b"IEND" or not kind.isalpha() or end > len(png):
            break
        if kind in _METADATA:
            kept.append(memoryview(png)[start:at])
            start = end
        at = end
    return b"".join([*kept, memoryview(png)[start:]]) if kept else png
