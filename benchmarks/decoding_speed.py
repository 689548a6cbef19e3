"""Time from a file's bytes to the grey page that is described, beside plain Pillow or PDFium."""

import io
import statistics
import tempfile
import time
from pathlib import Path

import imagecodecs
import numpy as np
import psutil
import pypdfium2
from PIL import Image, ImageOps, TiffImagePlugin

from benchmarks.report import table
from pagehound.imaging.files import open_pages
from pagehound.imaging.pictures import render
from pagehound.imaging.scaling import size_with_area

PIXELS = 500_000


def milliseconds(function, inputs, repeats=3):
    """The median over several passes of the processor time for one input."""
    function(inputs[0])
    passes = []
    for _ in range(repeats):
        start = time.process_time()
        for one in inputs:
            function(one)
        passes.append((time.process_time() - start) / len(inputs))
    return 1000 * statistics.median(passes)


def grey(source, index=0):
    with open_pages(source) as pages:
        return pages.page(index).grey(PIXELS)


def thumbnail(source):
    with open_pages(source) as pages:
        return render(pages.page(0), width=240)


def shrunk(image):
    size = size_with_area(*image.size, PIXELS)
    return np.asarray(image.convert("L").resize(size, Image.Resampling.BOX))


def plain(source, index=0):
    """What the libraries' own documentation suggests."""
    data = source if isinstance(source, bytes) else None
    if data.startswith(b"%PDF") if data else source.suffix == ".pdf":
        with pypdfium2.PdfDocument(source) as document:
            return shrunk(document[index].render(scale=200 / 72, grayscale=True).to_pil())
    with Image.open(io.BytesIO(data) if data else source) as image:
        image.seek(index)
        return shrunk(image)


def decode_alone(data):
    if data.startswith(b"%PDF"):
        with pypdfium2.PdfDocument(data) as document:
            return document[0].render(scale=1, grayscale=True)
    image = Image.open(io.BytesIO(data))
    return imagecodecs.tiff_decode(data) if image.format == "TIFF" else image.load()


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def in_colour(scan, size):
    """With a sensor's noise, which is most of a colour scan's bytes."""
    grain = Image.effect_noise(size, 40)
    page = Image.blend(scan.convert("L").resize(size, Image.Resampling.BILINEAR), grain, 0.1)
    return ImageOps.colorize(page, "navy", "ivory")


def single_pages(data, scans):
    def read(folder, pattern):
        return [path.read_bytes() for path in sorted((data / folder).rglob(pattern))[:30]]

    pages = [Image.open(io.BytesIO(scan)) for scan in scans[:20]]
    scan = pages[0]
    fine, usual = in_colour(scan, (5100, 6600)), in_colour(scan, (2550, 3300))
    inputs = {
        "Tobacco800, Group 4 TIFF": scans,
        "FUNSD, PNG": read("funsd", "*.png"),
        "Receipts, JPEG": read("receipts", "*.jpg"),
        "Tax forms, born-digital PDF": read("tax-forms", "*.pdf"),
        "Tobacco800 in PDF": [saved(page, "PDF", resolution=page.width / 8.5) for page in pages],
        "300 dpi colour, JPEG in PDF": [saved(usual, "PDF", resolution=300)],
        "300 dpi grey, JPEG 2000": [saved(usual.convert("L"), "JPEG2000", quality_layers=[20])],
        "12-megapixel photo, JPEG": [saved(in_colour(scan, (3000, 4000)), "JPEG", quality=92)],
        "600 dpi colour, JPEG": [saved(fine, "JPEG", quality=85)],
        "600 dpi colour, LZW TIFF": [saved(fine, "TIFF", compression="tiff_lzw")],
    }
    rows = []
    for name, files in inputs.items():
        ours, peer = milliseconds(grey, files), milliseconds(plain, files, 1)
        alone, small = milliseconds(decode_alone, files, 1), milliseconds(thumbnail, files, 1)
        rows.append((name, ours, peer, f"{peer / ours:.1f}x", alone, small))
    header = ["Input", "Pagehound", "Plain", "Speed-up", "Full decoding alone", "Our thumbnail"]
    table("File bytes to 500,000 grey pixels, ms a page on one core", header, rows)


def long_files(scans, folder):
    scan = Image.open(io.BytesIO(scans[0]))
    with TiffImagePlugin.AppendingTiffWriter(folder / "long.tif", new=True) as file:
        for _ in range(1_000):
            file.write(scans[0])
            file.newFrame()
    single = pypdfium2.PdfDocument(saved(in_colour(scan, (1275, 1650)), "PDF", resolution=150))
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(1_000):
            document.import_pages(single)
        document.save(folder / "long.pdf")

    rows, process = [], psutil.Process()
    for name, path in (("Group 4 TIFF", folder / "long.tif"), ("JPEG in PDF", folder / "long.pdf")):
        last, peer = (
            milliseconds(lambda file, read=read: read(file, 999), [path]) for read in (grey, plain)
        )
        before, start, growth = process.memory_info().rss, time.process_time(), 0
        with open_pages(path) as pages:
            for page in pages:
                page.grey(PIXELS)
                growth = max(growth, process.memory_info().rss - before)
        each = time.process_time() - start  # seconds a thousand pages
        rows.append((name, round(path.stat().st_size / 1e6), each, last, peer, growth // 10**6))
    header = ["Input", "MB", "ms a page, in turn", "Open to last page, ms", "Plain", "MB grown"]
    table("Files of 1,000 pages", header, rows)


def run(data: Path) -> None:
    scans = [path.read_bytes() for path in sorted((data / "tobacco800").glob("*.tif*"))]
    single_pages(data, scans)
    with tempfile.TemporaryDirectory() as folder:
        long_files(scans, Path(folder))
