import mmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagehound.words.packing.terms import PageTerms
from pagehound.words.search import segment
from pagehound.words.search.merging import merge_segments
from pagehound.words.search.segment import Scope, Segment
from tests.words.archive import Archive
from tests.words.written import written

WORDS = ["total", "t[ao]tal", "INV-2024/00[47]2", "-", "東京[都郡]", "due\n", "Straße", "a"]


def segment_of(texts):
    return Segment.of([(row, PageTerms.of(written(text))) for row, text in sorted(texts.items())])


def test_a_mapped_file_is_searched_where_it_lies(tmp_path):
    (path := tmp_path / "segment").write_bytes(segment_of({0: "the t[ao]tal", 1: ""}).to_bytes())
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    archive = Archive("the t[ao]tal", "")
    archive.scopes = [Scope(loaded := Segment.from_buffer(mapped), np.ones(2, bool))]
    assert np.shares_memory(loaded.rows, np.frombuffer(mapped, np.uint8))
    assert (archive.rows("the"), archive.rows("total")) == ([0], [0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[:20],
        lambda b: b[:-8],
        lambda b: b + b"\0",
        lambda b: b"x" + b[1:],
    ],
)
def test_an_unfit_file_is_refused(damage):
    with pytest.raises(ValueError, match="The file"):
        Segment.from_buffer(damage(segment_of({0: "total"}).to_bytes()))


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from(WORDS), max_size=8), st.integers(0, 2), st.booleans()),
        min_size=1,
        max_size=8,
    )
)
def test_a_merge_gives_the_file_of_the_pages_that_count_alone(pages):
    texts = [" ".join(words) for words, _, _ in pages]
    scopes = []
    for home in {home for _, home, _ in pages}:
        own = segment_of({row: texts[row] for row, page in enumerate(pages) if page[1] == home})
        counts = np.array([pages[row][2] for row in own.rows])
        scopes.append(Scope(Segment.from_buffer(own.to_bytes()), counts))
    kept = {row: text for row, text in enumerate(texts) if pages[row][2]}
    expected = [segment_of(kept).to_bytes()] if kept else []
    assert [merged.to_bytes() for merged in merge_segments(scopes)] == expected


def test_a_merge_that_does_not_fit_is_cut_into_ranges_of_rows(monkeypatch):
    halves = [segment_of(dict.fromkeys(range(first, 8, 2), "a b c")) for first in (0, 1)]
    monkeypatch.setattr(segment, "SEGMENT_ENTRIES", 10)
    merged = merge_segments([Scope(half, np.ones(4, bool)) for half in halves])
    assert [each.rows.tolist() for each in merged] == [[0, 1, 2], [3, 4, 5], [6, 7]]
