"""One page of a TIFF as a file of its own, so that a decoder need not seek it in a long file."""

import struct
from collections.abc import Mapping

from PIL.ExifTags import Base as Tag

from pagehound.imaging.tiff_directories import PIXEL_TAGS, Directory

OLD_JPEG = 6

_UNCOMPRESSED = 1
_LONG = 4
_OLD_JPEG_TABLES = Tag.JpegQTables, Tag.JpegDCTables, Tag.JpegACTables
_POINTERS = (*(starts for starts, _ in PIXEL_TAGS), *_OLD_JPEG_TABLES)
_LENGTHS = tuple(lengths for _, lengths in PIXEL_TAGS)
# Metadata is left out. A decoder would turn the page by it, or trip over its flaws.
_DESCRIPTIONS = (
    *(Tag.ImageWidth, Tag.ImageLength, Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength),
    *(Tag.BitsPerSample, Tag.SamplesPerPixel, Tag.SampleFormat, Tag.ExtraSamples, Tag.FillOrder),
    *(Tag.PhotometricInterpretation, Tag.PlanarConfiguration, Tag.ColorMap, Tag.InkSet),
    *(Tag.Compression, Tag.Predictor, Tag.T4Options, Tag.T6Options),
    *(Tag.JPEGTables, Tag.JPEGProc, Tag.JpegRestartInterval, Tag.ReferenceBlackWhite),
    *(Tag.YCbCrCoefficients, Tag.YCbCrSubSampling, Tag.YCbCrPositioning),
)


def single_page(directory: Directory, replaced: Mapping[int, int]) -> bytes:
    """A classic TIFF of the page's undecoded pixels, in which some tags have `replaced` values."""
    order = directory.order

    def longs(numbers: list[int]) -> tuple[int, int, bytes]:
        within_range = (min(number, 2**32 - 1) for number in numbers)
        return _LONG, len(numbers), struct.pack(f"{order}{len(numbers)}I", *within_range)

    fields: dict[int, tuple[int, int, bytes]] = {
        tag: field for tag in _DESCRIPTIONS if (field := directory.field(tag))
    }
    if directory.first(Tag.SamplesPerPixel, 1) == 1:
        fields.pop(Tag.PlanarConfiguration, None)  # It means nothing here, yet misleads libvips.
    fields |= {tag: longs([number]) for tag, number in replaced.items()}
    places: dict[int, list[int]] = {
        tag: numbers for tag in _POINTERS + _LENGTHS if (numbers := directory.integers(tag))
    }
    values_at = 8 + 2 + 12 * (len(fields) + len(places)) + 4
    pixels_at = values_at + sum(len(value) for _, _, value in fields.values())
    pixels_at += 4 * sum(map(len, places.values()))
    span = _span(directory, places)
    for tag, numbers in places.items():
        shift = pixels_at - span.start if tag in _POINTERS else 0
        fields[tag] = longs([number and number + shift for number in numbers])

    head = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, len(fields))
    values = b""
    for tag, (kind, count, value) in sorted(fields.items()):
        if len(value) > 4:
            value, values = struct.pack(order + "I", values_at + len(values)), values + value
        head += struct.pack(order + "HHI4s", tag, kind, count, value)
    with memoryview(directory.content) as content, content[span] as pixels:
        return b"".join([(head + bytes(4) + values).ljust(pixels_at, b"\0"), pixels])


def _span(directory: Directory, places: Mapping[int, list[int]]) -> slice:
    """Where the pixels lie. libtiff mends missing and short lengths, so leave it room to do so."""
    start = min((at for tag in _POINTERS for at in places.get(tag, ()) if at), default=0)
    stop = max(
        (
            at + length
            for starts, lengths in PIXEL_TAGS
            for at, length in zip(places.get(starts, ()), places.get(lengths, ()), strict=False)
            if length
        ),
        default=None,
    )
    compression = directory.first(Tag.Compression, _UNCOMPRESSED)
    if stop is None or compression == OLD_JPEG:
        return slice(start, None)
    if compression == _UNCOMPRESSED:
        bits = directory.first(Tag.BitsPerSample, 1) * directory.first(Tag.SamplesPerPixel, 1)
        row = (directory.first(Tag.ImageWidth) * bits + 7) // 8
        stop = max(stop, start + row * directory.first(Tag.ImageLength))
    return slice(start, stop)
