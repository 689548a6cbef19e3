"""Time to find similar pages among up to ten million codes, beside a bare FAISS scan."""

import itertools
import time

import cv2
import faiss
import numpy as np
import psutil

from benchmarks.report import plot, table
from benchmarks.synthetic_codes import codes_around, real_descriptors
from pagehound.layout.distances import lower_bound_distances
from pagehound.layout.embedding import Embedding, binarise
from pagehound.layout.index import SHORTLIST, CodeIndex, warm
from pagehound.layout.ranking import merge, nearest_first

SIZES = (10_000, 100_000, 1_000_000, 3_000_000, 10_000_000)
QUERIES = 100
CHUNK = 50_000


def run(data):
    cv2.setNumThreads(1)
    pages = real_descriptors(data)
    # No code is drawn around the first half of the queries, which makes them the hard ones.
    known, queries = pages[QUERIES:], pages[: 2 * QUERIES]
    embedding = Embedding.fit(known, 256)
    codes = np.concatenate(list(codes_around(embedding.project(known), max(SIZES))))
    warm()
    loads, searches = [], {}
    for size in SIZES:
        index, load = loaded(embedding, codes[:size])
        loads.append(load)
        searches[size] = compare(index, codes[:size], queries)
        if size in (1_000_000, 10_000_000):
            filters(index, codes[:size], queries[QUERIES - 10 : QUERIES + 10])
        del index
    report(loads, searches)


def loaded(embedding, codes):
    memory, started = psutil.Process().memory_info().rss, time.perf_counter()
    index = CodeIndex(embedding)
    index.reserve(len(codes))
    for first in range(0, len(codes), CHUNK):
        index.put(first, codes[first : first + CHUNK])
    ready = time.perf_counter() - started
    index.wait_until_sorted()
    per_row = (psutil.Process().memory_info().rss - memory) / len(codes)
    return index, (f"{len(codes):,}", ready, time.perf_counter() - started, per_row)


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return 1000 * (time.process_time() - started), result


def compare(index, codes, queries):
    """Milliseconds for each query by three ways, and the share of FAISS's top 10 found."""
    embedding, allowed = index.embedding, np.ones(len(codes), bool)
    flat = faiss.IndexBinaryFlat(embedding.bits)
    flat.use_heap = False  # the faster setting for so long a shortlist
    flat.add(codes)

    def reranked(projection):
        rows = flat.search(binarise(projection)[None], SHORTLIST)[1][0]
        return nearest_first(rows, lower_bound_distances(projection, codes.take(rows, 0)), 10)

    def with_rerank(query):
        likely = embedding.project_as_turned(embedding.compass.likely_turns(query))
        return merge([reranked(projection) for projection in likely], 10)

    bare = [timed(flat.search, code[None], SHORTLIST) for code in embedding.encode(queries)]
    peer = [timed(with_rerank, query) for query in queries]
    ours = [timed(index.search, query, allowed=allowed, limit=10) for query in queries]
    kept = [np.isin(a[1][0], b[1][0]).mean() for a, b in zip(peer, ours, strict=True)]
    times = [np.array([ms for ms, _ in way]) for way in (bare, peer, ours)]
    return *times, 100 * np.array(kept)


def filters(index, codes, queries):
    """The reference ranks every allowed code by the asymmetric distance, with no shortlist."""
    embedding, draws = index.embedding, np.random.default_rng(0).random(len(codes), np.float32)
    masks = {f"{share:.3%}": draws < share for share in (1, 0.9, 0.3, 0.05, 0.005, 0.00001)}
    # A label is no random draw: its pages lie together, and often far from the query.
    masks["one family of layouts"] = codes[:, 0] % 8 == 0
    best = {name: [] for name in masks}
    for query in queries:
        likely = embedding.project_as_turned(embedding.compass.likely_turns(query))
        distances = np.min([lower_bound_distances(turn, codes) for turn in likely], axis=0)
        for name, allowed in masks.items():
            best[name].append(np.partition(distances[allowed], 9)[9])
    rows = []
    for name, allowed in masks.items():
        found = [timed(index.search, query, allowed=allowed, limit=10) for query in queries]
        assert all(allowed[hits].all() for _, (hits, _) in found)
        kept = [
            np.mean(distances <= tenth * 1.0001)
            for (_, (_, distances)), tenth in zip(found, best[name], strict=True)
        ]
        rows.append((name, np.median([ms for ms, _ in found]), 100 * np.mean(kept)))
    header = ("Rows allowed", "Median, ms", "Hits as near as the exhaustive top 10, %")
    table(f"Filters among {len(codes):,} codes", header, rows)


def report(loads, searches):
    header = ("Codes", "Searchable after, s", "Sorted after, s", "Resident bytes a row")
    table("Loading 256-bit codes", header, loads[2:])
    ways = ("Bare FAISS scan", "FAISS and rerank", "Pagehound")
    table(
        "Similar pages, ms on one core",
        ("Codes", *(f"{way}, {of}" for way, of in itertools.product(ways, ("median", "mean")))),
        [
            (f"{size:,}", *(of(ms) for ms in found[:3] for of in (np.median, np.mean)))
            for size, found in searches.items()
        ],
    )
    bare, _, million, _ = searches[1_000_000]
    _, peer, ours, kept = searches[10_000_000]
    table(
        "Targets",
        ("What", "Measured", "Target"),
        [
            (
                "1 million: over the bare scan, medians",
                np.median(million) / np.median(bare),
                "≤ 1.3",
            ),
            ("1 million: over the bare scan, means", million.mean() / bare.mean(), "≤ 1.3"),
            ("10 million: times as fast as FAISS and rerank", peer.mean() / ours.mean(), "≥ 5"),
            ("10 million: its top 10 kept, unseen layouts, %", kept[:QUERIES].mean(), "≥ 95"),
            ("10 million: its top 10 kept, stored layouts, %", kept[QUERIES:].mean(), "≥ 95"),
        ],
    )
    with plot("latency-by-size") as axes:
        for way in (1, 2):
            medians = [np.median(found[way]) for found in searches.values()]
            axes.loglog(SIZES, medians, marker="o", label=ways[way])
        axes.set(xlabel="Pages stored", ylabel="Median time for a query, ms")
        axes.legend()
