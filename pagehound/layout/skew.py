"""The angle at which a page's lines and rules lie: that of its sharpest projection profiles."""

import numpy as np
from numpy.typing import NDArray

from pagehound.layout.profiles import Strips

MAX_SKEW = 15.0  # degrees
_COARSE = np.linspace(-MAX_SKEW, MAX_SKEW, 61)
_FINE = np.linspace(-0.5, 0.5, 21)
_LEAST_PEAK = 1.5  # times the median sharpness; a photograph or a signature has no such peak


def skew_angle(strips: tuple[Strips, Strips]) -> float:
    """Degrees clockwise by which the content is off the nearest quarter turn."""
    edges = [Strips(way.counts[:, 2:] - way.counts[:, :-2], way.slant) for way in strips]
    sharpness = _sharpness(edges, _COARSE)
    if sharpness.max() <= _LEAST_PEAK * np.sort(sharpness)[len(sharpness) // 2]:
        return 0.0
    angles = _COARSE[sharpness.argmax()] + _FINE
    sharpness = _sharpness(edges, angles)
    # The middle of the peak is steadier than its highest point.
    weights = np.maximum(sharpness - 0.9 * sharpness.max(), 0)
    return float(angles @ weights / weights.sum())


def _sharpness(edges: list[Strips], angles: NDArray[np.float64]) -> NDArray[np.float32]:
    """Both ways count, so that a page lying on its side gives the same angle."""
    profiles = np.hstack([way.profiles(angles) for way in edges], dtype=np.float32)
    sharpness: NDArray[np.float32] = np.vecdot(profiles, profiles)
    return sharpness
