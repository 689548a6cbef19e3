"""A running service's collection of one-page documents, which grows from a `TextCorpus`."""

import time
from functools import partial
from itertools import groupby
from typing import NamedTuple

from benchmarks import filling
from benchmarks.page_cache import file_sizes
from benchmarks.timing import ok
from pagehound.store import append_only_file
from pagehound.store.documents import Documents
from pagehound.store.pages import Pages, PageState
from pagehound.store.text.page_packs import PACK_ROWS
from pagehound.store.text.segments import Segments
from pagehound.store.text.word_store import WordStore
from pagehound.words.packing.pages import take_lexicons
from tests.serving import until

URL = "/v1/collections/archive"
_READ = PageState(2544, 3300, described=True, read=True, confidence=95)


class Erasure(NamedTuple):
    seconds: float
    blob_bytes: int
    """Of the packs and segments that were written again."""
    redis_bytes: int
    """Of the append-only file, likewise."""


class LargeCollection:
    def __init__(self, service):
        self._service = service
        self.collection = filling.open_collection(service, "archive")
        self.words = WordStore(self.collection)

    def grow(self, corpus, rows, hidden):
        """Leave the store as the workers would after these pages' upload, without the wait."""
        collection = self.collection
        assert filling.add_documents(collection, len(rows)) == rows
        for number, pages in groupby(corpus.pages(rows, hidden), lambda p: p[0] // PACK_ROWS):
            parts = {row: take_lexicons(page) for row, page in pages}
            self.words.packs.put(number, {row: record for row, (record, _) in parts.items()})
            collection.transact(partial(self._stage_read, parts))
        self._await_erasure()
        for segment in corpus.segments(rows, hidden):
            Segments(collection).replace([], [segment])
        append_only_file.rewrite(collection.redis)

    def search(self, query, **options):
        """The rows of the hits."""
        answer = ok(self._service.client.get(f"{URL}/search", params={"q": query, **options}))
        # Documents are numbered from 1, and each has one page.
        return [int(hit["document_id"].rpartition("-")[2]) - 1 for hit in answer.json()["hits"]]

    def delete(self, rows):
        for row in rows:
            document_id = Documents(self.collection).id(row + 1)
            ok(self._service.client.delete(f"{URL}/documents/{document_id}"))

    def erase(self, row):
        """Delete a document, and wait until no file holds it."""
        folder, (record,) = self._service.folder, self.words.packs.read([row])
        before, started = file_sizes(folder), time.perf_counter()
        self.delete([row])
        self._await_erasure()
        seconds, after = time.perf_counter() - started, file_sizes(folder)
        gone = {path.parent.name for path in before.keys() - after.keys()}
        assert {"text-packs", "segments"} <= gone, gone
        written = after.keys() - before.keys()
        blobs = {path for path in written if path.is_relative_to(folder / "blobs")}
        assert not any(record in path.read_bytes() for path in blobs)
        return Erasure(seconds, *(sum(map(after.get, paths)) for paths in (blobs, written - blobs)))

    def text_files(self, kind):
        """{path: bytes} of the `segments` or the `text-packs`."""
        return file_sizes(self._service.folder / "blobs" / self.collection.id / kind)

    def _await_erasure(self):
        until(lambda: self.collection.store.ledger.erasing_since() is None, 600, pause=0.2)

    def _stage_read(self, parts, transaction):
        fields = (field for row, (_, lexicons) in parts.items() for field in (row, lexicons))
        transaction.do("HSET", self.collection.prefix + "words:lexicons", *fields)
        Pages(self.collection).stage_new(transaction, range(min(parts), max(parts) + 1), _READ)
