"""The words of a collection's pages.

| Key              | Holds, by row                                                            |
| ---------------- | ------------------------------------------------------------------------ |
| `words:lexicons` | the reduced lexicons of the page's words, which stay in Redis            |
| `words:pages`    | its words, boxes and lattices, until they are sealed into a pack         |
| `words:terms`    | its postings, until a while after they are sealed into a segment         |
| `words:unsealed` | a stamp, new with each write, while the segments do not show the latest  |

No value mixes the text of two pages, so writers never collide. A removal is written like a page,
and overrides what is sealed until the files have been rewritten.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from pagehound.jobs.types import Repack, Seal
from pagehound.store.collection import Collection
from pagehound.store.columns import runs
from pagehound.store.packs import Packs
from pagehound.store.text.page_packs import FORMAT
from pagehound.store.transaction import Transaction
from pagehound.words.packing.pages import PackedPage, pack_page, take_lexicons
from pagehound.words.packing.terms import PageTerms
from pagehound.words.page_text import PageText

_REMOVED = b"-"
_BATCH = 500

_CLEAR_IF_SEALED = """
for at = first + 2, last do
  if redis.call('HEXISTS', ARGV[first + 1], ARGV[at]) == 0 then
    redis.call('HDEL', ARGV[first], ARGV[at])
  end
end
"""


class WordStore:
    def __init__(self, collection: Collection) -> None:
        self._collection, self._redis = collection, collection.redis
        self._lexicons = collection.prefix + "words:lexicons"
        self._terms = collection.prefix + "words:terms"
        self.unsealed_key = collection.prefix + "words:unsealed"
        self.packs = Packs(collection, FORMAT)

    def stage_page(self, transaction: Transaction, row: int, text: PageText) -> None:
        """Add a page, or replace it."""
        self.stage_packed(transaction, row, pack_page(text), PageTerms.of(text).to_bytes())

    def stage_packed(self, transaction: Transaction, row: int, page: bytes, terms: bytes) -> None:
        record, lexicons = take_lexicons(page)
        self.packs.stage(transaction, row := int(row), record)
        transaction.do("HSET", self._lexicons, row, lexicons)
        self._stage_terms(transaction, [row], terms)

    def stage_removal(self, transaction: Transaction, rows: Iterable[int]) -> None:
        collection = self._collection
        for batch in _batches(rows):
            self.packs.stage_erasure(transaction, batch)
            transaction.do("HDEL", self._lexicons, *batch)
            self._stage_terms(transaction, batch, _REMOVED)
        at = collection.store.next_erasure_round()
        collection.enqueue(transaction, Repack(collection.id), at=at)

    def pages(self, rows: Iterable[int]) -> list[PageText | None]:
        return [None if page is None else page.unpack() for page in self.whole_pages(rows)]

    def plain_texts(self, rows: Iterable[int]) -> list[str | None]:
        return [None if page is None else page.plain_text() for page in self.packed_pages(rows)]

    def packed_pages(self, rows: Iterable[int]) -> list[PackedPage | None]:
        """Without their reduced lexicons, so they cannot be unpacked."""
        return [PackedPage(data) if data else None for data in self.packs.read(list(rows))]

    def whole_pages(self, rows: Iterable[int]) -> list[PackedPage | None]:
        found: list[PackedPage | None] = []
        for batch in _batches(rows):
            pairs = zip(
                self.packs.read(batch), self._redis.hmget(self._lexicons, batch), strict=True
            )
            found += (PackedPage(data, own) if data and own else None for data, own in pairs)
        return found

    def terms(self, rows: Iterable[int]) -> Iterator[tuple[int, PageTerms | None]]:
        """Of those rows that Redis still has, fetched as they are consumed. None is a removal."""
        for batch in _batches(rows):
            stored = dict(zip(batch, self._redis.hmget(self._terms, batch), strict=True))
            pages = {row: data for row, data in stored.items() if data not in (None, _REMOVED)}
            terms = dict(zip(pages, PageTerms.from_bytes(pages.values()), strict=True))
            yield from ((row, terms.get(row)) for row, data in stored.items() if data is not None)

    def unsealed(self) -> dict[int, bytes]:
        """Their stamps, by ascending row."""
        found = self._redis.hscan_iter(self.unsealed_key, count=5000)
        return dict(sorted((int(row), stamp) for row, stamp in found))

    def has_terms(self) -> bool:
        return bool(self._redis.exists(self._terms))

    def clear_sealed_terms(self) -> None:
        """Front ends that have not taken these pages in by now must load the segments first."""
        for batch in _batches(self._redis.hkeys(self._terms)):
            self._collection.transact(partial(self._stage_clearing, batch))

    def _stage_clearing(self, rows: list[int], transaction: Transaction) -> None:
        transaction.call(_CLEAR_IF_SEALED, self._terms, self.unsealed_key, *rows)

    def _stage_terms(self, transaction: Transaction, rows: Sequence[int], terms: bytes) -> None:
        stamp = secrets.token_bytes(6)
        for row in rows:
            transaction.do("HSET", self._terms, row, terms)
            transaction.do("HSET", self.unsealed_key, row, stamp)
        for span in runs(sorted(rows)):
            self._collection.log.stage(transaction, "words", span)
        seal = Seal(self._collection.id)
        self._collection.enqueue(transaction, seal, at=self._collection.store.next_sealing_round())


def _batches(rows: Iterable[int]) -> list[list[int]]:
    listed = list(map(int, rows))
    return [listed[start : start + _BATCH] for start in range(0, len(listed), _BATCH)]
