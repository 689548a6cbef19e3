"""Find the pages of a TIFF by walking its chain of directories (TIFF 6.0, section 2; BigTIFF).

Decoders take a broken chain for the end of the file, which would lose the later pages unnoticed.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from PIL.ExifTags import Base as Tag

from pagehound.errors import DamagedFile, UnsupportedFile
from pagehound.imaging.failures import cut_off
from pagehound.imaging.limits import MAX_PAGES, check_pages, check_pixels
from pagehound.imaging.sources import Content

_INTEGER_TYPES = {1: "B", 3: "H", 4: "I", 8: "H", 9: "I", 13: "I", 16: "Q", 18: "Q"}
_RATIONAL = 5
_FLOAT_TYPES = {11: "f", 12: "d"}
_BYTES_OF_TYPE = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8), 1))
PIXEL_TAGS = (
    (Tag.StripOffsets, Tag.StripByteCounts),
    (Tag.TileOffsets, Tag.TileByteCounts),
    (Tag.JpegIFOffset, Tag.JpegIFByteCount),
)
_BEYOND_THE_END = struct.error, OverflowError
_REDUCED_OR_MASK = 0b101
_MAX_ENTRIES = 4096  # libtiff's own limit


class Dialect(NamedTuple):
    """How a file writes its numbers, as `struct` codes."""

    order: str
    entry_count: str
    offset: str
    first_pointer: int
    """Where the header points to the first directory."""

    @classmethod
    def of(cls, content: Content) -> "Dialect":
        order = "<" if content[:2] == b"II" else ">"
        return cls(order, "Q", "Q", 8) if b"+" in content[2:4] else cls(order, "H", "I", 4)


class Directory:
    def __init__(self, content: Content, dialect: Dialect, position: int) -> None:
        self.content, self._dialect, self.order = content, dialect, dialect.order
        order, count_code, offset_code, _ = dialect
        (count,) = struct.unpack_from(order + count_code, content, position)
        if not 0 < count <= _MAX_ENTRIES:
            raise DamagedFile("The TIFF file's list of pages is damaged. Copy or scan it again.")
        entry = struct.Struct(f"{order}HH{offset_code}{struct.calcsize(offset_code)}s")
        start = position + struct.calcsize(count_code)
        stop = start + count * entry.size
        (self.next,) = struct.unpack_from(order + offset_code, content, stop)
        self.place = slice(position, stop + struct.calcsize(offset_code))
        self.entries = {fields[0]: fields for fields in entry.iter_unpack(content[start:stop])}

    def field(self, tag: int) -> tuple[int, int, bytes] | None:
        """A tag's type, count and packed values, unless they are missing or cut off."""
        if tag not in self.entries:
            return None
        _, kind, count, inline = self.entries[tag]
        size, outside = count * _BYTES_OF_TYPE.get(kind, 0), self._outside(tag)
        value = self.content[outside] if outside else inline[:size]
        return (kind, count, value) if 0 < size == len(value) else None

    def integers(self, tag: int) -> list[int]:
        kind, count, value = self.field(tag) or (0, 0, b"")
        code = _INTEGER_TYPES.get(kind)
        return list(struct.unpack(f"{self.order}{count}{code}", value)) if code else []

    def first(self, tag: int, default: int = 0) -> int:
        return next(iter(self.integers(tag)), default)

    def number(self, tag: int) -> float:
        """The first of a tag's numbers, of whichever type, or 0."""
        kind, _, value = self.field(tag) or (0, 0, b"")
        if kind == _RATIONAL:
            numerator, denominator = struct.unpack_from(self.order + "II", value)
            return float(denominator and numerator / denominator)
        if kind in _FLOAT_TYPES:
            return float(struct.unpack_from(self.order + _FLOAT_TYPES[kind], value)[0])
        return self.first(tag)

    def last(self, tag: int) -> int:
        """The last of a tag's integers, or 0."""
        return next(self._integers(tag), 0)

    def end_of_pixels(self) -> int:
        return max(
            self.last(Tag.StripOffsets) + self.last(Tag.StripByteCounts),
            self.last(Tag.TileOffsets) + self.last(Tag.TileByteCounts),
        )

    def _integers(self, tag: int) -> Iterator[int]:
        """From the last to the first."""
        _, kind, count, value = self.entries.get(tag, (tag, 0, 0, b""))
        if kind in _INTEGER_TYPES:
            number = struct.Struct(self._dialect.order + _INTEGER_TYPES[kind])
            outside = self._outside(tag)
            content, start = (self.content, outside.start) if outside else (value, 0)
            for at in reversed(range(count)):
                yield number.unpack_from(content, start + at * number.size)[0]

    def _outside(self, tag: int) -> slice | None:
        _, kind, count, value = self.entries[tag]
        size = count * _BYTES_OF_TYPE.get(kind, 0)
        (start,) = struct.unpack(self._dialect.order + self._dialect.offset, value)
        return slice(start, start + size) if size > len(value) else None


def directories(content: Content) -> Iterator[Directory]:
    dialect, seen = Dialect.of(content), {0}
    (position,) = struct.unpack_from(dialect.order + dialect.offset, content, dialect.first_pointer)
    while position not in seen:
        seen.add(position)
        yield (directory := Directory(content, dialect, position))
        position = directory.next


def find_pages(content: Content) -> list[int]:
    """The position of each page's directory. Thumbnails and masks are not pages."""
    try:
        return _walk(content)
    except _BEYOND_THE_END as cause:
        raise cut_off("TIFF") from cause


def _walk(content: Content) -> list[int]:
    pages: list[int] = []
    previews: list[int] = []
    for directory in directories(content):
        if not directory.next and directory.end_of_pixels() > len(content):
            raise cut_off("TIFF")
        check_pixels(directory.last(Tag.ImageWidth), directory.last(Tag.ImageLength))
        check_pixels(directory.last(Tag.TileWidth), directory.last(Tag.TileLength))
        if (
            directory.last(Tag.NewSubfileType) & _REDUCED_OR_MASK
            or directory.last(Tag.SubfileType) == 2
        ):
            if not pages and Tag.SubIFDs in directory.entries:
                raise UnsupportedFile("The file is a camera's raw image. Convert it to JPEG.")
            previews.append(directory.place.start)
        else:
            pages.append(directory.place.start)
        check_pages(max(len(pages), len(previews) - 3 * MAX_PAGES))
    if not pages and not previews:
        raise cut_off("TIFF")
    # Some writers mark every page as reduced.
    check_pages(len(pages or previews))
    return pages or previews
