"""Character n-grams as hashes, and their TF-IDF cosines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_BITS = 18
_HEAD_WEIGHT = 2.0  # extra, for the first characters: a page says what it is at the top
_HEAD_LENGTH = 150  # characters over which that weight decays
_DIGIT = re.compile(r"\d")


def hash_ngrams(text: str, length: int) -> NDArray[np.uint32]:
    """The hash of the n-gram that starts at each character."""
    characters = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    count = max(len(characters) - length + 1, 0)
    hashes = np.full(count, length, np.uint32)
    for offset in range(length):
        hashes = (hashes ^ hashes >> 15 ^ characters[offset : offset + count]) * 0x9E3779B1
    return hashes.astype(np.uint32, copy=False)


@dataclass(frozen=True, slots=True)
class Terms:
    """A page's distinct n-grams, and their weights before IDF."""

    columns: NDArray[np.int32]
    weights: NDArray[np.float32]

    @classmethod
    def of(cls, text: str | None) -> Self:
        if text is None:
            return cls(np.empty(0, np.int32), np.empty(0, np.float32))
        # The padding gives a page without text something in common with others like it.
        framed = f"\n\n{_DIGIT.sub('0', text).lower()}\n\n"
        hashes = hash_ngrams(framed, 4) >> 32 - _BITS
        columns, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
        weights = (1 + np.log(counts)) * (1 + _HEAD_WEIGHT * np.exp(-firsts / _HEAD_LENGTH))
        return cls(columns.astype(np.int32), weights.astype(np.float32))


class TextSpace:
    """Pages as unit TF-IDF vectors. A page that was not read is the zero vector."""

    def __init__(self, pages: Sequence[Terms]) -> None:
        columns = np.concatenate([page.columns for page in pages])
        starts = np.cumsum([0, *(len(page.columns) for page in pages)], dtype=np.int32)
        frequencies = np.bincount(columns, minlength=1 << _BITS).astype(np.float32)
        self._idf = 1 + np.log((1 + len(pages)) / (1 + frequencies))
        values = np.concatenate([self._unit(page) for page in pages])
        self._vectors = csr_array((values, columns, starts), shape=(len(pages), 1 << _BITS))

    def cosines(self, page: Terms) -> NDArray[np.float32]:
        query = np.zeros(1 << _BITS, np.float32)
        query[page.columns] = self._unit(page)
        return np.asarray(self._vectors @ query)

    def gram(self, among: NDArray[np.intp]) -> NDArray[np.float32]:
        """Every pair's cosine. Common n-grams go through BLAS, which is ten times as fast."""
        vectors = self._vectors[among]
        frequencies = np.bincount(vectors.indices, minlength=1 << _BITS)
        is_common = frequencies > max(len(among) // 16, 8)
        common = vectors[:, np.flatnonzero(is_common)].toarray()
        rare = vectors[:, np.flatnonzero(~is_common & (frequencies > 0))]
        return np.asarray(common @ common.T + (rare @ rare.T).toarray())

    def _unit(self, page: Terms) -> NDArray[np.float32]:
        values = page.weights * self._idf[page.columns]
        return np.asarray(values / (np.linalg.norm(values) or 1), np.float32)
