from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagehound.layout import clusters
from pagehound.layout import index as index_module
from pagehound.layout.code_table import CodeTable
from pagehound.layout.descriptor import turns
from pagehound.layout.distances import hamming_distances, lower_bound_distances
from pagehound.layout.embedding import Embedding, binarise
from pagehound.layout.exact import FloatIndex
from pagehound.layout.index import CodeIndex
from pagehound.layout.scan import scan_stretches
from tests.layout.drawing import descriptors

PAGES = descriptors(300, families=60)
ROWS = 60_000
EVERY_ROW = np.ones(ROWS, bool)


@cache
def embedding(bits=256):
    return Embedding.fit(PAGES, bits)


@cache
def many_codes():
    """Row r lies around page r % 300."""
    centres = embedding().project(PAGES)
    noise = np.random.default_rng(0).standard_normal((ROWS, 256), np.float32)
    return binarise(centres[np.arange(ROWS) % 300] + 0.5 * centres.std() * noise)


def exhaustive(query, codes, allowed, measure=lower_bound_distances):
    projections = embedding().project_as_turned(turns(query))
    distances = np.min([measure(turn, codes) for turn in projections], axis=0)
    rows = np.flatnonzero(allowed[: len(codes)])
    rows = rows[np.argsort(distances[rows], kind="stable")[:10]]
    return rows, distances[rows]


@pytest.fixture(autouse=True)
def few_clusters(monkeypatch):
    """In step with the small blocks of these tests."""
    monkeypatch.setattr(clusters, "CLUSTERS", 128)
    monkeypatch.setattr(clusters, "_SAMPLE", 2048)


def sorted_index():
    index = CodeIndex(embedding(), sort_from=20_000, block_rows=2**14)
    index.put(0, many_codes())
    index.wait_until_sorted()
    return index


@pytest.fixture(params=["floats", 8, 72, 512])
def small(request):
    """An empty index, and what it stores for each page."""
    if request.param == "floats":
        return FloatIndex(), PAGES.astype(np.float16)
    return CodeIndex(embedding(request.param)), embedding(request.param).encode(PAGES)


def test_rows_come_in_any_order_and_can_be_overwritten(small):
    index, stored = small
    allowed = np.isin(np.arange(2000), [0, 1, 900, 901, 1999])
    assert len(index.search(PAGES[0], allowed=allowed, limit=3)[0]) == 0
    index.put(900, stored[:2])
    index.put(0, stored[2:4])
    index.put(1, stored[4:5])
    index.put(5, stored[:0])
    for page, row in {0: 900, 1: 901, 2: 0, 4: 1}.items():
        for query in turns(PAGES[page]):
            rows, distances = index.search(query, allowed=allowed, limit=10)
            assert sorted(rows) == [0, 1, 900, 901]
            assert distances[rows == row] == pytest.approx(0, abs=1e-5)
            assert (np.diff(distances) >= 0).all()
    assert sorted(index.search(PAGES[0], allowed=allowed[:900], limit=10)[0]) == [0, 1]
    assert len(index.search(PAGES[0], allowed=allowed[:0], limit=10)[0]) == 0


def test_floats_rank_by_squared_euclidean_distance():
    index = FloatIndex()
    index.put(0, PAGES[1:])
    expected = np.sum((PAGES[1:] - PAGES[0]) ** 2, axis=1)
    rows, distances = index.search(PAGES[0], allowed=EVERY_ROW, limit=4)
    np.testing.assert_array_equal(rows, np.argsort(expected)[:4])
    np.testing.assert_allclose(distances, expected[rows], atol=1e-5)


def test_reserving_room_keeps_the_codes_and_adds_no_rows():
    index, codes = CodeIndex(embedding()), embedding().encode(PAGES)
    index.reserve(5)
    index.put(0, codes[:3])
    index.reserve(ROWS)
    rows, _ = index.search(PAGES[2], allowed=EVERY_ROW, limit=10)
    assert (rows[0], len(rows)) == (2, 3)


def test_codes_of_another_length_are_refused():
    with pytest.raises(ValueError, match="embedding"):
        CodeIndex(embedding()).put(0, np.zeros((1, 8), np.uint8))


DRAWS = np.random.default_rng(1).random(ROWS)
MASKS = {
    "all": EVERY_ROW,
    "longer than the index": np.ones(2 * ROWS, bool),
    "shorter than the index": EVERY_ROW[:40_000],
    "a few deleted": DRAWS < 0.9,
    "a third": DRAWS < 0.3,
    "a handful": DRAWS < 0.0001,
    "none": DRAWS < 0,
    "only rows that the estimate samples": np.arange(ROWS) % 29 == 0,
    "only rows that it misses": np.arange(ROWS) % 29 != 0,
}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(
    ("distance", "measure"), [("asymmetric", lower_bound_distances), ("hamming", hamming_distances)]
)
def test_a_flat_search_equals_an_exhaustive_one(mask, distance, measure):
    index = CodeIndex(embedding())
    index.put(0, many_codes())
    for query in PAGES[:2]:
        found = index.search(query, allowed=MASKS[mask], limit=10, distance=distance)
        np.testing.assert_array_equal(found, exhaustive(query, many_codes(), MASKS[mask], measure))


@pytest.mark.parametrize("sort_from", [20_000, 10**9])
def test_a_filter_that_removes_everything_near_the_query_still_fills_the_limit(sort_from):
    index = CodeIndex(embedding(), sort_from=sort_from, block_rows=2**14)
    index.put(0, many_codes())
    index.wait_until_sorted()
    projections = embedding().project_as_turned(turns(PAGES[0]))
    distances = np.min([hamming_distances(turn, many_codes()) for turn in projections], axis=0)
    allowed = distances > np.quantile(distances, 0.3)
    rows, found = index.search(PAGES[0], allowed=allowed, limit=10, distance="hamming")
    assert allowed[rows].all()
    np.testing.assert_array_equal(found, np.sort(distances[allowed])[:10])


def test_sorted_blocks_keep_the_nearest_under_every_mask(monkeypatch):
    monkeypatch.setattr(index_module, "SHORTLIST", 300)
    monkeypatch.setattr(index_module, "_EVERY_TURN", 0)
    index = sorted_index()
    assert len(index._sorted) == 3
    for allowed in MASKS.values():
        kept = []
        for query in PAGES[:8]:
            rows, _ = index.search(turns(query)[1], allowed=allowed, limit=10)
            expected, _ = exhaustive(query, many_codes(), allowed)
            assert len(rows) == len(expected)
            assert allowed[rows].all()
            kept.extend(np.isin(expected, rows))
        assert sum(kept) >= 0.9 * len(kept)


def test_a_code_written_into_a_sorted_block_is_found_at_once_and_after_sorting_again():
    index, strangers = sorted_index(), descriptors(80, families=80)[60:]
    for row, query in enumerate(strangers, 100):
        index.put(row, embedding().encode(query[None]))
        assert index.search(query, allowed=EVERY_ROW, limit=1)[0] == [row]
    index.wait_until_sorted()
    assert len(index._sorted) == 3
    for row, query in enumerate(strangers, 100):
        assert index.search(query, allowed=EVERY_ROW, limit=1)[0] == [row]


def test_searches_stay_right_while_rows_are_added_and_sorted():
    index = CodeIndex(embedding(), sort_from=20_000, block_rows=2**13)
    index.put(0, embedding().encode(PAGES[:1]))

    def add():
        for first in range(1, ROWS, 200):
            index.put(first, many_codes()[first : first + 200])
        index.wait_until_sorted()

    def search():
        return [index.search(PAGES[0], allowed=EVERY_ROW, limit=1)[0][0] for _ in range(100)]

    with ThreadPoolExecutor() as pool:
        searches = [pool.submit(search) for _ in range(2)]
        pool.submit(add).result()
    assert [job.result() for job in searches] == [[0] * 100] * 2


@given(st.integers(1, 3000), st.integers(1, 50), st.floats(0, 1), st.booleans())
def test_the_masked_scan_equals_a_plain_sort(count, length, share, farthest_first):
    random = np.random.default_rng(count)
    codes = np.packbits(random.random((count, 256)) < random.random((count, 1)), axis=1)
    if farthest_first:  # every code then enters the shortlist, which must be pruned as it fills
        codes = codes[np.argsort(np.bitwise_count(codes).sum(axis=1))[::-1]]
    allowed = random.random(count - count // 10) < share
    table = CodeTable(256)
    table.put(0, codes)
    halves = np.array([[0, count // 2]]), np.array([[count // 2, count]])
    query = np.zeros(32, np.uint8)
    found = scan_stretches(table, allowed, query, *halves, enough=count, length=length)
    rows = np.flatnonzero(allowed)
    order = np.argsort(np.bitwise_count(codes[rows]).sum(axis=1), kind="stable")
    np.testing.assert_array_equal(found, rows[order[:length]])
