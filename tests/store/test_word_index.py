import re
import string
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from pagehound.errors import BadQuery, UnsupportedScript
from pagehound.indexes.words import WordIndex
from pagehound.store import change_log
from pagehound.store.transaction import Transaction
from pagehound.store.word_store import WordStore
from pagehound.words.page_text import PageText
from pagehound.words.search import literal, segment
from pagehound.words.search.query import image_query, parse_query
from tests.words.written import written

READABLE = frozenset(string.ascii_letters + string.digits + "éü東京都庁大阪府に行くの請求書")
EVERYTHING = np.ones(5000, bool)


class Archive:
    def __init__(self, redis):
        self.redis = redis
        self.store = WordStore(redis, "ph:{c0ffee}:")
        self.index = WordIndex(self.store, READABLE)

    def add(self, *texts, first=0):
        transaction = Transaction(self.redis)
        for row, text in enumerate(texts, first):
            self.store.stage_page(transaction, row, written(text) if type(text) is str else text)
        transaction.commit()

    def remove(self, *rows):
        transaction = Transaction(self.redis)
        self.store.stage_removal(transaction, rows)
        transaction.commit()

    def hits(self, query, allowed=EVERYTHING, **options):
        return self.index.search(parse_query(query), allowed=allowed, **options)[0]

    def rows(self, query, **options):
        return [hit.row for hit in self.hits(query, **options)]

    def paged(self, query, limit, **options):
        cursor = None
        while True:
            hits, cursor = self.index.search(
                parse_query(query), allowed=EVERYTHING, limit=limit, cursor=cursor, **options
            )
            yield from hits
            if cursor is None:
                return


@pytest.fixture
def archive(redis):
    return Archive(redis)


def test_a_hit_has_its_box_text_and_line(archive):
    archive.add("Nothing here", "Dear sir,\nthe Invoice, as agreed")
    [hit] = archive.hits("invoice")
    assert (hit.row, hit.box, hit.text) == (1, (40, 30, 120, 50), "Invoice,")
    assert hit.line == "the Invoice, as agreed"
    assert 0.9 < hit.score <= 1


def test_whole_matches_come_before_parts_and_misreadings(archive):
    archive.add("inv[ao]ice", "re-invoice", "in voice", "inv[oa]ice", "INVOICE")
    rows = archive.rows("invoice", min_score=0)
    assert rows[:3] == [4, 3, 1]
    assert set(rows[3:]) == {0, 2}


def test_exact_uses_best_readings_alone(archive):
    archive.add("inv[ao]ice", "invoice", "invoices")
    assert archive.rows("invoice", match="exact") == [1]


def test_lexicon_ranks_by_size_and_then_position(archive):
    def holding(*terms):
        line = written("word").lines[0]
        word = replace(line.words[0], reduced_lexicon=terms)
        return PageText((replace(line, words=(word,)),), 0, 1.0)

    archive.add(
        holding("the", "there", "three", "used"),
        holding("three", "the", "there", "used"),
        holding("the"),
        holding("there", "three"),
        holding("three"),
    )
    assert archive.rows("three", match="lexicon") == [4, 3, 1, 0]
    assert archive.rows("word", match="lexicon") == []
    assert archive.rows("thr*", match="lexicon") == [4, 3, 1, 0]
    assert archive.hits("three", match="lexicon")[0].text == "word"


def test_a_phrase_in_reduced_lexicons(archive):
    archive.add("t[ao]tal : am[ao]unt due", "amount total", "total\nfull amount", "total", "amount")
    [hit] = archive.hits('"total amount"', match="lexicon")
    assert (hit.row, hit.text) == (0, "tatal : amaunt")


def test_several_words_must_share_a_page(archive):
    archive.add("acme invoice", "acme", "invoice", "invoice\nfrom acme\ninvoice", "ac[nm]e invoice")
    assert [(hit.row, hit.text) for hit in archive.hits("acme invoice")] == [
        (0, "acme"),
        (0, "invoice"),
        (3, "invoice"),
        (3, "acme"),
        (3, "invoice"),
        (4, "acne"),
        (4, "invoice"),
    ]


def test_two_clauses_that_find_one_word_give_one_hit(archive):
    archive.add("invoice inventory")
    assert [hit.text for hit in archive.hits("inv* invoice")] == ["invoice", "inventory"]


def test_a_phrase_over_a_line_break_has_a_box_on_each_line(archive):
    archive.add("pay the total\namount due", "amount total")
    [hit] = archive.hits("“total amount”")
    assert hit.boxes == ((80, 0, 130, 20), (0, 30, 60, 50))
    assert (hit.box, hit.text) == (hit.boxes[0], "total amount")
    assert hit.line == "pay the total amount due"


def test_a_phrase_does_not_run_on_to_the_next_page(archive):
    archive.add("the total", "amount due")
    assert archive.rows('"total amount"') == []


@pytest.mark.parametrize(
    ("rotation", "box", "part"),
    [
        (0, (0, 0, 130, 20), (90, 0, 130, 20)),
        (90, (0, 0, 20, 130), (0, 90, 20, 130)),
        (180, (0, 0, 130, 20), (0, 0, 40, 20)),
        (270, (0, 0, 20, 130), (0, 0, 20, 40)),
    ],
)
def test_the_box_of_part_of_a_word_follows_the_rotation(archive, rotation, box, part):
    line = written("INV-2024/0042").lines[0]
    archive.add(PageText((replace(line, words=(replace(line.words[0], box=box),)),), rotation, 1))
    assert [(hit.box, hit.text) for hit in archive.hits("0042")] == [(part, "INV-2024/0042")]


def test_chinese_and_japanese_hits_cover_their_own_characters(archive):
    archive.add("東京都庁に行く", "大阪府の請\n求書")
    assert [(hit.box, hit.text) for hit in archive.hits("都庁")] == [((20, 0, 40, 20), "都庁")]
    assert archive.rows("請求書", match="exact") == [1]


def test_an_unreadable_script_is_refused_unless_a_page_holds_it(archive):
    archive.add("invoice")
    with pytest.raises(UnsupportedScript, match="Cyrillic"):
        archive.hits("счёт")
    archive.add("Счёт на оплату", first=1)
    assert archive.rows("СЧЕТ") == [1]
    assert archive.rows("жираф") == []
    with pytest.raises(UnsupportedScript, match="Arabic"):
        archive.hits("فاتورة")


def test_search_by_image_tries_its_other_readings(archive):
    archive.add("hotel", "motel", "house")
    hits, _ = archive.index.search(image_query(written("[hm]otel")), allowed=EVERYTHING)
    assert [hit.row for hit in hits] == [0, 1]
    with pytest.raises(BadQuery, match="picture"):
        archive.index.search(image_query(written("")), allowed=EVERYTHING)


@pytest.mark.parametrize("query", ["total", "tot*", '"total due"', "total due"])
@pytest.mark.parametrize("match", ["auto", "exact", "lexicon"])
def test_paging_reaches_every_hit_once(archive, query, match):
    archive.add(*["total due\nt[oa]tal due", "sub-total due", "t[ao]tal due"] * 45)
    everything = archive.hits(query, match=match, limit=1000)
    assert len({(hit.row, hit.box) for hit in everything}) == len(everything) >= 135
    assert list(archive.paged(query, 41, match=match)) == everything


def test_common_words_give_the_same_hits_from_the_first_pages(archive, monkeypatch):
    archive.add(*["of the", "[oa]f the", "the\nof the", "of", "of the"] * 12)
    everything = archive.hits("of the", limit=1000)
    monkeypatch.setattr(literal, "_COMMON", 1)
    monkeypatch.setattr(literal, "_EARLY_ROWS", 6)
    assert list(archive.paged("of the", 3)) == everything


def test_paging_survives_changes_between_calls(archive):
    archive.add(*["total"] * 10)
    hits = archive.paged("total", 3)
    seen = [next(hits).row for _ in range(3)]
    archive.remove(0, 5)
    archive.add("total", first=10)
    assert seen + [hit.row for hit in hits] == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10]


@pytest.mark.parametrize("cursor", ["-1", "x", "f" * 99, "1\n"])
def test_a_foreign_cursor_is_refused(archive, cursor):
    with pytest.raises(BadQuery, match="cursor"):
        archive.hits("total", cursor=cursor)


def test_a_narrow_filter_finds_what_other_pages_would_crowd_out(archive):
    crowd = [" ".join(f"ref{page}x{n}x77120" for n in range(20)) for page in range(200)]
    archive.add(*crowd, "a much longer reference00000000771209 77120")
    allowed = np.arange(201) == 200
    assert [hit.text for hit in archive.hits("77120", allowed)] == [
        "77120",
        "reference00000000771209",
    ]
    assert archive.rows("77120", allowed=np.zeros(0, bool)) == []
    assert set(archive.rows("77120", allowed=np.ones(2, bool), limit=100)) == {0, 1}


def test_a_replaced_page_leaves_nothing_stale(archive):
    archive.add("alpha", "alpha beta", "gamma", "delta")
    assert archive.rows("alpha") == [0, 1]
    archive.add("omega", first=1)
    assert (archive.rows("alpha"), archive.rows("beta"), archive.rows("omega")) == ([0], [], [1])


def test_removal_leaves_only_row_numbers(archive, redis):
    archive.add("confidential salary", "", "menu")
    archive.remove(0, 1, 7)
    assert archive.rows("salary", min_score=0.01) == []
    assert archive.store.plain_texts([0, 1, 2]) == [None, None, "menu"]
    archive.remove(2)
    [log] = redis.keys()
    assert log.startswith(b"ph:{c0ffee}:")
    entries = [fields[b"change"] for _, fields in redis.xrange(log)]
    assert all(re.fullmatch(rb"words \d+ \d+ updated", entry) for entry in entries)


def test_an_empty_page_is_not_a_missing_one(archive):
    archive.add(PageText((), 0, 0.0))
    assert archive.store.pages([0, 1]) == [PageText((), 0, 0.0), None]
    assert archive.store.plain_texts([0, 1]) == ["", None]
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
    assert Archive(archive.redis).hits("blue", limit=99) == archive.hits("blue", limit=99)


def test_pages_that_arrive_one_by_one_make_few_segments(archive):
    for row in range(100):
        archive.add("word " * 100, first=row)
        archive.index.refresh()
    assert len(archive.index._scopes) <= 5


def test_a_gap_in_the_log_or_a_restore_reloads(archive, redis, monkeypatch):
    monkeypatch.setattr(change_log, "LENGTH", 1)
    archive.add("alpha")
    assert archive.rows("alpha") == [0]
    archive.add("beta", *["gamma"] * 300)
    assert (archive.rows("alpha"), archive.rows("beta")) == ([], [0])
    redis.flushall()
    assert archive.rows("beta") == []
    archive.add("delta", first=3)
    assert archive.rows("delta") == [3]


def test_each_of_many_writers_finds_its_own_page_at_once(archive):
    def write_and_find(row):
        archive.add(f"shared word{row}x", first=row)
        return archive.rows(f"word{row}x", match="exact")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(write_and_find, range(60))) == [[row] for row in range(60)]
    assert archive.rows("shared", limit=99) == list(range(60))
