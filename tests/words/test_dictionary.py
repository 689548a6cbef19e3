from hypothesis import given, settings
from hypothesis import strategies as st

from pagehound.words.dictionary import number_terms


def numbered(listed):
    return number_terms("".join(f"{term}\n" for term in listed).encode(), len(listed))


@settings(max_examples=200)
@given(st.lists(st.text("ab1é𠮷", max_size=6), max_size=40))
def test_terms_are_numbered_in_order(listed):
    dictionary, numbers = numbered(listed)
    distinct = sorted(set(listed))
    assert [distinct[number] for number in numbers] == listed
    assert dictionary.alphabet - {"\n"} == set("".join(listed))


def test_terms_that_start_alike_are_sorted_by_all_their_letters():
    listed = [start * n + end for start in "ba" for n in range(30, 0, -1) for end in ("c", "", "1")]
    assert numbered(listed)[0].letters.tobytes().decode().split() == sorted(set(listed))
