import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagehound.words.lattice import Lattice
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.page_text import Line, PageText, Word
from pagehound.words.reduction.iterative import reduce_page
from tests.words.written import written

symbols = st.sampled_from([0, 0, 32, 97, 98, 0xD800]) | st.integers(0, 0x10FFFF)
numbers = st.integers(0, 200_000)


@st.composite
def lattices(draw):
    frames = draw(st.lists(st.lists(symbols, min_size=1, max_size=5, unique=True), max_size=12))
    sharpness = draw(st.sampled_from([0.05, 1, 20]))
    random = np.random.default_rng(len(frames))
    chances = [np.sort(random.dirichlet([sharpness] * len(frame)))[::-1] for frame in frames]
    return Lattice(
        np.cumsum([0, *map(len, frames)], dtype=np.int32),
        np.array([symbol for frame in frames for symbol in frame], np.uint32),
        np.concatenate([[], *chances]).astype(np.float32),
    )


words = st.builds(
    Word,
    st.text(st.characters(exclude_categories=(), exclude_characters="\x1e"), max_size=6),
    st.tuples(numbers, numbers, numbers, numbers),
    st.tuples(numbers, numbers),
    st.floats(0, 1),
    st.lists(st.text("ab1東", min_size=1, max_size=3), max_size=4).map(tuple),
)
lines = st.builds(Line, st.lists(words, max_size=3).map(tuple), lattices())
pages = st.builds(
    PageText, st.lists(lines, max_size=4).map(tuple), st.sampled_from([0, 270]), st.floats(0, 1)
)


def entries(lattice):
    frames = np.repeat(np.arange(len(lattice)), np.diff(lattice.starts))
    return dict(zip(zip(frames, lattice.symbols, strict=True), lattice.probabilities, strict=True))


@given(pages)
def test_any_page_comes_back_but_for_rounding(page):
    packed = PackedPage(pack_page(page))
    back = packed.unpack()
    assert packed.plain_text() == back.text == page.text
    assert (back.rotation, back.confidence) == (page.rotation, page.confidence)
    for old, new in zip(page.lines, back.lines, strict=True):
        for a, b in zip(old.words, new.words, strict=True):
            assert (a.box, a.frames, a.reduced_lexicon) == (b.box, b.frames, b.reduced_lexicon)
            assert b.confidence == pytest.approx(a.confidence, abs=0.03)
        assert new.lattice.reading() == old.lattice.reading()
        kept, original = entries(new.lattice), entries(old.lattice)
        assert kept.keys() <= original.keys()
        for entry, probability in original.items():
            assert kept.get(entry, 0) == pytest.approx(probability, rel=0.25, abs=0.004)


def test_a_stored_page_reduces_as_the_original_does_and_packs_the_same_again():
    page = written("The inv[ao]ice of Müller [Ss]traße 5\n" + "a long line " * 40 + "t[oa]tal")
    data = pack_page(page)
    back = PackedPage(data).unpack()
    assert pack_page(back) == data
    for old, new in zip(reduce_page(page, None).lines, reduce_page(back, None).lines, strict=True):
        assert [w.reduced_lexicon for w in new.words] == [w.reduced_lexicon for w in old.words]


@given(st.data())
def test_a_damaged_record_is_refused(data):
    record = pack_page(written("The inv[ao]ice"))
    at = data.draw(st.integers(0, len(record) - 1))
    damaged = (
        record[:at]
        + data.draw(st.binary(max_size=3))
        + record[at + data.draw(st.integers(1, 300)) :]
    )
    if damaged != record:
        with pytest.raises(ValueError, match="damaged"):
            PackedPage(damaged)
