import numpy as np
import pytest

from pagehound.classification.grouping import group_pages
from pagehound.layout.descriptor import SIZE, turns

QUILLMERE = "Quillmere Paper, 4 Foolscap Row, Quillmere\nInvoice to Larkhollow Instruments"
MARLBECK = "Marlbeck Plumbing, Unit 8, Cistern Lane\nInvoice to Larkhollow Instruments"


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def template(seed):
    return unit(np.random.default_rng(seed).random(SIZE) ** 3)


def around(centre, count, apart, seed=0):
    """Pages that lie about `apart` from each other."""
    noise = unit(np.random.default_rng(seed).normal(size=(count, SIZE)))
    return unit(centre + apart / np.sqrt(2) * noise)


def groups_of(*families, texts=None):
    pages = np.concatenate(families)
    return [sorted(group) for group in group_pages(pages, texts or [None] * len(pages))]


def test_families_become_groups_and_strangers_and_pairs_do_not():
    families = [around(template(seed), count, 0.06) for seed, count in enumerate([3, 1, 5, 2])]
    assert groups_of(*families) == [[4, 5, 6, 7, 8], [0, 1, 2]]


def test_a_page_joins_its_group_whichever_way_it_is_turned():
    pages = around(template(0), 4, 0.06)
    assert groups_of(turns(pages)[range(4), range(4)]) == [[0, 1, 2, 3]]


def test_sibling_forms_stay_apart_although_a_looser_family_is_one():
    first, second = around(template(0), 2, 0.12)
    siblings = around(first, 4, 0.06, seed=1), around(second, 3, 0.06, seed=2)
    assert groups_of(*siblings) == [[0, 1, 2, 3], [4, 5, 6]]
    assert groups_of(around(template(0), 4, 0.16)) == [[0, 1, 2, 3]]


def test_headings_part_senders_who_share_a_template():
    pages = around(template(0), 7, 0.11)
    assert groups_of(pages) == [list(range(7))]
    assert groups_of(pages, texts=[QUILLMERE] * 4 + [MARLBECK] * 3) == [[0, 1, 2, 3], [4, 5, 6]]


def test_a_heading_joins_pages_whose_layout_varies_but_not_unlike_ones():
    pages, other = around(template(0), 3, 0.3), template(1)[None]
    assert groups_of(pages, texts=["Total 12.00"] * 3) == []
    assert groups_of(pages, other, texts=[QUILLMERE] * 4) == [[0, 1, 2]]


def test_the_odd_one_out_comes_last():
    pages = np.concatenate([around(template(0), 1, 0.1, seed=1), around(template(0), 4, 0.04)])
    (group,) = group_pages(pages, [None] * 5)
    assert group[-1] == 0


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_identical_pages_are_a_group_from_three_on(count):
    assert groups_of(np.tile(template(0), (count, 1))) == ([[0, 1, 2]] if count == 3 else [])
