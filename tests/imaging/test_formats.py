"""The same page gives the same pixels, however it was saved."""

import gc
import weakref

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from pagehound.imaging import scaling, streaming
from pagehound.imaging.files import open_pages
from tests.imaging.samples import (
    HEIGHT,
    WIDTH,
    difference,
    grey_of,
    multipage,
    picture_of,
    saved,
    sheet,
)

PAGE = sheet()
BITS = PAGE.convert("1")
DEEP = np.asarray(PAGE).astype(np.uint16) * 257
GREY = grey_of(saved(PAGE, "PNG"))


def ink_on_nothing(mode):
    """Black all over, and transparent where the paper is."""
    image = Image.new(mode, PAGE.size)
    image.putalpha(ImageOps.invert(PAGE))
    return image


def with_transparent_palette():
    image = Image.fromarray(np.asarray(PAGE) // 255).convert("P")
    image.putpalette([0, 0, 0, 0, 0, 40])
    image.info["transparency"] = 1
    return image


def long_xmp():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", "<history/>" * 200_000, zip=True)
    return chunks


def heif(*images, **options):
    pillow_heif.register_heif_opener()
    return multipage(images, "HEIF", enc_params={"preset": "ultrafast"}, **options)


VARIANTS = {
    "tiff raw": lambda: saved(BITS, "TIFF"),
    "tiff group 3": lambda: saved(BITS, "TIFF", compression="group3"),
    "tiff group 3 2-d": lambda: saved(BITS, "TIFF", compression="group3", tiffinfo={292: 1}),
    "tiff group 4": lambda: saved(BITS, "TIFF", compression="group4"),
    "tiff white is zero": lambda: saved(BITS, "TIFF", compression="group4", tiffinfo={262: 0}),
    "tiff low bit first": lambda: saved(BITS, "TIFF", compression="group4", tiffinfo={266: 2}),
    "tiff packbits": lambda: saved(BITS, "TIFF", compression="packbits"),
    "tiff lzw": lambda: saved(PAGE, "TIFF", compression="tiff_lzw"),
    "tiff grey, white is zero": lambda: saved(PAGE, "TIFF", tiffinfo={262: 0}),
    "tiff jpeg": lambda: saved(PAGE.convert("RGB"), "TIFF", compression="jpeg"),
    "tiff cmyk": lambda: saved(PAGE.convert("CMYK"), "TIFF", compression="tiff_adobe_deflate"),
    "tiff lab": lambda: saved(PAGE.convert("RGB").convert("LAB"), "TIFF"),
    "tiff palette": lambda: saved(PAGE.convert("P"), "TIFF"),
    "tiff alpha": lambda: saved(ink_on_nothing("RGB"), "TIFF"),
    "tiff with an unused sample": lambda: saved(
        Image.merge("RGBX", (PAGE, PAGE, PAGE, Image.new("L", PAGE.size))), "TIFF"
    ),
    "tiff 16-bit": lambda: imagecodecs.tiff_encode(DEEP, byteorder=">"),
    "tiff 12 of 16 bits": lambda: imagecodecs.tiff_encode(DEEP >> 4),
    "tiff 16-bit, white is zero": lambda: imagecodecs.tiff_encode(~DEEP, photometric="miniswhite"),
    "tiff 48-bit": lambda: imagecodecs.tiff_encode(np.dstack([DEEP] * 3), photometric="rgb"),
    "tiff float": lambda: imagecodecs.tiff_encode(DEEP.astype(np.float32) / 65535),
    "tiff tiled": lambda: imagecodecs.tiff_encode(np.array(PAGE), tile=(64, 64), compression="lzw"),
    "tiff tiled bits": lambda: imagecodecs.tiff_encode(
        np.array(PAGE) > 0, tile=(64, 64), photometric="minisblack"
    ),
    "bigtiff": lambda: saved(PAGE, "TIFF", big_tiff=True),
    "png 1-bit": lambda: saved(BITS, "PNG"),
    "png grey alpha": lambda: saved(ink_on_nothing("L"), "PNG"),
    "png alpha": lambda: saved(ink_on_nothing("RGB"), "PNG"),
    "png palette": lambda: saved(with_transparent_palette(), "PNG"),
    "png 16-bit": lambda: saved(Image.fromarray(DEEP), "PNG"),
    "png 48-bit": lambda: imagecodecs.png_encode(np.dstack([DEEP] * 3)),
    "png with a long profile": lambda: saved(PAGE, "PNG", icc_profile=bytes(2_000_000)),
    "png with long xmp": lambda: saved(PAGE, "PNG", pnginfo=long_xmp()),
    "png with a tail": lambda: saved(PAGE, "PNG") + b"\n",
    "jpeg": lambda: saved(PAGE.convert("RGB"), "JPEG"),
    "jpeg cmyk": lambda: saved(PAGE.convert("CMYK"), "JPEG"),
    "jpeg progressive": lambda: saved(PAGE, "JPEG", progressive=True),
    "jpeg with a tail": lambda: saved(PAGE, "JPEG") + b"a camera's video",
    "jpeg with a preview": lambda: multipage([PAGE, sheet(1)], "MPO"),
    "jpeg with broken exif": lambda: saved(PAGE, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\0\0"),
    "webp": lambda: saved(PAGE, "WEBP", method=0),
    "webp alpha": lambda: saved(ink_on_nothing("RGB"), "WEBP", lossless=True, method=0),
    "bmp": lambda: saved(PAGE.convert("RGB"), "BMP"),
    "bmp 1-bit": lambda: saved(BITS, "BMP"),
    "gif": lambda: saved(with_transparent_palette(), "GIF"),
    "jpeg 2000": lambda: saved(PAGE, "JPEG2000"),
    "jpeg 2000 bare, one level": lambda: saved(PAGE, "JPEG2000", no_jp2=True, num_resolutions=1),
    "avif": lambda: saved(PAGE, "AVIF", speed=10),
    "heif": lambda: heif(PAGE),
    "pdf group 4": lambda: saved(BITS, "PDF", resolution=200),
    "pdf jpeg": lambda: saved(PAGE.convert("RGB"), "PDF", resolution=100),
}


@pytest.fixture(params=["whole", "in bands"])
def _either_way(request, monkeypatch):
    """As a small page is decoded, and as a huge one is."""
    if request.param == "in bands":
        monkeypatch.setattr(streaming, "_HUGE_BYTES", 0)
        monkeypatch.setattr(scaling, "_BAND_PIXELS", 50_000)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_format_shows_the_same_page(variant, tmp_path):
    path = tmp_path / "scan.docx"
    path.write_bytes(VARIANTS[variant]())
    with open_pages(path) as pages:
        assert len(pages) == 1
        page = pages.page(0)
        assert (page.width, page.height) == (WIDTH, HEIGHT)
        assert difference(page.grey(30_000), GREY) < 2
        picture = page.picture()
    assert picture.flags.writeable
    assert difference(Image.fromarray(picture).convert("L"), PAGE) < 2
    assert np.array_equal(picture_of(path.read_bytes()), picture)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("variant", ["tiff group 3", "tiff group 4"])
def test_a_fax_with_a_flaw_is_read(variant):
    data = bytearray(VARIANTS[variant]())
    for at in range(len(data) // 2, len(data) // 2 + 4):
        data[at] ^= 0x55
        assert difference(picture_of(bytes(data))[:200], np.asarray(PAGE)[:200]) == 0


def test_another_page_is_not_the_same():
    assert difference(grey_of(saved(sheet(1), "PNG")), GREY) > 10


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("image", "format", "options"),
    [
        (PAGE, "JPEG", {"quality": 95}),
        (PAGE, "PNG", {}),
        (PAGE, "TIFF", {}),
        (PAGE, "TIFF", {"compression": "tiff_lzw"}),
        (BITS, "TIFF", {"compression": "group4"}),
    ],
)
def test_pages_are_turned_as_their_files_ask(image, format, options, orientation):
    tagged = image.copy()
    tagged.getexif()[ExifTags.Base.Orientation] = orientation
    shown = np.asarray(ImageOps.exif_transpose(tagged).convert("L"))
    with open_pages(saved(image, format, exif=tagged.getexif(), **options)) as pages:
        page = pages.page(0)
        assert (page.height, page.width) == shown.shape
        assert difference(page.picture(), shown) < 1
        crop = page.draw((30, 10, 330, 410), (300, 400), colour=False)
        assert difference(crop, shown[10:410, 30:330]) < 1


@pytest.mark.parametrize("format", ["AVIF", "HEIF"])
def test_phone_photos_are_turned_once(format):
    exif, lying = Image.Exif(), PAGE.rotate(90, expand=True)
    exif[ExifTags.Base.Orientation] = 6
    data = (
        heif(lying, exif=exif.tobytes())
        if format == "HEIF"
        else saved(lying, format, exif=exif, speed=10)
    )
    assert difference(grey_of(data), GREY) < 2


def test_each_image_of_a_heif_is_a_page():
    data = heif(sheet(1), PAGE)
    assert difference(grey_of(data, 1), GREY) < 2


@pytest.mark.parametrize("format", ["TIFF", "PNG"])
def test_fax_pixels_are_made_square(format):
    fax = PAGE.resize((WIDTH, HEIGHT // 2), Image.Resampling.BOX)
    assert difference(grey_of(saved(fax, format, dpi=(204, 102))), GREY) < 2


def test_a_senseless_resolution_is_ignored():
    assert picture_of(saved(PAGE, "TIFF", dpi=(300, 1))).shape == (HEIGHT, WIDTH)


def test_colour_is_kept_and_grey_stays_grey():
    red = Image.new("RGB", (8, 8), (200, 0, 0))
    assert picture_of(saved(red, "PNG"))[0, 0].tolist() == [200, 0, 0]
    assert picture_of(saved(PAGE, "GIF")).ndim == 2


@pytest.mark.parametrize("pixels", [1_000, 500_000, 2_000_000])
def test_grey_has_about_the_area_asked_for(pixels):
    assert grey_of(saved(BITS, "PNG"), pixels=pixels).size == pytest.approx(pixels, rel=0.03)


def test_a_picture_is_never_enlarged():
    with open_pages(saved(BITS, "PNG")) as pages:
        assert pages.page(0).picture(10**7).shape == (HEIGHT, WIDTH)
        assert pages.page(0).picture(WIDTH * HEIGHT // 4).shape == (HEIGHT // 2, WIDTH // 2)


@pytest.mark.parametrize("format", ["JPEG", "JPEG2000"])
@pytest.mark.parametrize("size", [(601, 803), (606, 807)])
def test_reduced_decoding_keeps_odd_sizes_in_place(format, size):
    page = sheet(size=size)
    expected = grey_of(saved(page, "PNG"), pixels=5_000)
    assert difference(grey_of(saved(page, format), pixels=5_000), expected) < 3


@pytest.mark.parametrize("size", [(1, 1), (1, 5_000), (5_000, 1)])
def test_slivers_are_pages_too(size):
    data = saved(Image.new("1", size, 1), "TIFF", compression="group4")
    assert grey_of(data).min() == 255


@pytest.mark.parametrize("format", ["PNG", "JPEG", "BMP", "WEBP"])
def test_a_closed_image_is_freed_without_the_garbage_collector(format):
    gc.disable()
    try:
        with open_pages(saved(PAGE, format)) as file:
            page = file.page(0)
            page.grey(1000)
        left = weakref.ref(file), weakref.ref(page)
        del file, page
        assert [reference() for reference in left] == [None, None]
    finally:
        gc.enable()
