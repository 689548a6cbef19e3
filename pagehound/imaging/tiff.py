"""TIFF files, a page at a time."""

import io
import mmap
import struct
from typing import IO, cast

import imagecodecs
import numpy as np
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from pagehound.errors import TooLarge, UnreadablePage
from pagehound.imaging.colours import on_white
from pagehound.imaging.failures import BAD_PAGE, failing_as
from pagehound.imaging.page import Page, PageFile
from pagehound.imaging.raster import (
    Orientation,
    Raster,
    RasterPage,
    frame_of,
    in_bands,
    kept_if_small,
)
from pagehound.imaging.sources import Source, survey
from pagehound.imaging.streaming import is_huge
from pagehound.imaging.tiff_directories import Dialect, find_pages

_WHITE_IS_ZERO = 0
_UNSPECIFIED = 0
_PER_CENTIMETRE = 3


class _PrivateCopy(mmap.mmap):
    def getvalue(self) -> "_PrivateCopy":
        """Pillow decodes from this in place, where it would otherwise read the whole file."""
        return self


class TiffFile(PageFile):
    def __init__(self, source: Source) -> None:
        self._source = source
        self._directories = survey(source, find_pages)
        self._copy: _PrivateCopy | None = None

    def __len__(self) -> int:
        return len(self._directories)

    def close(self) -> None:
        self._copy = None

    def _starting_at(self, index: int) -> io.BytesIO:
        """The file with its header pointing at one page, so that decoders need not seek it."""
        source, position = self._source, self._directories[index]
        if not isinstance(source, bytes):
            with source.open("rb") as file:
                return _point_at(_PrivateCopy(file.fileno(), 0, access=mmap.ACCESS_COPY), position)
        dialect = Dialect.of(source)
        pointer = struct.pack(dialect.order + dialect.offset, position)
        if source.startswith(pointer, dialect.first_pointer):
            return io.BytesIO(source)
        if self._copy is None:
            self._copy = _PrivateCopy(-1, len(source))
            self._copy.write(source)
        return _point_at(self._copy, position)

    def _load(self, index: int) -> Page:
        file = self._starting_at(index)
        with failing_as(UnreadablePage, BAD_PAGE):
            tags = _first_directory(file)
            size = tags[Tag.ImageWidth], tags[Tag.ImageLength]
            unit = 2.54 if tags.get(Tag.ResolutionUnit) == _PER_CENTIMETRE else 1
            across = float(tags.get(Tag.XResolution, 0)) * unit
            down = float(tags.get(Tag.YResolution, 0)) * unit
            orientation = Orientation.from_exif(tags.get(Tag.Orientation))
            white_is_zero = tags.get(Tag.PhotometricInterpretation, 0) == _WHITE_IS_ZERO
            bilevel = _is_bilevel(tags)
            # libvips would take such a sample for opacity.
            padded = _UNSPECIFIED in tags.get(Tag.ExtraSamples, ())
        try:
            frame = frame_of(size, (across, down), orientation)
        except TooLarge as cause:
            raise UnreadablePage(str(cause)) from cause

        load = kept_if_small(size, lambda: self._decode_samples(index))
        bits = kept_if_small(size, lambda: self._decode_bits(index, white_is_zero))

        def decode(reduction: int, colour: bool) -> Raster:
            if is_huge(size, 1 if bilevel else 4) and not padded:
                data = self._starting_at(index).getvalue()
                return in_bands(data, "TIFF", colour, lambda: whole(colour))
            return whole(colour)

        def whole(colour: bool) -> Raster:
            if bilevel:
                return bits()
            image = load()
            pixels = on_white(image, colour=colour)
            if any(orientation):  # Pillow turns what it decodes.
                pixels = orientation.undone(pixels[:])
            # Pillow inverts such samples itself only up to 8 bits.
            black, white = (255, 0) if white_is_zero and image.mode[0] in "IF" else (0, 255)
            return Raster(pixels, black=black, white=white)

        return RasterPage(decode, size, orientation, frame)

    def _decode_bits(self, index: int, white_is_zero: bool) -> Raster:
        """Black-and-white scans are the common case, and imagecodecs is twice as fast on them."""
        bits = imagecodecs.tiff_decode(self._starting_at(index).getvalue())
        pixels = bits.view(np.uint8).reshape(bits.shape[-2:])
        return Raster(pixels, black=int(white_is_zero), white=int(not white_is_zero))

    def _decode_samples(self, index: int) -> TiffImageFile:
        image = TiffImageFile(self._starting_at(index))
        image.info.pop("xmp", None)  # an orientation in it would turn the page unannounced
        image.load()
        return image


def _first_directory(file: IO[bytes]) -> ImageFileDirectory_v2:
    header = file.read(16)
    tags = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
    file.seek(tags.next)
    tags.load(file)
    file.seek(0)
    return tags


def _is_bilevel(tags: ImageFileDirectory_v2) -> bool:
    samples = tags.get(Tag.BitsPerSample, (1,)), tags.get(Tag.SamplesPerPixel, 1)
    return samples == ((1,), 1) and tags.get(Tag.PhotometricInterpretation, 0) in (0, 1)


def _point_at(copy: _PrivateCopy, position: int) -> io.BytesIO:
    dialect = Dialect.of(copy)
    struct.pack_into(dialect.order + dialect.offset, copy, dialect.first_pointer, position)
    copy.seek(0)
    return cast("io.BytesIO", copy)
