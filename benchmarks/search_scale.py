"""Search over HTTP as one collection grows to 500 million words, with Tantivy beside it.

SEARCH_SCALE_MILLIONS lists the sizes. If SEARCH_SCALE_FOLDER is set, the synthetic pages, their
segments and Tantivy's indexes are kept there for the next run. It needs 55 GB, and Linux.
"""

import math
import os
import random
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import page_cache, tantivy_index
from benchmarks.hidden_pages import HiddenPages
from benchmarks.large_collection import LargeCollection
from benchmarks.report import plot, table
from benchmarks.search_queries import INEXACT, QuerySet, query_sets
from benchmarks.text_corpus import TextCorpus
from benchmarks.timing import milliseconds, seconds
from pagehound.store.text.page_packs import PACK_ROWS
from tests.serving import serve, until

MILLIONS = list(map(int, os.environ.get("SEARCH_SCALE_MILLIONS", "10,100,500").split(",")))
QUERIES, COLD_QUERIES, SAMPLED_PAGES = 200, 20, 300
RARE = {20: 10, 1000: 900}
"""For the default answer and the longest: literal hits must be fewer, to leave room for others."""
PLOTTED = "Words from the text", "Phrases of two common words", "Misspelt words"


class Timing(NamedTuple):
    """In milliseconds, for each query of a set."""

    target: str
    ours: np.ndarray
    tantivy: np.ndarray
    mean_hits: float


def run(data):
    hidden, timings, costs, rows = HiddenPages(data), {}, {}, range(0)
    kept = os.environ.get("SEARCH_SCALE_FOLDER")
    with tempfile.TemporaryDirectory(dir=kept) as scratch:
        corpus, folder = TextCorpus(data, Path(kept or scratch)), Path(scratch) / "data"
        for millions in MILLIONS:
            packs = math.ceil(millions * 10**6 / (corpus.words_a_page * PACK_ROWS))
            earlier, rows = hidden.among(rows) if rows else {}, range(rows.stop, packs * PACK_ROWS)
            peer = corpus.tantivy(rows)
            with serve(folder) as service:
                archive = LargeCollection(service)
                archive.delete(earlier)
                archive.grow(corpus, rows, hidden.among(rows))
                sample = random.Random(0).sample(range(rows.stop), SAMPLED_PAGES)
                texts = list(filter(None, archive.words.plain_texts(sample)))
            words = round(corpus.words_a_page * rows.stop)
            timings[millions], costs[millions] = measure(folder, peer, texts, hidden, rows, words)
    table(
        "Quality and costs, by millions of words",
        ["What", *MILLIONS, "Target"],
        [
            [name, *(costs[m][name, target] for m in MILLIONS), target]
            for name, target in costs[MILLIONS[0]]
        ],
    )
    draw(timings)


def measure(folder, peer_folder, texts, hidden, rows, words):
    """Start the service with none of its files in the page cache, and query it."""
    page_cache.evict(folder)
    page_cache.evict(peer_folder)
    started = time.perf_counter()
    with serve(folder) as service:
        cold_start = time.perf_counter() - started
        archive, peer = LargeCollection(service), tantivy_index.Searcher(peer_folder)
        cold = time_sets(archive, peer, query_sets(texts, COLD_QUERIES, seed=0))

        packs, segments = map(archive.text_files, ("text-packs", "segments"))
        peer_files = page_cache.file_sizes(peer_folder)
        # What does not fit in memory is what was read first.
        page_cache.load([*packs, *peer_files, *segments])
        misread = QuerySet("Misread words", INEXACT, hidden.rarer_than(20, archive.search))
        warm = time_sets(archive, peer, [*query_sets(texts, QUERIES, seed=1), misread])
        show_times(f"{words:,} words on {rows.stop:,} pages", warm, cold)

        quality = rare_misreadings(archive, hidden, rows)
        own_memory, redis = anonymous_bytes(service.child("api")), archive.collection.redis
        lexicons = redis.memory_usage(archive.collection.prefix + "words:lexicons", samples=10_000)
        in_redis = redis.info("memory")["used_memory"]
        restart = restart_front_end(service)
        erasure = archive.erase(rows.start + len(rows) // 2 + 1)
    in_packs, in_segments, in_peer = (
        sum(f.values()) / words for f in (packs, segments, peer_files)
    )
    costs = {
        **quality,
        ("Redis: reduced lexicons, bytes a word", ""): lexicons / words,
        ("Redis: all else, bytes a page", ""): (in_redis - lexicons) / rows.stop,
        ("The front end's own memory, MB", "under 1,000"): own_memory / 1e6,
        ("Restart of the front end, s", "10"): restart,
        ("Cold start of the whole service, with Redis, s", ""): cold_start,
        ("Disk, bytes a word", "40"): in_packs + in_segments,
        ("of which segments", ""): in_segments,
        ("Tantivy's disk, without text or lattices", ""): in_peer,
        ("Erasing a document, s", "60"): erasure.seconds,
        ("Packs and segments rewritten for it, MB", "200"): erasure.blob_bytes / 1e6,
        ("Redis's file rewritten for it, MB", ""): erasure.redis_bytes / 1e6,
    }
    return warm, costs


def time_sets(archive, peer, sets):
    """The sets take turns, so that none has the page cache warmed for it by the others."""
    turns = [(kind, query) for kind in sets for query in kind.queries]
    random.Random(0).shuffle(turns)
    hits = []

    def ask_peer(turn):
        kind, query = turn
        (peer.fuzzy if kind.target == INEXACT else peer.literal)(query)

    ours = milliseconds(lambda turn: hits.append(len(archive.search(turn[1]))), turns)
    theirs, timings = milliseconds(ask_peer, turns), {}
    for kind in sets:
        own = np.array([each is kind for each, _ in turns])
        timings[kind.name] = Timing(kind.target, ours[own], theirs[own], np.mean(hits, where=own))
    return timings


def show_times(size, warm, cold):
    rows = []
    for name, (target, ours, theirs, hits) in warm.items():
        median, slow, peer = *np.percentile(ours, [50, 99]), np.median(theirs)
        rows.append([name, median, slow, peer, peer / median, hits, target])
    header = "Median, ms", "99th percentile", "Tantivy's median", "Times as fast", "Mean hits"
    table(f"Search over HTTP: {size}", ["Queries", *header, "Target at 500 million"], rows)
    table(
        f"The first queries with a cold page cache, ms: {size}",
        ["Queries", "Median", "Slowest", "Tantivy's median", "Tantivy's slowest"],
        [
            [name, *(of(times) for times in (t.ours, t.tantivy) for of in (np.median, np.max))]
            for name, t in cold.items()
        ],
    )


def rare_misreadings(archive, hidden, rows):
    figures = {}
    for limit, rare in RARE.items():
        queries, misread, found, false = hidden.judge(archive.search, rows, rare=rare, limit=limit)
        share = f"{found} of {misread}, {found / misread:.0%}"
        figures[f"Rare misreadings found, `limit={limit}`", "93%"] = share
        figures[f"False hits a query, `limit={limit}`", ""] = false / queries
    return figures


def anonymous_bytes(process):
    memory = process.memory_info()
    return memory.rss - memory.shared


def restart_front_end(service):
    """Seconds from its death until the supervisor's next one is ready."""
    front_end = service.child("api")
    front_end.kill()
    return seconds(lambda: until(lambda: not front_end.is_running() and service.is_ready()))


def draw(timings):
    with plot("search-by-size") as axes:
        for number, name in enumerate(PLOTTED):
            found = [timings[millions][name] for millions in MILLIONS]
            axes.loglog(MILLIONS, [np.median(t.ours) for t in found], f"C{number}o-", label=name)
            axes.loglog(MILLIONS, [np.median(t.tantivy) for t in found], f"C{number}x--")
        axes.plot([], [], "kx--", label="Tantivy, without HTTP")
        axes.set(xlabel="Millions of words stored", ylabel="Median time for a query, ms")
        axes.set_xticks(MILLIONS, map(str, MILLIONS))
        axes.legend(fontsize="small")
