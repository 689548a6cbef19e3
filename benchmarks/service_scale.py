"""The service with a million pages: latency at rest and under ingestion, memory, and restart."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import filling
from benchmarks.ingest_speed import write_pages
from benchmarks.report import table
from benchmarks.synthetic_codes import synthetic_codes
from benchmarks.timing import milliseconds, ok, resident, seconds
from tests.serving import PAGEHOUND, environment, serve, until

PAGES = int(os.environ.get("PAGES", "1000000"))
URL = "/v1/collections/archive"


def latency(service, scans, **params):
    def ask(content):
        answer = ok(service.client.post(f"{URL}/similar", files={"file": content}, params=params))
        assert len(answer.json()["hits"]) in (0, 10)

    return np.percentile(milliseconds(ask, scans), (50, 99)).tolist()


def latency_while_ingesting(service, scans, folder, collection, *options):
    command = [*PAGEHOUND, "ingest", folder, "-c", collection, *options]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment(url=service.url), **quiet) as ingest:

        def pending():
            answer = service.client.get(f"/v1/collections/{collection}").json()
            return answer.get("counts", {}).get("pending")

        until(pending)
        figures = latency(service, scans)
        assert ingest.poll() is None, "the ingestion ended before the queries"
        ingest.terminate()
    return figures


def run(data: Path) -> None:
    scans = [path.read_bytes() for path in sorted(data.glob("tobacco800/*"))]
    embedding, chunks = synthetic_codes(data, PAGES)
    with tempfile.TemporaryDirectory() as scratch:
        folder, inbox = Path(scratch) / "data", Path(scratch) / "inbox"
        write_pages(data, inbox)
        with serve(folder):
            pass  # compiles whatever is not cached, which would count as memory
        with serve(folder) as service:
            collection = filling.open_collection(service, "archive", read_text=False)
            filling.set_embedding(collection, embedding, PAGES)
            latency(service, scans[:20])
            empty = resident(service.child("api")), collection.redis.info("memory")["used_memory"]
            for codes in chunks:
                filling.add_documents(collection, len(codes), codes)
            collection.store.compact()

        started = time.perf_counter()
        with serve(folder) as service:
            restart = time.perf_counter() - started
            redis = filling.open_collection(service, "archive").redis
            latency(service, scans[:20])
            full = resident(service.child("api")), redis.info("memory")["used_memory"]
            recent = '{"created_at": {"gte": "2020-01-01"}}'
            rows = [
                ("At rest", *latency(service, scans), "median 15"),
                ("With a filter", *latency(service, scans, filter=recent), ""),
                (
                    "While pages go into it",
                    *latency_while_ingesting(service, scans, inbox, "archive"),
                    "99th percentile 100",
                ),
                (
                    "While other pages are read",
                    *latency_while_ingesting(service, scans, inbox, "other"),
                    "99th percentile 100",
                ),
            ]
            ok(service.client.delete("/v1/collections/other"))
            listing = np.median(
                milliseconds(lambda _: ok(service.client.get(f"{URL}/documents")), range(9))
            )
            answered = seconds(lambda: ok(service.client.delete(URL)))
            prefix = collection.prefix + "*"
            erased = answered + seconds(lambda: until(lambda: not redis.keys(prefix)))

    header = "When", "Median, ms", "99th percentile, ms", "Target"
    table(f"`POST C/similar` with a Tobacco800 page, {PAGES:,} pages stored", header, rows)
    front_end, in_redis = (
        (after - before) / PAGES for before, after in zip(empty, full, strict=True)
    )
    rows = [
        ("Bytes a page in a front end", front_end, 64),
        ("Bytes a page in Redis", in_redis, 400),
        ("Restart until ready, s", restart, 10),
        ("Listing 100 documents, ms", float(listing), ""),
        ("Deleting the collection: answered, s", answered, ""),
        ("Deleting the collection: gone from Redis, s", erased, ""),
    ]
    table(f"{PAGES:,} one-page documents without text", ("What", "Measured", "Target"), rows)
