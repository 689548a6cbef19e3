from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pagehound.words.search.term_index import index_terms

terms = st.text("ab1é𠮷", max_size=6)


def bigrams(term):
    return set(zip(f"^{term}", f"{term}$", strict=True))


@settings(max_examples=200)
@given(st.lists(terms, max_size=40), st.text("ab1éz", min_size=2, max_size=5))
def test_lookups_agree_with_a_scan(listed, text):
    index, numbers = index_terms("".join(f"{t}\n" for t in listed), np.ones(len(listed), bool))
    distinct = list(dict.fromkeys(listed))
    assert [distinct[number] for number in numbers] == listed

    def named(found):
        return [distinct[number] for number in found]

    assert named(index.equal(text)) == [t for t in distinct if t == text]
    for prefix, alternatives in product([text[0], text], [False, True]):
        found = index.starting(prefix, alternatives=alternatives)
        assert named(found) == [t for t in distinct if t.startswith(prefix)]
    assert {(start, stop, distinct[term]) for start, stop, term in index.pieces(text)} == {
        (start, stop, text[start:stop])
        for stop in range(len(text) + 1)
        for start in range(stop)
        if text[start:stop] in distinct
    }
    inside, alike = map(named, index.near(text, 100, None))
    assert inside == sorted((t for t in distinct if text in t and t != text), key=len)
    assert set(alike) == {t for t in distinct if bigrams(t) & bigrams(text) and text not in t}


def test_the_nearest_terms_come_first():
    listed = ["inventory", "voice", "lnvoice", "total", "invoices"]
    index, _ = index_terms("".join(f"{t}\n" for t in listed), np.ones(5, bool))
    inside, alike = index.near("invoice", 9, None)
    assert [listed[t] for t in inside] == ["invoices"]
    assert [listed[t] for t in alike] == ["lnvoice", "voice", "inventory"]


def test_terms_beyond_the_first_block_are_found():
    listed = [str(number) for number in range(150_000)]
    index, _ = index_terms("".join(f"{t}\n" for t in listed), np.ones(len(listed), bool))
    starting = index.starting("1412", alternatives=False)
    assert starting.tolist() == [int(t) for t in listed if t.startswith("1412")]
    inside, _ = index.near("4999", 9, None)
    assert inside.tolist() == [int(t) for t in listed if "4999" in t and t != "4999"]
