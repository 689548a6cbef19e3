"""The words of a collection's pages, in two Redis keys.

| Key           | Type   | Holds                                                     |
| ------------- | ------ | --------------------------------------------------------- |
| `words:pages` | hash   | row -> words, boxes, reduced lexicons and lattices        |
| `words:terms` | hash   | row -> the page's postings, which front ends invert       |

No value mixes the text of two pages, so writers never collide and removal leaves no trace.
"""

from collections.abc import Iterable, Iterator, Sequence

from pagehound.store.change_log import ChangeLog
from pagehound.store.columns import runs
from pagehound.store.connection import Client
from pagehound.store.transaction import Transaction
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.page_text import PageText

_BATCH = 1000


class WordStore:
    def __init__(self, redis: Client, prefix: str) -> None:
        self._redis = redis
        self._pages = f"{prefix}words:pages"
        self._terms = f"{prefix}words:terms"
        self.log = ChangeLog(redis, prefix)

    def stage_page(self, transaction: Transaction, row: int, text: PageText) -> None:
        """Add a page, or replace it."""
        self.stage_packed(transaction, row, pack_page(text), PageTerms.of(text).to_bytes())

    def stage_packed(self, transaction: Transaction, row: int, page: bytes, terms: bytes) -> None:
        transaction.do("HSET", self._pages, int(row), page)
        transaction.do("HSET", self._terms, int(row), terms)
        self._stage_change(transaction, [int(row)])

    def stage_removal(self, transaction: Transaction, rows: Iterable[int]) -> None:
        for batch in _batches(rows):
            transaction.do("HDEL", self._pages, *batch)
            transaction.do("HDEL", self._terms, *batch)
            self._stage_change(transaction, batch)

    def pages(self, rows: Iterable[int]) -> list[PageText | None]:
        return [None if page is None else page.unpack() for page in self.packed_pages(rows)]

    def plain_texts(self, rows: Iterable[int]) -> list[str | None]:
        return [None if page is None else page.plain_text() for page in self.packed_pages(rows)]

    def packed_pages(self, rows: Iterable[int]) -> list[PackedPage | None]:
        return [PackedPage(data) if data else None for _, data in self._read(self._pages, rows)]

    def terms(self, rows: Iterable[int]) -> Iterator[tuple[int, PageTerms]]:
        """The postings of those of `rows` that exist, fetched as they are consumed."""
        for batch in _batches(rows):
            stored = {row: data for row, data in self._read(self._terms, batch) if data}
            yield from zip(stored, PageTerms.from_bytes(stored.values()), strict=True)

    def rows(self) -> set[int]:
        return set(map(int, self._redis.hkeys(self._terms)))

    def _stage_change(self, transaction: Transaction, rows: Sequence[int]) -> None:
        for span in runs(sorted(rows)):
            self.log.stage(transaction, "words", span)

    def _read(self, key: str, rows: Iterable[int]) -> Iterator[tuple[int, bytes | None]]:
        for batch in _batches(rows):
            yield from zip(batch, self._redis.hmget(key, batch), strict=True)


def _batches(rows: Iterable[int]) -> list[list[int]]:
    listed = list(map(int, rows))
    return [listed[start : start + _BATCH] for start in range(0, len(listed), _BATCH)]
