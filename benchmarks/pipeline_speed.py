"""From upload to searchable, through HTTP and the workers, beside RapidOCR on the same cores."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.report import table
from benchmarks.timing import milliseconds, ok, resident, seconds, upload
from tests.serving import serve


def compare(service, collection, turns, kind, peer):
    """The number of files, and the rate of each. They take turns, as the machine's speed drifts."""
    ok(service.client.put(f"/v1/collections/{collection}"))
    peer(turns[0][0])
    ours = theirs = 0
    for paths in turns:
        ours += seconds(partial(upload, service, collection, paths, kind=kind))
        theirs += milliseconds(peer, paths).sum() / 1000
    count = sum(map(len, turns))
    return count, count / ours, count / theirs, theirs / ours


def run(data: Path) -> None:
    forms, scans, words = (
        sorted(data.glob(pattern)) for pattern in ("funsd/*.png", "tobacco800/*", "iiit5k/*.png")
    )
    sets = (
        ("FUNSD pages", [forms[99::2], forms[100::2]], "page", peers.rapidocr_lines, 3),
        ("Tobacco800 pages", [scans[::10], scans[5::10]], "page", peers.rapidocr_lines, 3),
        ("IIIT5K word images", [words[at::4] for at in range(4)], "word", peers.rapidocr_word, 2),
    )
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch) / "data") as service:
        ok(service.client.put("/v1/collections/warm"))
        upload(service, "warm", forms[:8])
        rows = [
            (name, *compare(service, f"set{number}", *work), target)
            for number, (name, *work, target) in enumerate(sets)
        ]
        worker = service.child("crf")
        sizes = [resident(process) // 10**6 for process in (worker, *worker.children())]
    header = "What", "Files", "Pagehound", "RapidOCR", "Times RapidOCR", "Target"
    table("Upload to searchable, files a second", header, rows)
    header = "The worker", "Its largest reader process", "Readers", "Together", "Target"
    row = sizes[0], max(sizes[1:]), len(sizes) - 1, sum(sizes), "under 1,000"
    table("The CRF worker's memory afterwards, in MB", header, [row])
