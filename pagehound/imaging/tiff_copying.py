"""Write some pages of a TIFF into a new one, which gets only what is needed to show them.

A page's compressed pixels are copied as they are. Descriptions, previews, editors' layers and bytes
that nothing points to are left behind, since any of them may be of another page.
"""

import math
import struct
import zlib
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from pagehound.imaging.sources import Content
from pagehound.imaging.tiff_directories import Dialect, Directory, find_pages

_FOR_SHOWING = {
    *(Tag.ImageWidth, Tag.ImageLength, Tag.BitsPerSample, Tag.SamplesPerPixel, Tag.SampleFormat),
    *(Tag.Compression, Tag.FillOrder, Tag.T4Options, Tag.T6Options, Tag.Predictor, Tag.JPEGTables),
    *(Tag.PlanarConfiguration, Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength, Tag.ExtraSamples),
    *(Tag.Orientation, Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit),
    *(Tag.PhotometricInterpretation, Tag.ColorMap, Tag.InkSet, Tag.InterColorProfile),
    *(Tag.MinSampleValue, Tag.MaxSampleValue, Tag.SMinSampleValue, Tag.SMaxSampleValue),
    *(Tag.WhitePoint, Tag.PrimaryChromaticities, Tag.TransferFunction, Tag.ReferenceBlackWhite),
    *(Tag.YCbCrCoefficients, Tag.YCbCrSubSampling, Tag.YCbCrPositioning),
}
_STRIPS, _TILES = (Tag.StripOffsets, Tag.StripByteCounts), (Tag.TileOffsets, Tag.TileByteCounts)
_LONG, _RATIONAL = 4, 5
_UNCOMPRESSED, _OLD_JPEG, _DEFLATE = 1, 6, 8
_BLACK_IS_ZERO, _RGB = 1, 2
_SEPARATE_PLANES = 2

Picture = tuple[Image.Image, float]
"""With its pixels an inch."""


class _Value(NamedTuple):
    kind: int
    length: int
    data: bytes


class _Sheet(NamedTuple):
    """A page that is ready to be written."""

    values: dict[int, _Value]
    pieces: list[bytes]
    layout: tuple[Tag, Tag] = _STRIPS


class _StoredPage(Directory):
    def __init__(self, content: Content, position: int) -> None:
        super().__init__(content, Dialect.of(content), position)
        self.layout = _TILES if Tag.TileOffsets in self.entries else _STRIPS
        starts, sizes = map(self.integers, self.layout)
        self.pieces = [(start, start + size) for start, size in zip(starts, sizes, strict=False)]

    def is_plain(self) -> bool:
        """Whether its strips or tiles are all that it needs, and hold no more than it shows."""
        width, height = self.first(Tag.ImageWidth), self.first(Tag.ImageLength)
        tiled = self.layout == _TILES
        across = self.first(Tag.TileWidth) if tiled else width
        down = self.first(Tag.TileLength) if tiled else min(self.first(Tag.RowsPerStrip), height)
        down = down or height
        if not (across and down) or self.first(Tag.Compression) == _OLD_JPEG:
            return False
        samples = self.first(Tag.SamplesPerPixel) or 1
        planes = samples if self.first(Tag.PlanarConfiguration) == _SEPARATE_PLANES else 1
        count = math.ceil(width / across) * math.ceil(height / down)
        if len(self.pieces) != count * planes:
            return False
        if self.first(Tag.Compression) <= _UNCOMPRESSED:
            row = math.ceil(across * (self.first(Tag.BitsPerSample) or 1) * samples / planes / 8)
            rows = count * down if tiled else height
            if sum(stop - start for start, stop in self.pieces) != row * rows * planes:
                return False
        return all(start < stop <= len(self.content) for start, stop in self.pieces)

    def sheet(self) -> _Sheet:
        values: dict[int, _Value] = {x: _Value(*y) for x in _FOR_SHOWING if (y := self.field(x))}
        return _Sheet(values, [self.content[slice(*piece)] for piece in self.pieces], self.layout)


def copy_tiff(content: Content, kept: Container[int], draw: Callable[[int], Picture]) -> bytes:
    """The other pages become one pixel each. `draw` is asked for a page that cannot be copied."""
    dialect = Dialect.of(content)
    pages = [_StoredPage(content, position) for position in find_pages(content)]
    others = [page for at, page in enumerate(pages) if at not in kept]
    taken = _Ranges(x for y in others for x in (*y.pieces, (y.place.start, y.place.stop)))

    def sheet(at: int, page: _StoredPage) -> _Sheet:
        if at not in kept:
            return _encoded(None, dialect)
        if page.is_plain() and not taken.overlap(page.pieces):
            return page.sheet()
        return _encoded(draw(at), dialect)

    header = content[: dialect.first_pointer]
    return _written(header, (sheet(at, page) for at, page in enumerate(pages)))


def tiff_of(pictures: Iterable[Picture | None]) -> bytes:
    """None gives a page of one pixel."""
    header = b"II*\0"
    return _written(header, (_encoded(picture, Dialect.of(header)) for picture in pictures))


class _Ranges:
    def __init__(self, ranges: Iterable[tuple[int, int]]) -> None:
        self._starts, stops = np.array([(0, 0), *sorted(ranges)], float).T
        self._reach = np.maximum.accumulate(stops)

    def overlap(self, ranges: list[tuple[int, int]]) -> bool:
        starts, stops = np.transpose(ranges)
        return bool((self._reach[np.searchsorted(self._starts, stops) - 1] > starts).any())


def _encoded(picture: Picture | None, dialect: Dialect) -> _Sheet:
    image, dpi = picture or (Image.new("1", (1, 1)), 1)
    numbers = {
        Tag.ImageWidth: image.width,
        Tag.ImageLength: image.height,
        Tag.Compression: _DEFLATE,
        Tag.PhotometricInterpretation: _RGB if image.mode == "RGB" else _BLACK_IS_ZERO,
        Tag.SamplesPerPixel: len(image.getbands()),
        Tag.RowsPerStrip: image.height,
    }
    values: dict[int, _Value] = {tag: _longs([x], dialect) for tag, x in numbers.items()}
    bits = [1 if image.mode == "1" else 8] * len(image.getbands())
    values[Tag.BitsPerSample] = _longs(bits, dialect)
    resolution = _Value(_RATIONAL, 1, _longs([round(dpi * 1000), 1000], dialect).data)
    values[Tag.XResolution] = values[Tag.YResolution] = resolution
    return _Sheet(values, [zlib.compress(image.tobytes())])


def _longs(numbers: list[int], dialect: Dialect) -> _Value:
    return _Value(_LONG, len(numbers), struct.pack(f"{dialect.order}{len(numbers)}I", *numbers))


def _written(header: bytes, sheets: Iterable[_Sheet]) -> bytes:
    """`header` lacks its pointer to the first page. Samples keep their byte order through it."""
    dialect = Dialect.of(header)
    offset = struct.Struct(dialect.order + dialect.offset)
    file = bytearray(header) + bytes(offset.size)

    def append(data: bytes) -> int:
        file.extend(bytes(len(file) % 2))  # Offsets must be even.
        file.extend(data)
        return len(file) - len(data)

    pointer = len(header)
    for values, pieces, (starts, sizes) in sheets:
        values[starts] = _longs(list(map(append, pieces)), dialect)
        values[sizes] = _longs(list(map(len, pieces)), dialect)
        directory = struct.pack(dialect.order + dialect.entry_count, len(values))
        for tag, (kind, length, data) in sorted(values.items()):
            directory += struct.pack(dialect.order + "HH", tag, kind) + offset.pack(length)
            fits = len(data) <= offset.size
            directory += data.ljust(offset.size, b"\0") if fits else offset.pack(append(data))
        offset.pack_into(file, pointer, append(directory + bytes(offset.size)))
        pointer = len(file) - offset.size
    return bytes(file)
