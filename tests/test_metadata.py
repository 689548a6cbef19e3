import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagehound.errors import BadInput, TooLarge
from pagehound.metadata import meets, merge

numbers = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
texts = st.text("\0\1\2aé\U0010ffff", max_size=3)


@given(st.tuples(numbers, numbers, numbers) | st.tuples(texts, texts, texts))
def test_conditions_agree_with_python_comparisons(values):
    value, low, high = values
    assert meets({"a": value}, "a", low) == (value == low)
    assert meets({"a": value}, "a", {"gte": low}) == (value >= low)
    assert meets({"a": value}, "a", {"lte": high}) == (value <= high)
    assert meets({"a": value}, "a", {"gte": low, "lte": high}) == (low <= value <= high)


def test_values_of_other_types_and_keys_do_not_match():
    assert not meets({"a": 2**53 + 1}, "a", 2**53)
    assert not meets({"a": True}, "a", 1)
    assert not meets({"a": "5"}, "a", {"gte": 0})
    assert not meets({"ab": "c"}, "a", {"gte": ""})
    assert meets({"a": -0.0}, "a", 0)
    with pytest.raises(BadInput, match="both"):
        meets({}, "a", {"gte": 1, "lte": "z"})


def test_merging_removes_by_null_and_stays_within_the_limit():
    assert merge({"a": 1, "b": None, "c": 3}, {"a": None, "c": 0}) == {"b": None, "c": 0}
    with pytest.raises(TooLarge):
        merge({"a": "x" * 40_000}, {"b": "x" * 40_000})
