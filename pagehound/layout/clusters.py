"""Group codes by Hamming distance, so that a search can pass over the far groups."""

from dataclasses import dataclass

import faiss
import numpy as np
from numpy.typing import NDArray

CLUSTERS = 1024
_SAMPLE = 48 * CLUSTERS
_ROUNDS = 6
_HOMES = 3


@dataclass(frozen=True, slots=True)
class Clusters:
    centres: NDArray[np.uint8]  # (n, bytes)
    bounds: NDArray[np.int64]  # (n, 2): each cluster's start and stop among the sorted codes

    def homes(self, code: NDArray[np.uint8]) -> NDArray[np.int64]:
        """The few clusters in which this code, or one very like it, would have been put."""
        faiss.omp_set_num_threads(1)
        count = min(_HOMES, len(self.centres))
        homes: NDArray[np.int64] = faiss.knn_hamming(code[None], self.centres, count)[1][0]
        return homes


def cluster(codes: NDArray[np.uint8]) -> tuple[NDArray[np.intp], Clusters]:
    """The order that puts each cluster's codes together, and the clusters.

    This is k-means with a vote on each bit for the mean. The same codes give the same clusters.
    """
    faiss.omp_set_num_threads(1)
    sample = codes[np.random.default_rng(0).permutation(len(codes))[:_SAMPLE]]
    centres = sample[:CLUSTERS]
    for _ in range(_ROUNDS):
        order, bounds = _group(sample, centres)
        bits = np.unpackbits(sample[order], axis=1)
        votes = [2 * bits[start:stop].sum(0, np.int32) > stop - start for start, stop in bounds]
        centres = np.packbits(votes, axis=1)[bounds[:, 0] < bounds[:, 1]]
    order, bounds = _group(codes, centres)
    return order, Clusters(centres, bounds)


def _group(
    codes: NDArray[np.uint8], centres: NDArray[np.uint8]
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    nearest = faiss.knn_hamming(codes, centres, 1)[1].ravel().astype(np.uint16)
    sizes = np.bincount(nearest, minlength=len(centres))
    stops = sizes.cumsum()
    return np.argsort(nearest, kind="stable"), np.column_stack([stops - sizes, stops])
