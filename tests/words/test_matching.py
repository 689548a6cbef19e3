from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from pagehound.errors import BadQuery
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.packing.terms import POSITION_BITS, word_tokens
from pagehound.words.search.alignment import CUT, EDIT
from pagehound.words.search.in_lexicons import lexicon_matches
from pagehound.words.search.in_readings import reading_matches
from pagehound.words.search.keys import DOUBT_BITS, ORDER_SHIFT, PART, PLACE, SPLIT
from pagehound.words.search.matching import find
from pagehound.words.search.near import near_candidates
from pagehound.words.search.query import parse_query, phrase_of
from pagehound.words.search.quota import Quota
from pagehound.words.search.standing_queries import matching_queries
from tests.words.archive import EVERYTHING, Archive
from tests.words.written import written


def indexed(texts):
    """In two segments."""
    archive = Archive(*texts[:2])
    archive.add(*texts[2:], first=2)
    return archive.selection


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("invoice", "INVOICE:"),
        ("muller", "Müller"),
        ("MÜLLER", "Muller"),
        ("strasse", "Straße"),
        ("due total", "total\nis now due"),
        ('"total due"', "the total\ndue"),
        ('"total due"', "Total: due"),
        ('"total am*"', "total amount"),
        ("inv*", "an invoice"),
        ("INV-2024/0042", "INV-2024/0042"),
        ("INV20240042", "INV-2024/0042"),
        ("INV-2024/0042", "INV20240042"),
        ("INV-2024/0042", "INV 2024 0042"),
        ("INV 2024 0042", "INV20240042"),
        ("INV20240042", "INV 2024 / 0042"),
        ("2024/0042", "INV-2024/0042"),
        ("0042", "INV20240042"),
        ("4004", "INV-2024/0042"),
        ("INV-2024/00*", "INV-2024/0042"),
        ("total am*", "totalamount"),
        ("DE44 0000 00 00", "DE4400000000"),
        ("東京、大阪", "大阪と東京"),
        ("1234.50", "$1,234.50"),
        ("1,234.50", "1.234,50"),
        ("1,250", "1250"),
        ("1250", "12.50"),
        ("12.5", "12.50"),
        ("01.03.24", "010324"),
        ("usa", "U.S.A."),
        ("amount", "totalamount"),
        ("total", "TOTALAMOUNT"),
        ("total amount", "totalamount"),
        ("date", "InvoiceDate"),
        ("invoice", "invoicedate"),
        ("purchase", "purchaseorder"),
        ("請求書", "東京都" * 9 + "[諸請]求書" + "大阪府" * 9),
        ("invoice", "in voice"),
        ("acme", "A C M E"),
        ("international", "inter-\nnational"),
        ("invoice", "inv[ao]ice"),
        ("10043", "1004[23]"),
        ('"total amount due"', "total am[ao]unt due"),
        ("a", "plan A"),
        ("42", "No. 42"),
        ("京", "東京都"),
        ("東京", "[束東]京都"),
        ("請求書", "御請求書類"),
        ("𠮷田", "𠮷田商事"),
        ("2024年", "令和2024年4月"),
    ],
)
def test_what_is_found(query, text):
    assert matching_queries((query,), [PackedPage(pack_page(written(text)))])


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("giraffe", "the invoice is due"),
        ("10043", "10042"),
        ("4111111111111112", "4111111111111111"),
        ("INV-2024/0043", "INV-2024/0042"),
        ("INV-2024/0042", "INV-2023/0042"),
        ("INV-2024/0042", "CRN-2024/0042"),
        ('"invoice number 10043"', "invoice number 10042"),
        ("12.50", "1,250"),
        ("12.50", "1250"),
        ("１２．５０", "1250"),
        ("1,250", "12.50"),
        ('"total $1.5"', "total $15"),
        ("180,564", "17,180 5,642"),
        ("contrast", "contract"),
        ("internationale", "international"),
        ("port", "report"),
        ("market", "marketing"),
        ("author", "authorization"),
        ("formation", "information"),
        ("voice*", "invoice"),
        ("total giraffe", "total due"),
        ('"due total"', "total due"),
        ('"total due"', "total is now due"),
        ("a", "an apple"),
        ("12", "1 2 3"),
        ("20001", "42,000 (13,000)"),
        ("東都", "東京都"),
        ("東北", "東京都"),
        ("東京都庁", "東京都立"),
        ("word", ""),
    ],
)
def test_what_is_not_found(query, text):
    assert not matching_queries((query,), [PackedPage(pack_page(written(text)))])


def spelled_runs(clause, texts):
    """{place: whether it has an untyped space}, by trying every token of every page."""
    runs = {}
    for row, text in enumerate(texts):
        tokens = [
            (token, index == 0)
            for word in text.split()
            for index, token in enumerate(word_tokens(word))
        ]
        for first in (at for at, (token, _) in enumerate(tokens) if token):
            rest = tokens[first:]
            ends = list(accumulate(len(token) for token, _ in rest))
            spelled = "".join(token for token, _ in rest).startswith(clause.text)
            if spelled and (clause.prefix or len(clause.text) in ends):
                spaces = {end for end, (_, spaced) in zip(ends, rest[1:], strict=False) if spaced}
                untyped = spaces & set(range(len(clause.text))) - set(clause.breaks)
                runs[row << POSITION_BITS | first] = bool(untyped)
    return runs


@settings(max_examples=300)
@given(
    st.lists(st.text("aaя -", max_size=25), min_size=1, max_size=6),
    st.from_regex("[aя]([aя -]{0,3}[aя])?", fullmatch=True),
    st.booleans(),
)
def test_literal_matches_agree_with_trying_every_token(texts, typed, prefix):
    clause = phrase_of(typed, prefix=prefix)
    selection = indexed(texts)
    keys = reading_matches(clause, selection).tolist()
    kinds = {key & PLACE: key >> ORDER_SHIFT >> DOUBT_BITS for key in keys}
    assert len(kinds) == len(keys)
    assert {place: kind == SPLIT for place, kind in kinds.items()} == spelled_runs(clause, texts)
    for enough in (1, 3):
        for after in (-1, *keys[:1]):
            found = reading_matches(clause, selection, Quota(enough, after))
            first, expected = (sorted(k for k in some if k > after) for some in (found, keys))
            assert first[:enough] == expected[:enough]


@settings(max_examples=200)
@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "[ab]", "a-b", "ba", "-"])), min_size=1, max_size=4
    ),
    st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=3),
    st.booleans(),
)
def test_lexicon_matches_agree_with_trying_every_word(pages, typed, prefix):
    texts, expected = [" ".join(page) for page in pages], set()
    for row, text in enumerate(texts):
        words = written(text).lines[0].words
        positions = accumulate((len(word_tokens(word.text)) for word in words), initial=0)
        listed = [(at, w.reduced_lexicon) for at, w in zip(positions, words, strict=False)]
        listed = [(at, terms) for at, terms in listed if terms]
        for first in range(len(listed) - len(typed) + 1):
            *earlier, last = (terms for _, terms in listed[first : first + len(typed)])
            ends = any(t.startswith(typed[-1]) for t in last) if prefix else typed[-1] in last
            if ends and all(word in terms for word, terms in zip(typed, earlier, strict=False)):
                expected.add(row << POSITION_BITS | listed[first][0])
    keys = lexicon_matches(phrase_of(" ".join(typed), prefix=prefix), indexed(texts))
    assert sorted(keys & PLACE) == sorted(expected)


@settings(max_examples=200)
@given(st.text("aя𐐨", min_size=3, max_size=9), st.text("aя𐐨", min_size=1, max_size=12))
def test_an_alignment_costs_what_the_best_substring_does(text, word):
    cheapest = min(
        EDIT * Levenshtein.distance(text, word[start:stop])
        + CUT * ((start > 0) + (stop < len(word)))
        for stop in range(1, len(word) + 1)
        for start in range(stop)
    )
    for found in near_candidates(phrase_of(text), indexed([word])):
        assert found["cost"] == cheapest
        stretch = word[found["skip"] :][: found["length"]]
        assert 0 <= found["cost"] - EDIT * Levenshtein.distance(text, stretch) <= 2 * CUT


def rescored(archive, query, limit):
    """The number of hits, and of pages that were fetched."""
    fetched = set()

    def counted(rows):
        fetched.update(rows)
        return {row: archive.pages[row] for row in rows}

    hits, _ = find(parse_query(query), archive.corpus, counted, allowed=EVERYTHING, limit=limit)
    return len(hits), len(fetched)


@pytest.mark.parametrize(("limit", "expected"), [(20, (20, 100)), (200, (200, 200))])
def test_the_number_of_candidates_that_is_rescored_is_bounded(limit, expected):
    assert rescored(Archive(*["inv[ao]ice"] * 300), "invoice", limit) == expected


def test_a_recurring_word_is_rescored_only_while_it_gives_hits():
    archive = Archive(*["marketing"] * 150, *["supermarket"] * 10)
    assert rescored(archive, "market", 20) == (10, 13)


def test_a_word_that_holds_two_clauses_in_its_lexicon_is_one_hit():
    hits = Archive("[hm]otel").hits("hotel motel", match="lexicon")
    assert len(hits) == 1


def test_a_prefix_is_boxed_with_the_rest_of_its_token():
    [hit] = Archive("re-invoice").hits("inv*")
    assert hit.box == (30, 0, 100, 20)
    [key] = reading_matches(phrase_of("inv", prefix=True), indexed(["re-invoice"]))
    assert key >> ORDER_SHIFT >> DOUBT_BITS == PART


awkward = st.text(st.sampled_from('aab1 1-ß½ﬁ東𠮷é\u0301\n"*™ǆ한') | st.characters(), max_size=20)


@settings(max_examples=250)
@given(st.lists(awkward, max_size=3), awkward, st.sampled_from(["auto", "exact", "lexicon"]))
def test_any_query_on_any_page_gives_sound_hits(texts, typed, match):
    texts = [text.replace("[", "") for text in [*texts, typed]]
    try:
        query = parse_query(typed)
    except BadQuery:
        return
    hits, _ = Archive(*texts).search(query, match=match, limit=999, min_score=0)
    for hit in hits:
        assert 0 <= hit.score <= 1
        assert hit.box[0] < hit.box[2]
        assert set(hit.text) <= {" ", *hit.line}
    if match != "lexicon" and '"' not in typed and "[" not in typed:
        assert len(texts) - 1 in {hit.row for hit in hits}
