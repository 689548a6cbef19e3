"""Latency of `POST classify` on tax forms and receipts, through HTTP with default settings."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import class_sets
from benchmarks.report import table
from benchmarks.uploaded import Uploaded
from tests.serving import serve


def measure(service, name, chosen, count, limit):
    examples, tests = chosen.draw(count, seed=0)
    collection = Uploaded(service, name, [sample for _, sample in examples])
    collection.teach(examples)

    order = np.random.default_rng(0).permutation(len(tests))[:limit]
    questions = [(tests[at][0], tests[at][1].file()) for at in order]
    times, right, by_layout = [], [], []
    for label, file in questions:
        start = time.perf_counter()
        response = service.client.post(f"{collection.url}/classify", files={"file": file})
        times.append(1000 * (time.perf_counter() - start))
        answer = response.raise_for_status().json()
        right.append(answer["label"] == label)
        by_layout.append(answer["evidence"] == "layout")
    shares = (100 * float(np.mean(flags)) for flags in (right, by_layout))
    return [count, len(times), *shares, *np.percentile(times, [50, 95]).tolist(), times[0]]


def run(data):
    cases = [
        ("Tax forms", class_sets.tax_forms(data, copies=15), 5, 200, "95% by layout, in 20 ms"),
        ("Receipts", class_sets.receipts(data), 3, 30, ""),
    ]
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder) / "data") as service:
        rows = [
            [title, *measure(service, f"set-{number}", *case), target]
            for number, (title, *case, target) in enumerate(cases)
        ]
    header = ["Set", "Examples a class", "Pages", "Labelled right, %", "By layout alone, %"]
    header += ["Median, ms", "95th percentile, ms", "First, ms", "Target"]
    table("Classifying a page over HTTP", header, rows)
