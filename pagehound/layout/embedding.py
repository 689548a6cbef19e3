"""PCA embedding: descriptors to short binary codes (the paper's section 3)."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

MIN_BITS, MAX_BITS = 8, 512


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    mean: NDArray[np.float32]  # (SIZE,)
    axes: NDArray[np.float32]  # (bits, SIZE), orthonormal

    @classmethod
    def fit(cls, descriptors: NDArray[np.floating], bits: int, *, rotate: bool = True) -> Self:
        sample = np.array(descriptors, np.float32)
        mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        sample -= mean
        axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, : -bits - 1 : -1].T
        if rotate:
            axes = np.linalg.qr(np.random.default_rng(0).normal(size=(bits, bits))).Q @ axes
        return cls(mean, np.ascontiguousarray(axes, np.float32))

    @property
    def bits(self) -> int:
        return len(self.axes)

    def project(self, descriptors: NDArray[np.floating]) -> NDArray[np.float32]:
        return (np.asarray(descriptors, np.float32) - self.mean) @ self.axes.T

    def encode(self, descriptors: NDArray[np.floating]) -> NDArray[np.uint8]:
        return np.packbits(self.project(descriptors) >= 0, axis=-1, bitorder="little")

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, mean=self.mean, axes=self.axes)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as arrays:
            return cls(**arrays)
