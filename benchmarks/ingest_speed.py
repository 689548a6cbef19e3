"""`pagehound ingest` from disk to ready, without reading text, and the command's start-up time."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.report import table
from tests.serving import PAGEHOUND, environment, serve

COPIES = 10


def write_pages(data, folder):
    """Each scan cropped by different margins, so that no two pages have the same pixels."""
    folder.mkdir()
    for path in sorted((data / "tobacco800").glob("*.tif*")):
        with Image.open(path) as scan:
            for copy in range(COPIES):
                page = scan.crop((copy, 2 * copy, scan.width, scan.height))
                name = folder / f"{path.stem}-{copy}.tif"
                page.save(name, compression="group4", dpi=scan.info.get("dpi"))


def timed(*arguments, **settings):
    start = time.perf_counter()
    command = [*PAGEHOUND, *map(str, arguments)]
    result = subprocess.run(command, env=environment(**settings), capture_output=True, check=True)
    return time.perf_counter() - start, result.stdout


def run(data: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        pages = Path(scratch) / "pages"
        write_pages(data, pages)
        with serve(Path(scratch) / "data") as service:
            for name, result, target in (
                ("New pages, disk to ready", "added", 100),
                ("The same folder again", "skipped", ""),
            ):
                seconds, output = timed(
                    "ingest", pages, "--no-read-text", "--json", url=service.url
                )
                count = json.loads(output)[result]
                counts = service.client.get("/v1/collections/documents").json()["counts"]
                assert count == counts["pages"] == len(list(pages.iterdir()))
                rows.append((name, count, seconds, count / seconds, target))
    header = ["Run", "Pages", "Seconds", "Pages a second", "Target"]
    table("`pagehound ingest --no-read-text` on Tobacco800, the whole command", header, rows)

    seconds = statistics.median(timed("--help")[0] for _ in range(7))
    table("Start-up", ["Command", "Seconds", "Target"], [("`pagehound --help`", seconds, 0.3)])
