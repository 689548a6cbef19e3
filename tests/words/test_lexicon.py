import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagehound.errors import BadLexicon, TooLarge
from pagehound.words.folding import fold
from pagehound.words.reduction.edit_distance import group_edit_distances
from pagehound.words.reduction.lexicon import Lexicon
from pagehound.words.reduction.lexicon_file import (
    MAX_LEXICON_BYTES,
    MAX_LEXICON_WORDS,
    words_and_spellings,
)

CLEAN = "Zürich\nNew York\nINV-42\n東京\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        ("\ufeff" + CLEAN).encode("utf-16-le"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \t\n\n\u00a0 ").encode(),
        CLEAN.replace("ü", "u\u0308").encode(),
        CLEAN.strip().encode(),
        CLEAN.encode("utf-8-sig") * 2,
        (CLEAN + "---\n\x1a").encode(),
    ],
)
def test_files_as_people_save_them_give_the_same_lexicon(data):
    assert Lexicon.parse(data).to_bytes() == Lexicon.parse(CLEAN.encode()).to_bytes()


def test_a_stored_lexicon_keeps_words_and_spellings():
    lexicon = Lexicon.from_bytes(Lexicon.parse(CLEAN.encode()).to_bytes())
    words = ["zurich", "newyork", "inv42", "東京"]
    assert len(lexicon) == 4
    assert [lexicon.spelling(word) for word in words] == CLEAN.splitlines()
    assert all(word in lexicon for word in words)
    assert not any(word in lexicon for word in ["", "york", "zuricg", "newyorker"])


@given(st.lists(st.text("aAbß-é東\u0301 ", max_size=4)))
def test_words_and_spellings_agree_with_a_dict(lines):
    spelt = {}
    for line in (lines := [*lines, "word"]):
        spelt.setdefault(fold(line), {})[line.strip()] = None
    words = sorted(filter(None, spelt), key=lambda word: (len(word), word))
    found = [text.split("\n")[1:-1] for text in words_and_spellings(lines)]
    assert found == [words, ["\t".join(spelt[word]) for word in words]]


def test_spellings_that_fold_alike_are_one_word():
    lexicon = Lexicon.parse("resume\nrésumé\nRESUME\nresume".encode())
    assert len(lexicon) == 1
    spellings = [lexicon.spelling("resume", reading) for reading in ("RESUNE", "resume", "RÉSUMÉ")]
    assert spellings == ["RESUME", "resume", "résumé"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("one\r\ntwo\r\nZürich".encode("cp1252"), "Line 3 .* UTF-8"),
        (CLEAN.encode("utf-16")[:-1], "Line 4 .* UTF-16.* UTF-8"),
        ("one\ntwo".encode("utf-16-le"), "Line 1 .* UTF-8"),
        (b"one\ntwo\t17\n", "Line 2 .* columns"),
        (b"one\n" + b"word, " * 100, "Line 2 .* line of its own"),
        (b"", "no words"),
        (b" \n--\n", "no words"),
    ],
)
def test_a_bad_lexicon_names_the_line_and_the_fix(data, message):
    with pytest.raises(BadLexicon, match=message):
        Lexicon.parse(data)


def test_limits():
    with pytest.raises(TooLarge, match="lines"):
        Lexicon.parse(b"a\n" * (MAX_LEXICON_WORDS + 1))
    with pytest.raises(TooLarge, match="MiB"):
        Lexicon.parse(bytes(MAX_LEXICON_BYTES + 1))


@pytest.mark.parametrize(
    ("alphabet", "lengths", "size"),
    [
        ("abcde", range(1, 12), 200),
        ("abcde", range(1, 12), 6_000),
        ("abcdefg0я", [7], 20_000),
        ("ab", range(60, 140), 1_200),
        ([chr(0x4E00 + i) for i in range(700)] + ["\U00020000"], range(1, 5), 1_100),
    ],
)
def test_nearest_words_equal_those_of_rapidfuzz(alphabet, lengths, size):
    draw = random.Random(0)

    def word(letters):
        return "".join(draw.choices(letters, k=draw.choice(lengths)))

    words = sorted({word(alphabet) for _ in range(size)})
    lexicon = Lexicon.from_words(words)
    for _ in range(25):
        solutions = [word([*alphabet, "z", "語"]) for _ in range(draw.randint(1, 4))]
        solutions.append(draw.choice(words)[draw.randint(0, 2) :])
        count, radius = draw.choice([1, 10, 30]), draw.choice([None, None, 0, 1, 3])
        distances = group_edit_distances(words, solutions)
        cut = min(np.sort(distances)[count - 1], np.inf if radius is None else radius)
        expected = [
            word for word, distance in zip(words, distances, strict=True) if distance <= cut
        ]
        assert sorted(lexicon.nearest(solutions, count, radius)) == expected


def test_endless_ties_are_cut_but_nearer_words_never():
    lexicon = Lexicon.from_words([*map(str, range(20_000)), "x京abc"])
    nearest = lexicon.nearest(["東京都港区"], 10)
    assert "x京abc" in nearest
    assert 10 <= len(nearest) == len(set(nearest)) < 1_100
