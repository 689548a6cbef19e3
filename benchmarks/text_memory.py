"""What Redis keeps of uploaded pages' text once it is sealed, beyond the pages' own records."""

import tempfile
from pathlib import Path

from benchmarks import filling, forms, searching
from benchmarks.report import table
from benchmarks.timing import ok, upload
from pagehound.store.pages import Pages
from pagehound.store.text.word_store import WordStore
from tests.serving import serve, until

FORMS = 10
TEXT_KEYS = "words:*", "segments*", "text-packs*"


def run(data):
    funsd = list(searching.funsd_words(data))[searching.REPORTING]
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch) / "data") as service:
        scans = Path(scratch) / "scans"
        forms.write(forms.templates(data)[:FORMS], scans, copies=1)
        sets = [
            ("Tax forms, as PDFs with text", sorted(data.glob("tax-forms/*.pdf"))[:FORMS], 3),
            ("Tax forms, filled and scanned", sorted(scans.glob("*/*")), 3),
            ("FUNSD", [data / "funsd" / file for file in funsd], ""),
        ]
        names = [f"set-{number}" for number in range(len(sets))]
        for name, (_, paths, _) in zip(names, sets, strict=True):
            ok(service.client.put(f"/v1/collections/{name}", json={}))
            upload(service, name, paths)
        rows = [
            [title, *weigh(filling.open_collection(service, name)), target]
            for name, (title, _, target) in zip(names, sets, strict=True)
        ]
    table("Text in Redis", ["Pages", "Number", "Words", "Bytes a word", "Target"], rows)


def weigh(collection):
    redis, words = collection.redis, WordStore(collection)
    until(lambda: not (words.has_terms() or words.packs.loose_count()), 300)
    keys = [key for pattern in TEXT_KEYS for key in redis.scan_iter(collection.prefix + pattern)]
    pages = Pages(collection).get(range(*collection.counters("rows")))
    count = sum(page.words for page in pages)
    return len(pages), f"{count:,}", sum(redis.memory_usage(key, samples=0) for key in keys) / count
