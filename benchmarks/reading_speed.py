"""Pages and word images read a second beside the peers, and a reader's memory over many pages."""

import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks import peers
from benchmarks.report import table
from pagehound.imaging.files import open_pages
from pagehound.words.reader import Reader

CORES = len(psutil.Process().cpu_affinity())
PAGES = 10
WORDS = 300
MEMORY_PAGES = 2000

reader = cache(Reader)


def read_page(path):
    with open_pages(path) as pages:
        return reader().read_page(pages.page(0)).text


def read_word(path):
    with open_pages(path) as pages:
        return reader().read_word(pages.page(0)).text


def warm():
    reader().warm()


def processes(count):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), warm)


def sample(paths, count):
    paths = sorted(paths)
    return paths[:: len(paths) // count][:count]


def rate(apply, function, paths):
    """Files a second, once every worker has read one."""
    list(apply(function, paths[:CORES]))
    start = time.perf_counter()
    list(apply(function, paths))
    return len(paths) / (time.perf_counter() - start)


def resident_megabytes(paths):
    """Memory after each quarter of the pages, and its peak."""
    sizes = []
    for quarter in np.array_split(paths, 4):
        for path in quarter:
            read_page(path)
        sizes.append(psutil.Process().memory_info().rss // 10**6)
    return [*sizes, peak_megabytes()]


def peak_megabytes():
    """`getrusage` would give the peak of the parent, which has run RapidOCR."""
    peak = re.search(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())[1]
    return int(peak) * 1024 // 10**6


def scraps(pages, folder):
    """Small pieces of pages, no two of a shape: what would make a runtime's caches grow."""
    random = np.random.default_rng(0)
    pictures = [Image.open(path).convert("L") for path in pages]
    for number in range(MEMORY_PAGES):
        x, y, width, height = random.integers((50, 100, 40, 16), (400, 700, 160, 48)).tolist()
        path = folder / f"{number}.png"
        pictures[number % len(pictures)].crop((x, y, x + width, y + height)).save(path)
        yield path


def run(data: Path) -> None:
    sets = {
        "FUNSD": sample(sorted(data.glob("funsd/*.png"))[99:], PAGES),
        "Tobacco800": sample(data.glob("tobacco800/*.tif"), PAGES),
    }
    words = sample((path for path in data.glob("iiit5k/*") if path.suffix != ".tsv"), WORDS)
    rows = []
    with processes(CORES) as pool, ThreadPoolExecutor(CORES) as threads:
        for name, paths in sets.items():
            # Twice over, so that the wait for the last page counts for less.
            ours = rate(pool.map, read_page, paths * 2)
            rapidocr = rate(map, peers.rapidocr_lines, paths)
            tesseract = rate(threads.map, peers.tesseract_words, paths)
            rows.append((f"{name} pages", ours, rapidocr, tesseract, ours / rapidocr, "3"))
        ours = rate(pool.map, read_word, words * 2)
        rapidocr = rate(map, peers.rapidocr_word, words)
        rows.append(("IIIT5K word images", ours, rapidocr, "", ours / rapidocr, "2"))
    header = "What", "Pagehound", "RapidOCR", "Tesseract", "Times RapidOCR", "Target"
    table(f"Files read a second on {CORES} cores, without the service", header, rows)

    pages = [path for paths in sets.values() for path in paths]
    with tempfile.TemporaryDirectory() as folder, processes(1) as pool:
        paths = list(scraps(sets["FUNSD"], Path(folder)))
        # The same whole pages open each quarter.
        for start in range(0, MEMORY_PAGES, MEMORY_PAGES // 4):
            paths[start : start + 5] = pages[::4]
        sizes = pool.submit(resident_megabytes, paths).result()
        huge = Path(folder) / "huge.png"
        Image.open(pages[-1]).convert("RGB").resize((10_600, 14_150)).save(huge, compress_level=1)
        pool.submit(read_page, huge).result()
        sizes.append(pool.submit(peak_megabytes).result())
    counts = (f"After {MEMORY_PAGES * quarter // 4:,}" for quarter in range(1, 5))
    title = f"A reader's memory over {MEMORY_PAGES:,} pages, most of them small, in MB"
    header = *counts, "Peak", "Peak on a colour PNG of 150 megapixels", "Target"
    table(title, header, [(*sizes, "flat, under 1,000")])
