"""Image files other than TIFF, through the few Pillow decoders named here."""

import functools
import importlib.util
import io
import math
import re
from contextlib import suppress
from typing import NamedTuple

from PIL import ExifTags, Image, Jpeg2KImagePlugin, JpegImagePlugin, features

from pagehound.errors import BadFile, DamagedFile, TooLarge, UnreadablePage, UnsupportedFile
from pagehound.imaging.colours import on_white
from pagehound.imaging.failures import BAD_PAGE, cut_off, failing_as
from pagehound.imaging.limits import MAX_PROGRESSIVE_SAMPLES, check_pages, check_pixels
from pagehound.imaging.page import Page, PageFile
from pagehound.imaging.png_chunks import without_metadata
from pagehound.imaging.raster import (
    Decoder,
    Orientation,
    Raster,
    RasterPage,
    frame_of,
    in_bands,
    kept_if_small,
)
from pagehound.imaging.streaming import is_huge


class _Format(NamedTuple):
    name: str
    plugin: str
    ending: bytes | None = None


_FORMATS = {
    "image/jpeg": _Format("JPEG", "JPEG", b"\xff\xd9"),
    "image/png": _Format("PNG", "PNG", b"IEND\xaeB`\x82"),
    "image/gif": _Format("GIF", "GIF", b"\0;"),
    "image/jp2": _Format("JPEG 2000", "JPEG2000", b"\xff\xd9"),
    "image/webp": _Format("WebP", "WEBP"),
    "image/bmp": _Format("BMP", "BMP"),
    "image/avif": _Format("AVIF", "AVIF"),
    "image/heif": _Format("HEIF", "HEIF"),
}
_SUBSAMPLED = {1: 2.0, 2: 1.5}  # Samples a pixel, by Pillow's numbers for 4:2:2 and 4:2:0.
_JPEG_2000_LEVELS = re.compile(rb"\xff\x52\0.{6}(.)", re.DOTALL)  # In the COD marker segment.


class ImageFile(PageFile):
    """One page: further frames are an animation's or a camera's previews. Only HEIF has more."""

    def __init__(self, data: bytes, media_type: str) -> None:
        self._format = name, plugin, ending = _FORMATS[media_type]
        self._data = without_metadata(data) if plugin == "PNG" else data
        _require_decoder(plugin)
        if _stated_length(data, plugin) > len(data):
            raise cut_off(name)
        doubtful = ending is not None and not data.endswith(ending)
        damage = f"The {name} file is damaged. Copy, download or scan it again."
        with failing_as(DamagedFile, str(cut_off(name)) if doubtful else damage):
            image = self._open()
            self._count: int = getattr(image, "n_frames", 1) if plugin == "HEIF" else 1
            check_pages(self._count)
            first = self._page_of(image, 0)
            for index in range(1, self._count):
                self._page_of(image, index)
        if doubtful:
            # Cameras and editors append data of their own, so only decoding can tell.
            try:
                first.grey(64)
            except UnreadablePage as cause:
                raise cut_off(name) from cause

    def __len__(self) -> int:
        return self._count

    def close(self) -> None:
        pass

    def _load(self, index: int) -> Page:
        with failing_as(UnreadablePage, BAD_PAGE):
            return self._page_of(self._open(), index)

    def _open(self) -> Image.Image:
        return Image.open(io.BytesIO(self._data), formats=[self._format.plugin])

    def _decoded(self, index: int) -> Image.Image:
        with failing_as(UnreadablePage, BAD_PAGE):
            image = self._open()
            if self._count > 1:
                image.seek(index)
        return _loaded(image)

    def _page_of(self, image: Image.Image, index: int) -> Page:
        if self._count > 1:
            image.seek(index)
        check_pixels(*image.size)
        orientation = _orientation_of(image)
        frame = frame_of(image.size, image.info.get("dpi", (0, 0)), orientation)
        decode: Decoder
        if self._format.plugin == "JPEG":
            _check_progressive(image)
            decode = functools.partial(decode_jpeg, self._data)
        elif self._format.plugin == "JPEG2000":
            decode = functools.partial(_decode_jpeg_2000, self._data)
        else:
            load = kept_if_small(image.size, lambda: self._decoded(index))

            def decode(reduction: int, colour: bool) -> Raster:
                def whole() -> Raster:
                    return Raster(on_white(load(), colour=colour))

                streams = self._format.plugin == "PNG" and is_huge(image.size)
                return in_bands(self._data, "PNG", colour, whole) if streams else whole()

        return RasterPage(decode, image.size, orientation, frame)


def decode_jpeg(data: bytes, reduction: int, colour: bool) -> Raster:
    """Skip the colour planes and the high frequencies when they are not wanted."""
    with failing_as(UnreadablePage, BAD_PAGE):
        image = Image.open(io.BytesIO(data), formats=["JPEG"])
    _check_progressive(image)
    width, height = image.size
    least = max(1, width // reduction), max(1, height // reduction)
    draft = image.draft(None if colour else "L", least)

    def whole() -> Raster:
        reduced = round(width / draft[1][2]) if draft else 1
        return Raster(on_white(_loaded(image), colour=colour), reduced)

    streams = image.width == width and is_huge(image.size, 1 if image.mode == "L" else 4)
    return in_bands(data, "JPEG", colour, whole) if streams else whole()


def _check_progressive(jpeg: Image.Image) -> None:
    """Each scan refines the whole image, so no decoder can take a progressive JPEG in bands."""
    if not jpeg.info.get("progressive"):
        return
    samples = _SUBSAMPLED.get(JpegImagePlugin.get_sampling(jpeg), len(jpeg.getbands()))
    most = MAX_PROGRESSIVE_SAMPLES / samples
    if jpeg.width * jpeg.height > most:
        raise TooLarge(
            f"A progressive JPEG has {jpeg.width:,} x {jpeg.height:,} pixels, and the limit for "
            f"one with its colours is {most / 10**6:.0f} megapixels. "
            "Save it as a baseline JPEG, or at a lower resolution."
        )


def _loaded(image: Image.Image) -> Image.Image:
    with failing_as(UnreadablePage, BAD_PAGE):
        image.load()
    return image


def _decode_jpeg_2000(data: bytes, reduction: int, colour: bool) -> Raster:
    """Skip the finest wavelet levels when they are not wanted."""
    with failing_as(UnreadablePage, BAD_PAGE):
        image = Image.open(io.BytesIO(data), formats=["JPEG2000"])
    assert isinstance(image, Jpeg2KImagePlugin.Jpeg2KImageFile)
    coding_style = _JPEG_2000_LEVELS.search(data, data.find(b"\xff\x4f\xff\x51"))
    if coding_style is None:
        raise UnreadablePage(BAD_PAGE)
    # One level fewer than allowed, since the wavelet's low-pass filter aliases fine print.
    levels = min(max(0, reduction.bit_length() - 2), ord(coding_style[1]))
    # Pillow rounds the reduced size to the nearest, and fails where OpenJPEG rounds it up.
    while any(0 < side % 2**levels < 2**levels / 2 for side in image.size):
        levels -= 1
    image.reduce = levels
    _loaded(image)
    # A coarse sample is centred on the first of the pixels that it stands for, not on their middle.
    return Raster(on_white(image, colour=colour), 2**levels, shift=(1 - 2**-levels) / 2)


def _orientation_of(image: Image.Image) -> Orientation:
    """From the header alone: `getexif` decodes a whole PNG in search of more."""
    with suppress(BadFile), failing_as(BadFile, "Viewers ignore damaged EXIF data."):
        exif = Image.Exif()
        exif.load(image.info.get("exif", b""))
        return Orientation.from_exif(exif.get(ExifTags.Base.Orientation))
    return Orientation()


def _stated_length(data: bytes, plugin: str) -> int:
    """How long the file says that it is, in the formats that have no closing mark."""
    if plugin == "WEBP":
        return 8 + int.from_bytes(data[4:8], "little")
    if plugin == "BMP":
        # The length field is often wrong, so go by the rows, when they are not compressed.
        start, header, width, height = (
            int.from_bytes(data[at : at + 4], "little", signed=True) for at in (10, 14, 18, 22)
        )
        bits, compression = int.from_bytes(data[28:30], "little"), data[30:31]
        if header < 40 or compression not in (b"\0", b"\3"):
            return start
        check_pixels(width, abs(height))
        return start + math.ceil(width * bits / 32) * 4 * abs(height)
    end = 0
    if plugin in ("AVIF", "HEIF"):
        for _ in range(64):
            length, kind = int.from_bytes(data[end : end + 4]), data[end + 4 : end + 8]
            if not kind.isalpha():
                break
            end += int.from_bytes(data[end + 8 : end + 16]) if length == 1 else length
    return end


@functools.cache
def _require_decoder(plugin: str) -> None:
    if plugin == "AVIF" and not features.check("avif"):
        raise UnsupportedFile("This build of Pillow cannot read AVIF. Convert the file to JPEG.")
    if plugin == "HEIF":
        if importlib.util.find_spec("pillow_heif") is None:
            raise UnsupportedFile(
                "The file is a HEIF (HEIC) photo, which needs an extra on the server: "
                "pip install '.[heif]' in Pagehound's folder. Or convert it to JPEG."
            )
        import pillow_heif

        pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
