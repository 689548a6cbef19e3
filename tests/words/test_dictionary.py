import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pagehound.words.dictionary import as_bytes, number_terms
from pagehound.words.search.bigram_index import BigramIndex


def indexed(listed):
    dictionary, numbers = number_terms("".join(f"{t}\n" for t in listed).encode(), len(listed))
    distinct = sorted(set(listed))
    assert [distinct[number] for number in numbers] == listed
    bigrams = BigramIndex(dictionary, np.arange(len(distinct)))

    def near(text, limit):
        return [[distinct[term] for term in terms] for terms in bigrams.near(text, limit, None)]

    return distinct, dictionary, near


def bigrams(term):
    return set(zip(f"^{term}", f"{term}$", strict=True))


@settings(max_examples=200)
@given(
    st.lists(st.text("ab1é𠮷", max_size=6), max_size=40), st.text("ab1éz", min_size=2, max_size=5)
)
def test_lookups_agree_with_a_scan(listed, text):
    distinct, dictionary, near = indexed(listed)
    assert dictionary.alphabet - {"\n"} == set("".join(listed))
    assert [distinct[t] for t in dictionary.matching(text)] == [t for t in distinct if t == text]
    for prefix in (text[0], text):
        found = [distinct[t] for t in dictionary.matching(prefix, prefix=True)]
        assert found == [t for t in distinct if t.startswith(prefix)]
    spelled, encoded = text.encode(), [term.encode() for term in distinct]
    stretches = dictionary.stretches(as_bytes(text), len(spelled))
    assert {(start, stop, term) for start, stop, term, _, whole in stretches if whole} == {
        (start, stop, encoded.index(spelled[start:stop]))
        for stop in range(len(spelled) + 1)
        for start in range(stop)
        if spelled[start:stop] in encoded
    }
    inside, alike = near(text, 100)
    holding = (t for t in distinct if text in t and t != text)
    assert inside == sorted(holding, key=lambda t: len(t.encode()))
    assert set(alike) == {t for t in distinct if bigrams(t) & bigrams(text) and text not in t}


def test_terms_that_start_alike_are_sorted_by_all_their_letters():
    listed = [start * n + end for start in "ba" for n in range(30, 0, -1) for end in ("c", "", "1")]
    distinct, dictionary, _ = indexed(listed)
    assert dictionary.letters.tobytes().decode().split() == distinct


def test_the_nearest_terms_come_first():
    _, _, near = indexed(["inventory", "voice", "lnvoice", "total", "invoices"])
    assert near("invoice", 9) == [["invoices"], ["lnvoice", "voice", "inventory"]]


def test_terms_beyond_the_first_block_are_found():
    distinct, _, near = indexed([str(number) for number in range(150_000)])
    holding = (t for t in distinct if "9499" in t and t != "9499")
    assert near("9499", 9)[0] == sorted(holding, key=len)
