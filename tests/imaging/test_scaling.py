import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pagehound.imaging.scaling import scale

sides = st.integers(1, 40)


def weights(length, start, stop, count):
    """How much of each old pixel lies under each new one, which is at least one old one wide."""
    step = (stop - start) / count
    centres = start + (np.arange(count)[:, None] + 0.5) * step
    reach, edges = max(step, 1) / 2, np.arange(length)
    overlap = (np.minimum(centres + reach, edges + 1) - np.maximum(centres - reach, edges)).clip(0)
    return overlap / overlap.sum(axis=1, keepdims=True)


@given(sides, sides, sides, sides, st.sampled_from([(), (3,)]), st.booleans(), st.integers(0, 99))
def test_scaling_equals_the_mean_by_area(width, height, across, down, channels, whole, seed):
    random = np.random.default_rng(seed)
    pixels = random.integers(256, size=(height, width, *channels), dtype=np.uint8)
    (x0, x1), (y0, y1) = (
        (0, side) if whole else np.sort(random.uniform(0, side, 2)) for side in (width, height)
    )
    rows, columns = weights(height, y0, y1, down), weights(width, x0, x1, across)
    expected = np.einsum("ay,bx,yx...->ab...", rows, columns, pixels, optimize=True)
    scaled = scale(pixels, (x0, y0, x1, y1), (across, down))
    assert scaled.shape == expected.shape
    assert np.abs(scaled - expected).max() <= 1.01


def test_bits_are_scaled_to_grey_levels():
    ink = np.array([[1, 1, 0, 1, 0, 0]], np.uint8)
    assert scale(ink, (0, 0, 6, 1), (3, 1), black=1, white=0).tolist() == [[0, 128, 255]]
