import re
import string
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pagehound.administration.collections import put_collection
from pagehound.errors import UnsupportedScript
from pagehound.indexes.words import WordIndex
from pagehound.store import change_log
from pagehound.store.collection import Collection
from pagehound.store.text.local_copies import LocalCopies
from pagehound.store.text.sealing import seal
from pagehound.store.text.word_store import WordStore
from pagehound.words.page_text import PageText
from pagehound.words.search import segment
from pagehound.words.search.query import parse_query
from tests.words.written import written

READABLE = frozenset(string.ascii_letters + string.digits + "éü東京都庁大阪府に行くの請求書")
EVERYTHING = np.ones(5000, bool)


class Archive:
    def __init__(self, store):
        self.store = store
        self.index = WordIndex(LocalCopies(store), READABLE)
        self.words = WordStore(put_collection(store, "mail", {}))

    @property
    def collection(self):
        return Collection(self.store, name="mail")

    def add(self, *texts, first=0):
        def attempt(transaction):
            for row, text in enumerate(texts, first):
                self.words.stage_page(
                    transaction, row, written(text) if type(text) is str else text
                )

        self.collection.transact(attempt)

    def remove(self, *rows):
        self.collection.transact(lambda transaction: self.words.stage_removal(transaction, rows))

    def hits(self, query, allowed=EVERYTHING, **options):
        return self.index.search(self.collection, parse_query(query), allowed=allowed, **options)[0]

    def rows(self, query, **options):
        return [hit.row for hit in self.hits(query, **options)]

    def paged(self, query, limit, **options):
        cursor = None
        while True:
            hits, cursor = self.index.search(
                self.collection,
                parse_query(query),
                allowed=EVERYTHING,
                limit=limit,
                cursor=cursor,
                **options,
            )
            yield from hits
            if cursor is None:
                return


@pytest.fixture
def archive(store):
    return Archive(store)


def test_an_unreadable_script_is_refused_unless_a_page_holds_it(archive):
    archive.add("invoice")
    with pytest.raises(UnsupportedScript, match="Cyrillic"):
        archive.hits("счёт")
    archive.add("Счёт на оплату", first=1)
    assert archive.rows("СЧЕТ") == [1]
    assert archive.rows("жираф") == []
    with pytest.raises(UnsupportedScript, match="Arabic"):
        archive.hits("فاتورة")


def test_paging_survives_changes_between_calls(archive):
    archive.add(*["total"] * 10)
    hits = archive.paged("total", 3)
    seen = [next(hits).row for _ in range(3)]
    archive.remove(0, 5)
    archive.add("total", first=10)
    assert seen + [hit.row for hit in hits] == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10]


def test_a_replaced_page_leaves_nothing_stale(archive):
    archive.add("alpha", "alpha beta", "gamma", "delta")
    assert archive.rows("alpha") == [0, 1]
    archive.add("omega", first=1)
    assert (archive.rows("alpha"), archive.rows("beta"), archive.rows("omega")) == ([0], [], [1])


def test_removal_leaves_only_row_numbers(archive, redis):
    archive.add("confidential salary", "", "menu")
    archive.remove(0, 1, 7)
    assert archive.rows("salary", min_score=0.01) == []
    assert archive.words.plain_texts([0, 1, 2]) == [None, None, "menu"]
    archive.remove(2)
    seal(archive.collection, erasing=True)
    archive.words.clear_sealed_terms()
    assert redis.keys(archive.collection.prefix + "words:*") == []
    assert list(archive.store.blobs.names("")) == []
    log = archive.collection.log.key
    entries = [fields[b"change"] for _, fields in redis.xrange(log)]
    assert all(re.fullmatch(rb"words \d+ \d+ updated", entry) for entry in entries)


def test_an_empty_page_is_not_a_missing_one(archive):
    archive.add(PageText((), 0, 0.0))
    assert archive.words.pages([0, 1]) == [PageText((), 0, 0.0), None]
    assert archive.words.plain_texts([0, 1]) == ["", None]
    assert archive.rows("anything at all") == []


def test_catching_up_agrees_with_loading_afresh(archive, monkeypatch):
    monkeypatch.setattr(segment, "SEGMENT_ENTRIES", 30)
    draw, truth = np.random.default_rng(0), {}
    for _ in range(80):
        row = int(draw.integers(40))
        if draw.random() < 0.3:
            archive.remove(row)
            truth.pop(row, None)
        else:
            truth[row] = draw.choice(["red", "green", "blue"]) + " filler" * 500
            archive.add(truth[row], first=row)
        assert archive.rows("red", limit=99) == sorted(r for r in truth if "red" in truth[r])
    assert Archive(archive.store).hits("blue", limit=99) == archive.hits("blue", limit=99)


def test_pages_that_arrive_one_by_one_make_few_segments(archive):
    for row in range(100):
        archive.add("word " * 100, first=row)
        archive.index.tend(archive.collection)
    assert len(archive.index._view.tail) <= 5


def test_a_gap_in_the_log_reloads(archive, monkeypatch):
    monkeypatch.setattr(change_log, "LENGTH", 1)
    archive.add("alpha")
    assert archive.rows("alpha") == [0]
    archive.add("beta", *["gamma"] * 300)
    assert (archive.rows("alpha"), archive.rows("beta")) == ([], [0])


def test_each_of_many_writers_finds_its_own_page_at_once(archive):
    def write_and_find(row):
        archive.add(f"shared word{row}x", first=row)
        return archive.rows(f"word{row}x", match="exact")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(write_and_find, range(60))) == [[row] for row in range(60)]
    assert archive.rows("shared", limit=99) == list(range(60))
