import random
from dataclasses import replace

import pytest

from pagehound.errors import BadQuery
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.search import standing_queries
from pagehound.words.search.calibration import DEFAULT_MIN_SCORE
from pagehound.words.search.inexact import shortlist
from pagehound.words.search.literal import Matches, Standard
from pagehound.words.search.prefilter import Prefilter
from pagehound.words.search.query import parse_query
from pagehound.words.search.standing_queries import matching_queries, warm_standing_queries
from tests.words.archive import Archive
from tests.words.written import written

TEXT = (
    "invoice total amount due a of to AG Müller Straße international purchaseorder InvoiceDate "
    "INV-2024/0042 1,234.50 12.50 1250 10043 DE4400001111 U.S.A. - & 東京都 御請求書類 2024年 "
    "telecommunications acknowledgement report marketing"
)
WORDS = TEXT.split()
LETTERS = "aeinorst0124京書"


def packed(text):
    return PackedPage(pack_page(written(text)))


def plainly_matching(queries, pages):
    """By a whole search for every query on every page."""
    found = set()
    for page in pages:
        archive = Archive(page.unpack())
        for query in queries:
            if archive.hits(query, limit=1):
                found.add(query)
    return found


def misread(rng, word):
    def character(c):
        other = rng.choice(LETTERS)
        ways = [c, f"[{other}{c}]", f"[{c}{other}]", other, "", c + other, c + " ", c + "-\n"]
        return rng.choices(ways, [60, 5, 2, 1, 1, 1, 2, 0.5])[0]

    return "".join(map(character, word))


def noisy_page(rng, words):
    """With words of every certainty, since that decides how many edits a search allows."""
    text = written("".join(misread(rng, word) + rng.choice([*"    \n", ""]) for word in words))
    lines = (
        replace(
            line,
            words=tuple(replace(w, confidence=1 - 0.7 ** rng.randrange(24)) for w in line.words),
        )
        for line in text.lines
        if line.words
    )
    return PackedPage(pack_page(replace(text, lines=tuple(lines))))


def queries_like(rng, words, count):
    queries = []
    while len(queries) < count:
        start = rng.randrange(len(words))
        chosen = words[start : start + rng.choice([1, 1, 2, 3])]
        letters = list(rng.choice([" ", " ", ""]).join(chosen))
        for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
            at = rng.randrange(len(letters) + 1)
            letters[at : at + rng.randrange(2)] = rng.choice(["", *LETTERS])
        text = "".join(letters[rng.choice([0, 0, 0, 2]) : rng.choice([None, None, -2])])
        if any(map(str.isalnum, text)):
            queries.append(rng.choice(["{}", "{}", '"{}"', "{}*", '"{}*"']).format(text))
    return tuple(queries)


@pytest.mark.parametrize("seed", range(4))
def test_answers_are_those_of_a_search_on_each_page(seed):
    rng = random.Random(seed)
    words = rng.choices(WORDS, k=60)
    pages = [noisy_page(rng, words[:5]), packed(""), noisy_page(rng, words[5:])]
    queries = queries_like(rng, words, 200)
    expected = plainly_matching(queries, pages)
    assert 20 < len(expected) < 180
    assert matching_queries(queries, pages) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_prefilter_keeps_every_clause_that_a_search_would_weigh(seed):
    rng = random.Random(seed)
    words = rng.choices(WORDS, k=[3, 12, 30, 90][seed])
    text = noisy_page(rng, words).unpack()
    selection = Archive(text).selection
    clauses = [c for query in queries_like(rng, words, 400) for c in parse_query(query).clauses]
    possible = Prefilter(clauses).possible([word for line in text.lines for word in line.words])
    assert not possible.all()
    for clause, kept in zip(clauses, possible, strict=True):
        if not kept:
            matches = Matches(clause, selection, Standard(DEFAULT_MIN_SCORE), candidates=True)
            assert not len(matches.found), clause
            assert not len(shortlist(matches, selection, DEFAULT_MIN_SCORE)[0]), clause


def test_all_words_of_a_query_must_be_on_one_page():
    pages = [packed("total am[ao]unt"), packed("due today")]
    queries = ("amount total", "total due", "tod*", '"today due"', "tod*")
    assert matching_queries(queries, pages) == {"amount total", "tod*"}


def test_absent_queries_are_not_searched_for(monkeypatch):
    searched, has_hit = [], standing_queries.has_hit

    def counted(query, *page):
        searched.append(query)
        return has_hit(query, *page)

    monkeypatch.setattr(standing_queries, "has_hit", counted)
    queries = ("invoice", *(f"supplier{number}" for number in range(500)))
    assert matching_queries(queries, [packed(TEXT)] * 3) == {"invoice"}
    assert searched == [parse_query("invoice")]


def test_nothing_matches_without_queries_or_pages():
    warm_standing_queries()
    assert matching_queries((), [packed("invoice")]) == frozenset()
    assert matching_queries(("invoice",), []) == frozenset()


def test_a_query_without_letters_is_refused():
    with pytest.raises(BadQuery):
        matching_queries(("invoice", "?!"), [packed("invoice")])
