import random
import string

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from pagehound.words.search import near, near_terms
from pagehound.words.search.alignment import SPOT
from pagehound.words.search.keys import rows_of
from pagehound.words.search.likeness import Penalties, spelling_penalties
from pagehound.words.search.query import parse_query, phrase_of
from pagehound.words.search.term_table import look_up
from tests.words.archive import Archive


@pytest.fixture
def looked_up(monkeypatch):
    """As in a collection that is too large to scan."""
    monkeypatch.setattr(near, "_SCANNED", 0)
    monkeypatch.setattr(near, "_SCANNED_SHARE", 0)


def terms_of(archive, segment=0):
    return archive.corpus.scopes[segment].segment.arrays.letters.tobytes().decode().split("\n")[:-1]


def random_words(count, seed=0):
    draw = random.Random(seed)
    return ["".join(draw.choices(string.ascii_lowercase, k=8)) for _ in range(count)]


@settings(max_examples=200)
@given(
    st.lists(st.from_regex(r"([abя]|\[ab\]){1,4}", fullmatch=True), max_size=30),
    st.text("abяz", min_size=1, max_size=4),
    st.booleans(),
)
def test_looking_a_term_up_agrees_with_a_scan(words, text, prefix):
    archive = Archive(" ".join(words))
    terms, offsets = terms_of(archive), archive.scopes[0].segment.arrays.offsets
    numbers = [n for n, t in enumerate(terms) if t == text or (prefix and t.startswith(text))]
    [found] = look_up(archive.corpus.locations, text, prefix=prefix)
    assert found["postings"] == np.diff(offsets)[numbers].sum()
    assert not numbers or found["term"] == numbers[0]


@settings(max_examples=200)
@given(st.text("aя𐐨", min_size=3, max_size=7), st.text("aя𐐨", min_size=1, max_size=7))
def test_a_spelling_penalty_is_that_of_the_best_overlap(text, term):
    clause = phrase_of(text)
    edit, overhang, shortfall, unseen = Penalties.of(clause)

    def ends(own, other):
        """(characters of the text, of the term, penalty) for each way to leave one end out."""
        return [
            (0, 0, 0),
            *((n, 0, shortfall + n * unseen) for n in range(1, len(own) + 1)),
            *((0, n, overhang) for n in range(1, len(other) + 1)),
        ]

    cheapest = min(
        before
        + after
        + edit * Levenshtein.distance(text[a : len(text) - c], term[b : len(term) - d])
        for a, b, before in ends(text, term)
        for c, d, after in ends(text, term)
        if a + c <= len(text) and b + d <= len(term) and c < len(text) and d < len(term)
    )
    [found] = spelling_penalties(clause, Archive(term).corpus.locations, np.zeros(1, SPOT))
    assert found == min(cheapest, edit * len(text))


@pytest.mark.parametrize("block", [1, 3])
def test_every_term_within_one_edit_is_looked_up(block):
    """Terms are counted a block at a time, so some cases have more than a block of them."""
    words = [*random_words(1000), *(f"m{n}" for n in range((block - 1) * near_terms._BLOCK))]
    archive = Archive(" ".join(words))
    terms, draw = terms_of(archive), random.Random(1)
    for word in draw.sample(words[:1000], 60):
        at = draw.randrange(len(word))
        text = word[:at] + draw.choice(["", "é", "x" + word[at], "0"]) + word[at + 1 :]
        found = near_terms.near_terms(phrase_of(text), archive.selection, 5)
        assert word in {terms[term] for term in found["term"]}


@pytest.mark.usefixtures("looked_up")
@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("invoice", "inv[ao]ice"),
        ("invoice", "inv[ao]i[ec]e"),
        ("amount", "totalamount"),
        ("4004", "20240042"),
        ("international", "inter nat[li]onal"),
        ('"total amount due"', "tot[oa]l am[ao]unt due"),
        ('"of telecommunications"', "of telec[ao]mmunications"),
        ("請求書", "東京都[諸請]求書"),
    ],
)
def test_a_lookup_finds_misreadings_without_the_reduced_lexicons(query, text):
    archive = Archive(" ".join(random_words(50)))
    archive.add(text, first=1)
    [clause] = parse_query(query).clauses
    candidates = near.near_candidates(clause, archive.selection)
    assert rows_of(candidates["place"])[candidates["cost"].argmin()] == 1
    assert archive.rows(query, min_score=0.02) == [1]


@pytest.mark.usefixtures("looked_up")
def test_a_number_that_shares_no_trigram_with_its_tokens_is_found():
    assert Archive("at 05:27PM", "05 27PM").rows("0527") == [0]


@pytest.mark.usefixtures("looked_up")
def test_a_doubtful_reading_in_the_last_segment_is_not_crowded_out(monkeypatch):
    monkeypatch.setattr(near, "_CELLS", 0)
    archive = Archive()
    for row in range(12):
        archive.add(" ".join(f"{letter}nvoice" for letter in "abcdefghjkmnopq"), first=row)
    archive.add("[li]nvoice", first=12)
    candidates = near.near_candidates(phrase_of("invoice"), archive.selection)
    assert len(candidates) < 12 * 15
    assert 12 in rows_of(candidates["place"])


@pytest.mark.usefixtures("looked_up")
def test_a_filter_is_applied_before_terms_are_chosen(monkeypatch):
    monkeypatch.setattr(near, "_CELLS", 0)
    archive = Archive(*(f"x{n}x77120 y{n}y77120" for n in range(200)), "reference00000000771209")
    assert archive.rows("77120", allowed=np.arange(201) == 200) == [200]


@pytest.mark.parametrize("text", ["-", "- & -", "a -"])
def test_punctuation_alone_is_no_candidate(text):
    assert not len(near.near_candidates(phrase_of("invoice"), Archive(text).selection))
