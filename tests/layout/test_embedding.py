import numpy as np
import pytest

from pagehound.errors import BadInput
from pagehound.layout.descriptor import turns
from pagehound.layout.distances import hamming_distances, lower_bound_distances
from pagehound.layout.embedding import Embedding
from tests.layout.drawing import descriptors

PAGES = descriptors(300)


@pytest.fixture(scope="module")
def embedding():
    return Embedding.fit(PAGES.astype(np.float16), 64)


def test_plain_pca_has_the_axes_of_an_svd_and_rotation_shares_out_their_variance():
    plain = Embedding.fit(PAGES, 32, rotate=False, whiten=False)
    rotated = Embedding.fit(PAGES, 32, whiten=False)
    aligned = plain.compass.align(PAGES)
    variances = np.linalg.svd(aligned - aligned.mean(axis=0), compute_uv=False)[:32] ** 2 / 300
    np.testing.assert_allclose(plain.project(PAGES).var(axis=0), variances, rtol=1e-3)
    shared = rotated.project(PAGES).var(axis=0)
    assert shared.sum() == pytest.approx(variances.sum(), rel=1e-3)
    assert shared.max() / shared.min() < 5 < variances.max() / variances.min()


def test_fitting_is_repeatable_and_survives_storage(embedding):
    again = Embedding.from_bytes(Embedding.fit(PAGES.astype(np.float16), 64).to_bytes())
    np.testing.assert_array_equal(again.project(PAGES), embedding.project(PAGES))
    assert again.compass.doubt == embedding.compass.doubt


def test_every_turn_of_a_page_has_the_same_code(embedding):
    codes = embedding.encode(turns(PAGES))
    assert codes.shape == (300, 4, 8)
    assert (codes == codes[:, :1]).all()
    assert len(np.unique(codes[:20, 0], axis=0)) == 20


def test_a_family_is_filed_one_way_up_however_its_pages_were_scanned():
    quarters = np.random.default_rng(0).integers(4, size=300)
    compass = Embedding.fit(turns(PAGES)[np.arange(300), quarters], 8).compass
    aligned = compass.align(descriptors(100, seed=1)).reshape(5, 20, -1)
    assert np.vecdot(aligned, aligned[0]).min() > 0.9


@pytest.mark.parametrize(("count", "bits"), [(1, 8), (50, 512)])
def test_identical_pages_can_be_embedded(count, bits):
    embedding = Embedding.fit(np.tile(PAGES[0], (count, 1)), bits)
    assert np.isfinite(embedding.project(PAGES)).all()
    codes = embedding.encode(PAGES[:2])
    assert codes.shape == (2, bits // 8)
    assert (codes[0] != codes[1]).any()


@pytest.mark.parametrize("bits", [0, 12, 520])
def test_other_lengths_of_code_are_refused(bits):
    with pytest.raises(BadInput, match="multiple of 8"):
        Embedding.fit(PAGES, bits)


def test_distances_equal_the_papers_formulas(embedding):
    projections, codes = embedding.project(PAGES), embedding.encode(PAGES)
    aligned = embedding.compass.align(PAGES)
    for page, query in enumerate(projections[:10]):
        differ = (query >= 0) != (projections >= 0)
        np.testing.assert_array_equal(hamming_distances(query, codes), differ.sum(axis=1))
        bounds = lower_bound_distances(query, codes)
        np.testing.assert_allclose(bounds, differ @ query**2, rtol=1e-5)
        assert (bounds <= np.sum((aligned - aligned[page]) ** 2, axis=1)).all()
