"""A file is blamed only for what a decoder says about its data."""

import errno
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import imagecodecs
import psutil
import pytest
from PIL import Image, ImageFile

from pagehound.errors import UnreadablePage
from pagehound.imaging import raster
from pagehound.imaging.failures import failing_as
from tests.imaging.samples import FULL_PAGE_IMAGE, grey_of, image_object, pdf, saved, sheet

FILES = {format: saved(sheet(), format) for format in ("TIFF", "PNG", "JPEG", "PDF")}


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize(
    "fault",
    [AttributeError(), TypeError(), ValueError(), OSError(errno.EIO, "I/O error")],
    ids=repr,
)
@pytest.mark.parametrize("place", ["our code", "the decoder"])
def test_a_fault_of_ours_passes_unchanged(format, fault, place, monkeypatch):
    def fail(*_, **__):
        raise fault

    if place == "our code":
        monkeypatch.setattr(raster, "scale", fail)
    else:
        monkeypatch.setattr(imagecodecs, "tiff_decode", fail)
        monkeypatch.setattr(ImageFile.ImageFile, "load", fail)
    with pytest.raises(type(fault)) as raised:
        grey_of(FILES[format])
    assert raised.value is fault


def test_a_decoder_that_is_misused_or_meets_a_disk_error_does_not_blame_the_file(tmp_path):
    with pytest.raises(AttributeError), failing_as(UnreadablePage, "Damaged."):
        Image.open(object())
    with pytest.raises(FileNotFoundError), failing_as(UnreadablePage, "Damaged."):
        Image.open(tmp_path / "gone.png")


def test_damage_keeps_the_decoders_complaint_as_its_cause():
    data = FILES["PNG"]
    with pytest.raises(UnreadablePage) as raised:
        grey_of(data[:100] + bytes(200) + data[300:])
    assert isinstance(raised.value.__cause__, OSError)


def decode_with_little_memory(data):
    grey_of(FILES["PDF"])  # This loads all that decoding needs.
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    limit = psutil.Process().memory_info().data + 20_000_000
    resource.setrlimit(resource.RLIMIT_DATA, (limit, usual[1]))
    try:
        return grey_of(data)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, usual)


@pytest.fixture(scope="module")
def process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


LARGE = {
    "progressive JPEG": lambda image: saved(image, "JPEG", progressive=True, subsampling=0),
    "WebP": lambda image: saved(image, "WEBP", lossless=True, method=0, quality=0),
    "TIFF": lambda image: saved(image, "TIFF", compression="packbits"),
    "scan in a PDF": lambda image: pdf(FULL_PAGE_IMAGE, image_object(image)),
    "stamped scan": lambda image: pdf(FULL_PAGE_IMAGE + "0 0 9 9 re f", image_object(image)),
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
@pytest.mark.parametrize("kind", LARGE)
def test_a_lack_of_memory_is_neither_damage_nor_a_blank_page(kind, process):
    data = LARGE[kind](Image.new("RGB", (3_300, 4_400), "grey"))
    with pytest.raises(MemoryError):
        process.submit(decode_with_little_memory, data).result()
