"""From upload to searchable, through HTTP and the workers, beside RapidOCR on the same cores."""

import tempfile
from pathlib import Path

from benchmarks import peers
from benchmarks.report import table
from benchmarks.timing import ok, resident, seconds, upload
from tests.serving import serve


def run(data: Path) -> None:
    words = sorted(data.glob("iiit5k/*.png"))[::3]
    sets = (
        ("FUNSD pages", sorted(data.glob("funsd/*.png"))[99:], "page", peers.rapidocr_lines, 3),
        (
            "Tobacco800 pages",
            sorted(data.glob("tobacco800/*"))[::5],
            "page",
            peers.rapidocr_lines,
            3,
        ),
        ("IIIT5K word images", words, "word", peers.rapidocr_word, 2),
    )
    rows = []
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch) / "data") as service:
        ok(service.client.put("/v1/collections/warm"))
        upload(service, "warm", sorted(data.glob("funsd/*.png"))[:8])
        for number, (name, paths, kind, peer, target) in enumerate(sets):
            ok(service.client.put(f"/v1/collections/set{number}"))
            ours = seconds(lambda: upload(service, f"set{number}", paths, kind=kind))  # noqa: B023
            peer(paths[0])
            theirs = seconds(lambda: list(map(peer, paths)))  # noqa: B023
            rows.append(
                (name, len(paths), len(paths) / ours, len(paths) / theirs, theirs / ours, target)
            )
        worker = service.child("crf")
        sizes = [resident(process) // 10**6 for process in (worker, *worker.children())]
    header = "What", "Files", "Pagehound", "RapidOCR", "Times RapidOCR", "Target"
    table("Upload to searchable, files a second", header, rows)
    header = "The worker", "Its largest reader process", "Readers", "Target"
    row = sizes[0], max(sizes[1:]), len(sizes) - 1, "under 1,000"
    table("The CRF worker's memory afterwards, in MB", header, [row])
