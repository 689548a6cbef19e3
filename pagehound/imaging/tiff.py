"""TIFF files, a page at a time."""

import io
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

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
from pagehound.imaging.scaling import Size
from pagehound.imaging.sources import Source, content_of, survey
from pagehound.imaging.streaming import is_huge
from pagehound.imaging.tiff_colours import Photometric, SampleLayout, raster_of
from pagehound.imaging.tiff_directories import Dialect, Directory, find_pages
from pagehound.imaging.tiff_pages import OLD_JPEG, single_page

_JPEG = 7
_PER_CENTIMETRE = 3


class TiffFile(PageFile):
    def __init__(self, source: Source) -> None:
        self._source = source
        self._directories = survey(source, _find_pages)

    def __len__(self) -> int:
        return len(self._directories)

    def close(self) -> None:
        pass

    def _load(self, index: int) -> Page:
        with content_of(self._source) as content:
            tags = Directory(content, Dialect.of(content), self._directories[index])
            size = tags.first(Tag.ImageWidth), tags.first(Tag.ImageLength)
            unit = 2.54 if tags.first(Tag.ResolutionUnit) == _PER_CENTIMETRE else 1
            resolution = tags.number(Tag.XResolution) * unit, tags.number(Tag.YResolution) * unit
            orientation = Orientation.from_exif(tags.first(Tag.Orientation))
            layout = SampleLayout.of(tags)
            is_jpeg = tags.first(Tag.Compression) in (_JPEG, OLD_JPEG)
        if 0 in size:
            raise UnreadablePage(BAD_PAGE)
        try:
            frame = frame_of(size, resolution, orientation)
        except TooLarge as cause:
            raise UnreadablePage(str(cause)) from cause

        image = kept_if_small(size, lambda: self._decode_image(index))
        samples = kept_if_small(size, lambda: self._decode_samples(index, size, layout))

        def decode(reduction: int, colour: bool) -> Raster:
            if is_huge(size, 1 if layout.is_grey and layout.bits == 1 else 4) and layout.is_usual:
                return in_bands(self._alone(index, {}), "TIFF", colour, lambda: whole(colour))
            return whole(colour)

        def whole(colour: bool) -> Raster:
            if is_jpeg or layout.photometric == Photometric.YCBCR:
                return Raster(on_white(image(), colour=colour))
            return raster_of(samples(), layout, colour)

        return RasterPage(decode, size, orientation, frame)

    def _alone(self, index: int, replaced: dict[int, int]) -> bytes:
        with content_of(self._source) as content:
            directory = Directory(content, Dialect.of(content), self._directories[index])
            return single_page(directory, replaced)

    def _decode_samples(self, index: int, size: Size, layout: SampleLayout) -> NDArray[Any]:
        """imagecodecs reads every depth, and black-and-white scans twice as fast as Pillow."""
        # It would convert CMYK itself, which it can at 8 bits only. Called grey, inks stay as is.
        as_grey: dict[int, int] = {Tag.PhotometricInterpretation: Photometric.BLACK_IS_ZERO}
        data = self._alone(index, as_grey if layout.photometric == Photometric.CMYK else {})
        with failing_as(UnreadablePage, BAD_PAGE):
            samples = imagecodecs.tiff_decode(data)
        width, height = size
        if samples.dtype.kind == "c" or samples.size != width * height * layout.channels:
            raise UnreadablePage(BAD_PAGE)
        if layout.planar:
            return np.moveaxis(samples.reshape(-1, height, width), 0, 2)
        return samples.reshape(height, width, -1)

    def _decode_image(self, index: int) -> Image.Image:
        """For JPEG and YCbCr, in which imagecodecs would pass over damaged strips in silence."""
        data = self._alone(index, {})
        with failing_as(UnreadablePage, BAD_PAGE):
            image = Image.open(io.BytesIO(data), formats=["TIFF"])
            image.load()
        return image


def _find_pages(source: Source) -> list[int]:
    with content_of(source) as content:
        return find_pages(content)
