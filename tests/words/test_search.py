from dataclasses import replace

import numpy as np
import pytest

from pagehound.errors import BadQuery
from pagehound.words.page_text import PageText
from pagehound.words.search import literal, quota
from pagehound.words.search.matching import _ranked
from pagehound.words.search.query import image_query, parse_query
from tests.words.archive import EVERYTHING, Archive
from tests.words.written import written


@pytest.fixture
def archive():
    return Archive()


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


def test_search_by_image_tries_its_other_readings(archive):
    archive.add("hotel", "motel", "house")
    hits, _ = archive.search(image_query(written("[hm]otel")), allowed=EVERYTHING)
    assert [hit.row for hit in hits] == [0, 1]
    with pytest.raises(BadQuery, match="picture"):
        archive.search(image_query(written("")), allowed=EVERYTHING)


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
    monkeypatch.setattr(literal, "_FIRST_POSTINGS", 3)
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


def scattered(draw):
    """Pages in several segments whose rows interleave, some of them replaced or removed."""
    words = ["to", "t[oa]", "total", "t[oa]tal", "t[ao]tal", "due", "d[ue]e", "re-due", "to-tal"]
    archive, texts = Archive(), {}
    for first in [0, 20, 40, 10, 35]:
        some = [" ".join(draw.choice(words, draw.integers(5))) for _ in range(20 - first % 20)]
        archive.add(*some, first=first)
        texts |= dict(enumerate(some, first))
    archive.remove(*(gone := draw.choice(60, 5).tolist()))
    return archive, {row: text for row, text in texts.items() if row not in gone}


@pytest.mark.parametrize("share", [1, 0.5, 0.1])
@pytest.mark.parametrize("match", ["exact", "lexicon"])
def test_paging_through_segments_agrees_with_searching_each_page(monkeypatch, match, share):
    monkeypatch.setattr(literal, "_FIRST_POSTINGS", 2)
    draw = np.random.default_rng(0)
    archive, texts = scattered(draw)
    allowed = draw.random(55) < share
    alone = {row: Archive() for row in texts if row < len(allowed) and allowed[row]}
    for row, page in alone.items():
        page.add(texts[row], first=row)
    for query in ["total", "t*", '"total d*"', '"to t*"', "total due", "t* due", "to* total du*"]:
        keyed = [
            (key, hit.passage(page.pages).shown(hit.row, hit.score, prefix=hit.clause.prefix))
            for page in alone.values()
            for key, hit in _ranked(parse_query(query), page.selection, None, match, 0, 99, -1)
        ]
        expected = [shown for _, shown in sorted(keyed, key=lambda hit: hit[0])]
        assert expected or share < 1
        for limit in (1, 4):
            assert list(archive.paged(query, limit, allowed=allowed, match=match)) == expected


def test_more_matches_than_there_is_room_for_at_first_are_all_found(monkeypatch):
    monkeypatch.setattr(quota, "_FIRST_ROOM", 2)
    assert Archive(*["total"] * 9).rows("total") == list(range(9))
