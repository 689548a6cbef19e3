"""`pagehound ingest` without reading text, `backup` and `restore`, and the time to start up."""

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


def archiving(scratch):
    """Each command beside a plain tar that is hashed and synced too."""
    (scratch / "copy").mkdir()
    for command, folder, floor in (
        ("backup", "data", "tar cf plain.tar data && openssl sha256 plain.tar && sync plain.tar"),
        ("restore", "new", "openssl sha256 plain.tar && tar xf plain.tar -C copy && sync -f copy"),
    ):
        seconds, _ = timed(command, scratch / "backup.tar", "--data-dir", scratch / folder)
        start = time.perf_counter()
        subprocess.run(floor, shell=True, cwd=scratch, capture_output=True, check=True)
        megabytes = (scratch / "backup.tar").stat().st_size / 1e6
        yield f"`pagehound {command}`", megabytes, seconds, time.perf_counter() - start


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
        archives = list(archiving(Path(scratch)))
    header = ["Run", "Pages", "Seconds", "Pages a second", "Target"]
    table("`pagehound ingest --no-read-text` on Tobacco800, the whole command", header, rows)
    table("The same store, stopped", ["Command", "MB", "Seconds", "Plain tar"], archives)

    seconds = statistics.median(timed("--help")[0] for _ in range(7))
    table("Start-up", ["Command", "Seconds", "Target"], [("`pagehound --help`", seconds, 0.3)])
