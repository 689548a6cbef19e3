import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagehound.words.folding import fold


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("INV-2024/0042", "inv20240042"),
        ("Müller-Straße 5", "mullerstrasse5"),
        ("Mu\u0308ller", "muller"),
        ("ŁÓDŹ", "lodz"),
        ("İSTANBUL", "istanbul"),
        ("Œuvre ﬁne", "oeuvrefine"),
        ("ΟΔΌΣ", "οδοσ"),
        ("Ｎｏ．１２", "no12"),
        ("請求書、", "請求書"),
        ("ｶﾞｽ", "ガス"),
        ("한국", "한국"),
        ("Acme™", "acme"),
        ("— ! ", ""),
    ],
)
def test_fold(text, folded):
    assert fold(text) == folded


@given(st.text(st.characters(max_codepoint=0x24F)))
def test_latin_folds_alike_in_any_case(text):
    assert fold(text.upper()) == fold(text.lower()) == fold(fold(text))
