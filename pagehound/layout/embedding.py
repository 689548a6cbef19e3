"""PCA embedding: from descriptors to short binary codes (the paper's section 3)."""

import io
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import BadInput
from pagehound.layout.compass import Compass

MIN_BITS, MAX_BITS = 8, 512
_PCA_SAMPLE = 10_000  # the leading axes hardly move with more
_COMPASS_SAMPLE = 2_000
_WHITENING = 0.25  # 1 would give every axis the same variance, and noise the same say as layout
_WEAKEST_AXIS = 1e-3  # share of the first axis's variance; weaker axes count as this


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    compass: Compass
    mean: NDArray[np.float32]  # (SIZE,)
    axes: NDArray[np.float32]  # (bits, SIZE)

    @classmethod
    def fit(
        cls,
        descriptors: NDArray[np.floating],
        bits: int,
        *,
        rotate: bool = True,
        whiten: bool = True,
    ) -> Self:
        """Learn from (n, SIZE) unlabelled descriptors. The same input gives the same embedding.

        `rotate` applies a random rotation after PCA, which shares the variance among the bits.
        `whiten`, which is not in the paper, first shrinks the strongest axes a little: otherwise
        a handful of them decide nearly every rotated bit.
        """
        if bits % 8 or not MIN_BITS <= bits <= MAX_BITS:
            raise BadInput(f"bits must be a multiple of 8 from {MIN_BITS} to {MAX_BITS}.")
        compass = Compass.fit(_spread(descriptors, _COMPASS_SAMPLE))
        sample = compass.align(_spread(descriptors, _PCA_SAMPLE))
        mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        sample -= mean
        variances, vectors = np.linalg.eigh(sample.T @ sample)
        variances, axes = variances[::-1][:bits], vectors.T[::-1][:bits]
        if whiten:
            variances = np.maximum(variances, _WEAKEST_AXIS * variances[0] + 1e-12)
            # No axis is stretched, so the asymmetric distance is still a lower bound.
            axes = axes * (variances[-1] / variances[:, None]) ** (_WHITENING / 2)
        if rotate:
            axes = np.linalg.qr(np.random.default_rng(0).normal(size=(bits, bits))).Q @ axes
        return cls(compass, mean, np.ascontiguousarray(axes, np.float32))

    @property
    def bits(self) -> int:
        return len(self.axes)

    def project(self, descriptors: NDArray[np.floating]) -> NDArray[np.float32]:
        """(..., bits): the paper's g(x), for the turn of each page that the compass chooses."""
        return self.project_as_turned(self.compass.align(descriptors))

    def project_as_turned(self, descriptors: NDArray[np.float32]) -> NDArray[np.float32]:
        return (descriptors - self.mean) @ self.axes.T

    def encode(self, descriptors: NDArray[np.floating]) -> NDArray[np.uint8]:
        """(..., bits / 8): the paper's h(x)."""
        return binarise(self.project(descriptors))

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, mean=self.mean, axes=self.axes, **asdict(self.compass))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as arrays:
            compass = Compass(arrays["weights"], float(arrays["doubt"]))
            return cls(compass, arrays["mean"], arrays["axes"])


def binarise(projections: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.packbits(projections >= 0, axis=-1, bitorder="little")


def _spread(descriptors: NDArray[np.floating], most: int) -> NDArray[np.float32]:
    """A random choice: every n-th page could be all fronts and no backs."""
    chosen = np.random.default_rng(0).permutation(len(descriptors))[:most]
    return descriptors[chosen].astype(np.float32)
