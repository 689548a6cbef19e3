"""How soon each view of the console is usable, on a collection of 100,000 pages."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from app.demo.mailroom import draw_mailroom
from benchmarks.filling import add_documents, open_collection, set_embedding
from benchmarks.report import table
from pagehound.layout.embedding import Embedding
from pagehound.queries.groups import SLICE
from pagehound.store.columns import batches
from pagehound.store.descriptors import Descriptors
from pagehound.store.text.word_store import WordStore
from pagehound.words.packing.pages import pack_page
from pagehound.words.packing.terms import PageTerms
from tests.console.chromium import chromium
from tests.console.driving import Console
from tests.layout.drawing import descriptors
from tests.serving import serve

PAGES = 100_000
PAGES_WITH_WORDS = 5_000
LOADS = 3
TARGET_MILLISECONDS = 1000

# Times count from the start of navigation, so they include fetching the console itself.
_STOPWATCH = """
const frame = () => new Promise(requestAnimationFrame);
const onScreen = (element) => element.getBoundingClientRect().top < innerHeight;
window.times = (async () => {
  while (!document.querySelector("main[aria-busy=false]") || document.querySelector(".waiting")) {
    await frame();
  }
  await frame();
  const usable = performance.now();
  while ([...document.querySelectorAll("main img:not([src])")].some(onScreen)) await frame();
  return [usable, performance.now()];
})();
"""


def fill(console, folder):
    """Drawn examples, then the bulk, then a drawn inbox. Returns the id of the newest document."""
    inbox, sample = draw_mailroom(folder), descriptors(2 * SLICE)
    collection, embedding = (
        open_collection(console.service, console.name),
        Embedding.fit(sample, 256),
    )
    set_embedding(collection, embedding, PAGES)
    collection.reload()
    examples = sorted(folder.glob("examples/*/*-[12].jpg"))
    for path in examples:
        console.store(path.read_bytes(), path.name, label=path.parent.name)

    codes = embedding.encode(sample)
    rows = add_documents(collection, PAGES, np.resize(codes, (PAGES, codes.shape[1])))
    words = WordStore(collection)
    texts = [
        (pack_page(text), PageTerms.of(text).to_bytes())
        for text in words.pages(range(len(examples)))
        if text
    ]

    def stage(transaction, batch):
        for row in batch:
            words.stage_packed(transaction, row, *texts[row % len(texts)])
            if row in rows[-SLICE:]:
                Descriptors(collection).stage(transaction, row, sample[row % SLICE])

    for batch in batches(rows[-PAGES_WITH_WORDS:], 500):
        collection.transact(lambda transaction, batch=batch: stage(transaction, batch))
    Descriptors(collection).pack()

    route = {"when": {"unknown": False, "failed": False}, "to": {"stream": "sorted"}}
    console.api("PUT", "/routes/sorted", json=route)
    return [console.store(path.read_bytes(), path.name) for path in inbox][-1]


def load(browser, url):
    """Milliseconds until it is usable, and until its pictures are there, with an empty cache."""
    with browser.new_context(viewport={"width": 1360, "height": 820}) as context:
        page = context.new_page()
        page.add_init_script(_STOPWATCH)
        page.goto(url)
        times = page.evaluate("window.times")
        assert not page.locator("main .callout.bad, main .empty h1").count(), url
        return times


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder) / "data") as service:
        newest = fill(Console(None, service, "large"), Path(folder) / "mail")
        views = {
            "Documents": "browse",
            "Documents of one label": "browse?label=letter",
            "Unsorted documents": "browse?show=unsorted",
            "A document": f"document?id={newest}",
            "More like this": f"similar?id={newest}",
            "Search, a common word": "search?q=invoice",
            "Search, a rare word": "search?q=overdue",
            **{
                view.title(): view
                for view in ("upload", "review", "groups", "classify", "evaluation", "routes")
            },
            "Deliveries": "deliveries",
            "Settings": "settings",
        }
        rows = []
        with chromium() as browser:
            for title, view in views.items():
                url = f"{service.url}/#/c/large/{view}"
                usable, pictured = zip(*(load(browser, url) for _ in range(LOADS)), strict=True)
                figures = statistics.median(usable), max(usable), statistics.median(pictured)
                rows.append([title, *map(round, figures), TARGET_MILLISECONDS])
    table(
        f"Opening the console on {PAGES:,} pages ({PAGES_WITH_WORDS:,} with words), in ms",
        ["View", "Usable, median", "Usable, slowest", "With pictures", "Target for usable"],
        rows,
    )
