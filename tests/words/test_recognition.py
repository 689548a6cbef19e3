from dataclasses import replace

import numpy as np
import pytest

from pagehound.words.page_text import PageText
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.reduction.recognition import recognize
from tests.words.sketched_lattices import page_of, spelt
from tests.words.test_candidate_graph import three_blobs

LONG = "Donaudampfschifffahrts" * 4
WORDS = ["McDonald's", "Müller-Straße", "INV-2024/0042", "東京都", "京都", "horse", LONG]


@pytest.fixture(scope="module", params=[0, 3_000], ids=["small", "large"])
def lexicon(request):
    return Lexicon.from_words([*WORDS, *(f"part{number}" for number in range(request.param))])


@pytest.mark.parametrize(
    ("frames", "reading", "text"),
    [
        (spelt("MCD", {"0": 0.7, "O": 0.3}, "NALDS"), "MCD0NALDS", "McDonald's"),
        (spelt("MULLER STRASSE"), "MULLER STRASSE", "Müller-Straße"),
        (spelt("müllerstra", {"B": 0.6, "ß": 0.4}, "e"), "müllerstraBe", "Müller-Straße"),
        (spelt("inv 2024 0042"), "inv 2024 0042", "INV-2024/0042"),
        (spelt({"束": 0.6, "東": 0.4}, "京都"), "束京都", "東京都"),
        (spelt(LONG[:-1], {"5": 0.6, "s": 0.4}), LONG[:-1] + "5", LONG),
    ],
)
def test_the_word_comes_back_as_the_user_spelt_it(lexicon, frames, reading, text):
    found = recognize(page_of(frames), lexicon)
    assert (found.text, found.reading, found.reduced_lexicon[0]) == (text, reading, text)
    assert len(found.reduced_lexicon) == min(10, len(lexicon))
    assert found.confidence > 0.9


@pytest.mark.parametrize(
    ("shown", "most"),
    [("zebra", 0.01), ("Привет", 0.01), ("house", 0.2), ("x" * 900, 0.01), ("", 0.1)],
)
def test_confidence_is_low_when_no_word_fits(lexicon, shown, most):
    assert 0 <= recognize(page_of(spelt(shown)), lexicon).confidence < most


def test_two_words_that_fit_alike_share_the_confidence():
    text = page_of(spelt("ho", {"r": 0.5, "u": 0.5}, "se"))
    found = recognize(text, Lexicon.from_words(["horse", "house"]))
    assert found.confidence == pytest.approx(0.5, abs=0.01)


def test_without_a_lexicon_the_solutions_are_the_candidates():
    found = recognize(page_of(spelt("Caf", {"é": 0.6, "o": 0.4})), None)
    assert found.text == found.reading == "Café"
    assert found.reduced_lexicon == found.diverse_solutions == ("cafe", "cafo")
    assert 0.3 < found.confidence < 0.7 < 0.99 < recognize(page_of(spelt("Café")), None).confidence


def test_nothing_read_is_nothing_recognised():
    for text in (PageText((), 0, 0.0), page_of(spelt(""))):
        found = recognize(text, None)
        assert (found.text, found.confidence, found.diverse_solutions) == ("", 0, ())


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_picture_adds_solutions_whichever_way_it_lies(rotation):
    text = replace(page_of(spelt("c", {"a": 0.0002}, "t")), rotation=rotation)
    picture = np.rot90(three_blobs(), -rotation // 90)
    assert recognize(text, None).diverse_solutions == ("ct",)
    assert recognize(text, None, picture).diverse_solutions == ("ct", "cat")
