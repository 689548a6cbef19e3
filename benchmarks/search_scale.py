"""Latency over HTTP and memory, with SEARCH_SCALE_WORDS indexed words (10 million)."""

import os
import random
import string
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from pagehound.store.word_store import WordStore

from benchmarks import filling
from benchmarks.report import table
from benchmarks.synthetic_text import stored_pages
from pagehound.indexes.words import WordIndex
from pagehound.words.folding import fold
from pagehound.words.search.matching import warm
from tests.serving import serve

WORDS = int(os.environ.get("SEARCH_SCALE_WORDS", 10_000_000))
QUERIES = 200
TARGET = "10 / 50"


def run(data):
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder) / "data") as service:
        collection = filling.open_collection(service, "archive")
        store = WordStore(collection.redis, collection.prefix)
        idle = service.child("api").memory_info().rss
        pages, words = fill(collection, store, stored_pages(data, WORDS))

        def search(query):
            started = time.perf_counter()
            answer = service.client.get("/v1/collections/archive/search", params={"q": query})
            elapsed = time.perf_counter() - started
            return 1000 * elapsed, len(answer.raise_for_status().json()["hits"])

        search("catch up")
        draw = random.Random(0)
        rows = []
        for kind, target, queries in query_sets(store.plain_texts(draw.sample(range(pages), 60))):
            times, hits = np.array([search(query) for query in queries]).T
            rows.append([kind, *np.percentile(times, [50, 99]).tolist(), target, hits.mean()])
        table(
            f"Search over HTTP: {words:,} words on {pages:,} pages",
            ["Queries", "Median, ms", "99th percentile, ms", "Target", "Mean hits, of 20"],
            rows,
        )
        redis, front = (service.child(role).memory_info().rss for role in ("redis", "api"))
        warm()
        started = time.perf_counter()
        WordIndex(store, frozenset()).refresh()
        loading = time.perf_counter() - started
        table(
            "Resident memory and start-up",
            ["What", "Measured", "Target"],
            [
                ["Redis, bytes a word", redis / words, ""],
                ["Front end, bytes a word", front / words, ""],
                ["of which it takes with no collection", idle / words, ""],
                ["Together, bytes a word", (redis + front) / words, "100 at 10 million"],
                ["Loading the whole index, as at a restart, s", loading, ""],
            ],
        )


def fill(collection, store, stored):
    def stage(rows, batch, transaction):
        for row, (page, terms, _) in zip(rows, batch, strict=True):
            store.stage_packed(transaction, row, page, terms)

    pages = words = 0
    while batch := list(islice(stored, 500)):
        rows = filling.add_documents(collection, len(batch))
        collection.transact(partial(stage, rows, batch))
        pages, words = pages + len(batch), words + sum(count for _, _, count in batch)
    return pages, words


def query_sets(texts):
    """(name, target, queries). Words are drawn from running text, so common ones come up often."""
    draw = random.Random(0)
    pages = [[word for word in text.replace('"', "").split() if word.isascii()] for text in texts]
    pages = [[word for word in page if fold(word)] for page in pages]
    words = [word for page in pages for word in page]
    long = [word for word in words if len(word) > 5 and word.isalpha()]

    def letters(count):
        return "".join(draw.choices(string.ascii_lowercase, k=count))

    def misspelt(word):
        at = draw.randrange(len(word))
        return word[:at] + letters(1) + word[at + 1 :]

    def phrase(page):
        at = draw.randrange(len(page) - 2)
        return '"' + " ".join(page[at : at + 3]) + '"'

    kinds = [
        ("The commonest words", TARGET, lambda: draw.choice(["the", "of", "to", "and", "a", "in"])),
        ("Words drawn from the text", TARGET, lambda: draw.choice(words)),
        ("Absent words", TARGET, lambda: letters(draw.randint(5, 10))),
        ("Numbers, mostly absent", TARGET, lambda: str(draw.randrange(10**5, 10**8))),
        ("Words from the text, misspelt", TARGET, lambda: misspelt(draw.choice(long))),
        ("Two words of one page", "", lambda: " ".join(draw.sample(draw.choice(pages), 2))),
        ("Phrases of three words", "", lambda: phrase(draw.choice(pages))),
        ("Prefixes of three letters", "", lambda: draw.choice(long)[:3] + "*"),
    ]
    return [(name, target, [query() for _ in range(QUERIES)]) for name, target, query in kinds]
