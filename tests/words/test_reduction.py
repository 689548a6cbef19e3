from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from pagehound.words.reduction.edit_distance import average_edit_distance, group_edit_distances
from pagehound.words.reduction.iterative import (
    partial_reduction,
    reduce_lexicon,
    reduce_page,
    rerank,
)
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.reduction.recognition import RECOGNITION
from pagehound.words.reduction.retrieval import retrieval_rank
from pagehound.words.reduction.word_model import WordModel
from tests.words.sketched_lattices import lattice_of, page_of, spelt

HOTEL = spelt("Hote", {"i": 0.6, "l": 0.35, "t": 0.0498, "f": 0.0002})


def terms(frames, words=None):
    lexicon = words and Lexicon.from_words(words)
    return reduce_page(page_of(frames), lexicon).lines[0].words[0].reduced_lexicon


@pytest.mark.parametrize("tie", [0, 1])
def test_the_posters_table(tie):
    words, solutions = ["STARS", "THIS", "TAP"], ["TARS", "TOLS", "THIS"]
    rows = [group_edit_distances(words, [solution]).tolist() for solution in solutions]
    assert rows == [[1, 2, 2], [3, 2, 3], [3, 0, 3]]
    assert group_edit_distances(words, solutions).tolist() == [1, 0, 2]
    assert rerank(words, solutions, np.zeros(3), tie) == ["THIS", "STARS", "TAP"]


def test_likelihood_decides_among_ties_and_only_there():
    words, fits = ["cat", "cot", "cut", "dog"], np.array([-3.0, -2.0, -1.0, 0.0])
    assert rerank(words, ["cat"], fits, 0) == ["cat", "cut", "cot", "dog"]
    assert rerank(words, ["cat"], fits, 1) == ["cut", "cot", "cat", "dog"]


@pytest.mark.parametrize("sizes", [(30, 10), (30, 10, 4)])
def test_a_large_lexicon_is_reduced_to_the_likeliest_few(sizes):
    lexicon = Lexicon.from_words(map("".join, product("hotel", repeat=5)))
    model = WordModel(lattice_of(HOTEL), replace(RECOGNITION, sizes=sizes))
    reduced = reduce_lexicon(model, lexicon)
    assert len(set(reduced)) == sizes[-1]
    assert reduced[:2] == ["hotel", "hotet"]


def test_partial_reduction_keeps_only_words_that_are_alike():
    assert average_edit_distance(["stars", "this", "tap"]) == 3
    assert partial_reduction(["stars", "this", "tap"], theta=3) == ("stars",)
    assert partial_reduction(["stars", "this", "tap"], theta=3.1) == ("stars", "this", "tap")
    assert partial_reduction([]) == ()


def test_retrieval_ranks_by_size_and_then_position():
    lexicons = [("time", "times", "tile"), ("time", "times"), ("times", "time"), ("times",)]
    assert sorted(lexicons, key=lambda words: retrieval_rank("times", words)) == lexicons[::-1]
    assert retrieval_rank("tim", lexicons[0]) is None


def test_a_page_keeps_all_but_its_reduced_lexicons():
    page = page_of(spelt("Café,"), spelt("—"), HOTEL, spelt("請求書"), spelt("10042"))
    (line,) = reduce_page(page, None).lines
    assert [word.reduced_lexicon for word in line.words] == [
        ("cafe",),
        (),
        ("hotei", "hotel", "hotet"),
        ("請求書",),
        ("10042",),
    ]
    assert tuple(replace(word, reduced_lexicon=()) for word in line.words) == page.lines[0].words


def test_doubt_about_case_or_punctuation_adds_no_terms():
    assert terms(spelt({"C": 0.5, "c": 0.5}, "at", {".": 0.4, ",": 0.4})) == ("cat",)


def test_a_lexicon_corrects_a_doubtful_reading_and_adds_nothing_hopeless():
    assert terms(HOTEL, ["Hotel", "motel", "hostel", "zebra"]) == ("hotel", "hotei")


def test_a_reading_outside_the_lexicon_is_still_indexed():
    assert terms(spelt("10042"), ["10043", "hotel"]) == ("10042",)
    assert terms(HOTEL, ["zebra"]) == terms(HOTEL)


def test_reducing_again_forgets_the_earlier_lexicon():
    page = page_of(HOTEL)
    again = reduce_page(reduce_page(page, Lexicon.from_words(["hotel"])), None)
    assert again.lines[0].words == reduce_page(page, None).lines[0].words


def test_a_very_long_word_is_indexed_as_read():
    assert terms(spelt("ab" * 200, {"c": 0.6, "e": 0.4}), ["abc"]) == ("ab" * 200 + "c",)
