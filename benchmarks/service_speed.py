"""Every endpoint and command, on small and large inputs, each beside its floor."""

import io
import os
import random
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pypdfium2
from PIL import Image

from benchmarks import calls
from benchmarks.calls import URL
from benchmarks.report import table
from benchmarks.timing import milliseconds, ok, resident, seconds, upload
from pagehound.sandbox import tasks
from pagehound.words.reduction.lexicon import Lexicon
from tests.serving import PAGEHOUND, serve

KEY = "a-key-for-the-benchmark"


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def long_pdf(paths, pages):
    """Scans, repeated."""
    file, short = io.BytesIO(), io.BytesIO()
    first, *rest = map(Image.open, paths)
    first.save(short, "PDF", save_all=True, append_images=rest, resolution=300)
    with pypdfium2.PdfDocument.new() as pdf, pypdfium2.PdfDocument(short.getvalue()) as scans:
        while len(pdf) < pages:
            pdf.import_pages(scans)
        pdf.save(file)
    return file.getvalue()


def growth(service, scans, words):
    """The usual size and ten times that."""
    ok(service.client.put("/v1/collections/long", json={"read_text": False}))
    for pages in (100, 1000):
        pdf = long_pdf(scans, pages)
        send = partial(
            service.client.post, "/v1/collections/long/documents?wait=true", files={"file": pdf}
        )
        ours = seconds(lambda: ok(send()))  # noqa: B023
        floor = seconds(partial(tasks.on_pages, tasks.describe, pdf, range(100))) * pages / 100
        memory = max(map(resident, service.child("descriptor").children())) // 10**6
        yield f"PDF of {pages:,} scans to ready, without text", ours, floor / os.cpu_count(), memory
    for size in (50_000, 500_000):
        text = "\n".join(random.Random(0).sample(words, size)).encode()
        ours = seconds(lambda: ok(service.client.put("/v1/lexicons/words", content=text)))  # noqa: B023
        memory = resident(service.child("api")) // 10**6
        yield f"Lexicon of {size:,} words", ours, seconds(partial(Lexicon.parse, text)), memory


def crowd(service, scans):
    def client(_):
        with httpx.Client(
            base_url=service.url, headers=service.client.headers, timeout=60, verify=False
        ) as own:
            return milliseconds(
                lambda scan: ok(own.post(f"{URL}/similar", files={"file": scan})), scans
            )

    for clients in (1, 16):
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            times = np.concatenate(list(pool.map(client, range(clients))))
        yield (
            clients,
            len(times) / (time.perf_counter() - started),
            *np.percentile(times, (50, 99)).tolist(),
        )


def run(data: Path) -> None:
    scans = sorted(data.glob("tobacco800/*"))[1::4]
    vendors = sorted((data / "receipts" / "vendors").iterdir())[:4]
    colour = Image.open(scans[0]).convert("RGB")
    files = {
        "1-bit scan": scans[0].read_bytes(),
        "600 dpi colour JPEG": saved(colour.resize((4960, 7016)), "JPEG", quality=85),
        "12-megapixel photo": saved(colour.resize((3000, 4000)).rotate(3), "JPEG", quality=92),
    }
    words = (data / "lexicons" / "english-466k.txt").read_text().split()
    words += [f"{word}x" for word in words[:50_000]]
    with tempfile.TemporaryDirectory() as scratch:
        folder, starts = Path(scratch) / "data", []
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch) / "compiled")
        started = time.perf_counter()
        with serve(folder):
            starts.append(("First start, which compiles, s", time.perf_counter() - started))
        started = time.perf_counter()
        with serve(folder, api_key=KEY) as service:
            starts.append(("Later starts, s", time.perf_counter() - started))
            ok(service.client.put(URL))
            first = partial(
                service.client.post, f"{URL}/similar", files={"file": files["1-bit scan"]}
            )
            starts.append(("First `POST C/similar`, ms", 1000 * seconds(first)))
            ok(service.client.put(f"{URL}/routes/all", json={"to": {"stream": "all"}}))
            for vendor in vendors:
                examples = upload(service, "bench", sorted(vendor.iterdir())[:3], label=vendor.name)
            crops = sorted(data.glob("svt/*.jpg"))
            upload(service, "bench", crops[:100])
            stack, word = long_pdf(scans[:2], 2), crops[0].read_bytes()
            contents = [path.read_bytes() for path in scans]
            timed = {
                "Reads": list(calls.reads(service.client, examples[0])),
                "Writes": list(calls.writes(service, contents, stack)),
                "Calls with a file": list(
                    calls.with_files(service.client, files, examples[0], word, stack)
                ),
                "Commands": list(calls.commands(service, KEY, scans[0])),
            }
            crowds = list(crowd(service, contents))
            grown = list(growth(service, scans[:20], words))
            archive = [*PAGEHOUND, "backup", Path(scratch) / "backup.tar", "--data-dir", folder]
            starts.append(
                (
                    "`pagehound backup` of this run, s",
                    seconds(partial(subprocess.run, archive, check=True, capture_output=True)),
                )
            )

    for title, rows in timed.items():
        header = "Call", "Median, ms", "Floor, ms", "Ratio"
        table(title, header, [(name, ours, floor, ours / floor) for name, ours, floor in rows])
    table(
        "`POST C/similar` from several clients",
        ("Clients", "Answers a second", "Median, ms", "99th percentile, ms"),
        crowds,
    )
    table(
        "Ten times the input", ("What", "Seconds", "Floor, s", "Memory of the process, MB"), grown
    )
    table("Starting", ("What", "Measured"), starts)
