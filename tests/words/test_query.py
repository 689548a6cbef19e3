import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagehound.errors import BadQuery
from pagehound.words.folding import fold
from pagehound.words.search.query import MAX_QUERY_CHARACTERS, parse_query
from pagehound.words.tokens import tokens_of


def clauses(query):
    return [
        " ".join(map("-".join, clause.words)) + "*" * clause.prefix
        for clause in parse_query(query).clauses
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("  Total\tDUE\n", ["total", "due"]),
        ("total\u00a0due total", ["total", "due"]),
        ('acme "total due" inv*', ["acme", "total due", "inv*"]),
        ("“total due”", ["total due"]),
        ("„fällig am“", ["fallig am"]),
        ("« à payer »", ["a payer"]),
        ("'total due' now", ["total due", "now"]),
        ("('total due'), now", ["total due", "now"]),
        ("``total due'' ″net 30″", ["total due", "net 30"]),
        ("東京、大阪 １，２５０", ["東-京", "大-阪", "1-250"]),
        ("ﬁnal INV\u20112024?", ["final", "inv-2024"]),
        ("‘it’s due’", ["it-s due"]),
        ("o'neil's kids' toys", ["o-neil-s", "kids", "toys"]),
        ('acme "total due', ["acme", "total due"]),
        ('12" copper pipe', ["12", "copper", "pipe"]),
        ('"order 12" pipe', ["order 12", "pipe"]),
        ('"total am*" "net du"*', ["total am*", "net du*"]),
        ("INV-2024/*", ["inv-2024*"]),
        ("INV-2024/0042.", ["inv-2024-0042"]),
        ("R & D", ["r", "d"]),
        ("Mu\u0308ller-Straße", ["muller-strasse"]),
        ("ＩＮＶ２０２４＊", ["inv2024*"]),
        ("in\u00advoice", ["invoice"]),
        ("「請求書」No1", ["請-求-書", "no1"]),
    ],
)
def test_queries_as_people_type_them(query, expected):
    assert clauses(query) == expected


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "no letters"),
        ('"" * --', "no letters"),
        ("a" * 501, "501 characters"),
        ("ﷺ" * 100, "characters"),
        (" ".join(map(str, range(33))), "33 separate words"),
    ],
)
def test_a_refusal_names_its_cause(query, cause):
    with pytest.raises(BadQuery, match=cause):
        parse_query(query)


@settings(max_examples=400)
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("\"“”'‘’* -a1東")))
def test_any_text_is_parsed_or_refused(query):
    try:
        parsed = parse_query(query)
    except BadQuery:
        return
    for clause in parsed.clauses:
        assert clause.text.isalnum()
        assert len(clause.text) <= MAX_QUERY_CHARACTERS
        assert all(0 < offset < len(clause.text) for offset in clause.breaks)


@settings(max_examples=300)
@given(st.text(st.characters(max_codepoint=0x24FF) | st.sampled_from("東がｶ한-")))
def test_tokens_are_the_folded_text_in_pieces(text):
    assert "".join(tokens_of(text)) == "".join(map(fold, text)) or not text.isprintable()
    assert all(tokens_of(text))
