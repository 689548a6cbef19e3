"""TIFF files, a page at a time."""

import io
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

import imagecodecs
import numpy as np
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from pagehound.errors import TooLarge, UnreadablePage
from pagehound.imaging import signatures
from pagehound.imaging.colours import on_white
from pagehound.imaging.failures import BAD_PAGE, failing_as
from pagehound.imaging.page import Page, PageFile
from pagehound.imaging.raster import Orientation, Raster, RasterPage, frame_of, kept_if_small
from pagehound.imaging.sources import Source, survey
from pagehound.imaging.tiff_directories import Dialect, find_pages

_WHITE_IS_ZERO = 0
_PER_CENTIMETRE = 3


class _PrivateCopy(mmap.mmap):
    def getvalue(self) -> "_PrivateCopy":
        """Pillow decodes from this in place, where it would otherwise read the whole file."""
        return self


class TiffFile(PageFile):
    media_type = signatures.TIFF

    def __init__(self, source: Source) -> None:
        self._source = source
        self._directories = survey(source, find_pages)
        self._copy: _PrivateCopy | None = None

    def __len__(self) -> int:
        return len(self._directories)

    def close(self) -> None:
        self._copy = None

    @contextmanager
    def _starting_at(self, index: int) -> Iterator[IO[bytes]]:
        """The file with its header pointing at one page, so that decoders need not seek it."""
        source, position = self._source, self._directories[index]
        if not isinstance(source, bytes):
            with (
                source.open("rb") as file,
                _PrivateCopy(file.fileno(), 0, access=mmap.ACCESS_COPY) as copy,
            ):
                yield _point_at(copy, position)
            return
        dialect = Dialect.of(source)
        pointer = struct.pack(dialect.order + dialect.offset, position)
        if source.startswith(pointer, dialect.first_pointer):
            yield io.BytesIO(source)
            return
        if self._copy is None:
            self._copy = _PrivateCopy(-1, len(source))
            self._copy.write(source)
        yield _point_at(self._copy, position)

    def _load(self, index: int) -> Page:
        with self._starting_at(index) as file, failing_as(UnreadablePage, BAD_PAGE):
            tags = _first_directory(file)
            size = tags[Tag.ImageWidth], tags[Tag.ImageLength]
            unit = 2.54 if tags.get(Tag.ResolutionUnit) == _PER_CENTIMETRE else 1
            across = float(tags.get(Tag.XResolution, 0)) * unit
            down = float(tags.get(Tag.YResolution, 0)) * unit
            orientation = Orientation.from_exif(tags.get(Tag.Orientation))
            white_is_zero = tags.get(Tag.PhotometricInterpretation, 0) == _WHITE_IS_ZERO
            # A scan needs only its tags, and Pillow takes much longer to set a page up.
            image = None if _is_bilevel(tags) else TiffImageFile(file)
        try:
            frame = frame_of(size, (across, down), orientation)
        except TooLarge as cause:
            raise UnreadablePage(str(cause)) from cause

        if image is None:
            bits = kept_if_small(size, lambda: self._decode_bits(index, white_is_zero))
            return RasterPage(lambda reduction, colour: bits(), size, orientation, frame)

        def decode(reduction: int, colour: bool) -> Raster:
            pixels = on_white(samples(), colour=colour)
            # Pillow inverts such samples itself only up to 8 bits.
            inverted = white_is_zero and image.mode[0] in "IF"
            return Raster(pixels, black=255, white=0) if inverted else Raster(pixels)

        # Pillow turns what it decodes.
        samples = kept_if_small(size, lambda: self._decode_samples(index))
        return RasterPage(decode, image.size, Orientation(), frame)

    def _decode_bits(self, index: int, white_is_zero: bool) -> Raster:
        """Black-and-white scans are the common case, and imagecodecs is twice as fast on them."""
        with self._starting_at(index) as file:
            bits = imagecodecs.tiff_decode(cast("io.BytesIO", file).getvalue())
        pixels = bits.view(np.uint8).reshape(bits.shape[-2:])
        return Raster(pixels, black=int(white_is_zero), white=int(not white_is_zero))

    def _decode_samples(self, index: int) -> TiffImageFile:
        with self._starting_at(index) as file:
            image = TiffImageFile(file)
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


def _point_at(copy: _PrivateCopy, position: int) -> IO[bytes]:
    dialect = Dialect.of(copy)
    struct.pack_into(dialect.order + dialect.offset, copy, dialect.first_pointer, position)
    copy.seek(0)
    return cast("IO[bytes]", copy)
