"""The inverted index of some pages: from each term to the places that hold it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.page_terms import POSITION_BITS, TOKEN, PageTerms
from pagehound.words.term_index import TermIndex, group

SEGMENT_ENTRIES = 2_000_000
"""A segment is closed at this size, which bounds the time and memory of building one."""

RANK_BITS = 8


class Segment:
    """Never changed once built. Tokens are numbered through all of its pages."""

    def __init__(self, pages: Sequence[tuple[int, PageTerms]]) -> None:
        rows, records = zip(*pages, strict=True)
        marks, ranks, terms = (b"".join(column) for column in zip(*records, strict=True))
        self.terms, numbers = TermIndex.of(terms.decode(), len(marks))
        is_token = (np.frombuffer(marks, np.uint8) & TOKEN).view(np.bool_)
        tokens_before = np.zeros(len(marks) + 1, np.int32)
        np.cumsum(is_token, out=tokens_before[1:])
        postings = (tokens_before[1:] - 1) << RANK_BITS | np.frombuffer(ranks, np.uint8)

        self.rows = np.array(rows, np.int64)
        self.starts = tokens_before[np.cumsum([0, *(len(record.marks) for record in records)])]
        """The first token of each page, and then the number of tokens."""
        self.tokens = numbers[is_token]
        """The term of each token: the pages' text, against which a match is followed up."""
        self.marks = np.frombuffer(marks, np.uint8)[is_token]
        self.offsets, self.postings = group(numbers, postings, len(self.terms))
        """A posting is token << 8 | lexicon rank. Those of a term are in the order of the text."""

    def __len__(self) -> int:
        return len(self.postings)

    def pages_of(self, tokens: NDArray[np.int32]) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, tokens, side="right") - 1

    def places(self, tokens: NDArray[np.int32]) -> NDArray[np.int64]:
        """Row << 20 | position on the page, which means the same in any segment and process."""
        pages = self.pages_of(tokens)
        return self.rows[pages] << POSITION_BITS | tokens - self.starts[pages]

    def postings_of(self, terms: NDArray[np.int32]) -> NDArray[np.int32]:
        counts = self.offsets[terms + 1] - self.offsets[terms]
        shifts = np.repeat(self.offsets[terms] - (np.cumsum(counts) - counts), counts)
        return self.postings[shifts + np.arange(len(shifts))]


class Scope(NamedTuple):
    """A segment, and which of its pages count."""

    segment: Segment
    pages: NDArray[np.bool_]


def build_segments(pages: Iterable[tuple[int, PageTerms]]) -> Iterator[Scope]:
    batch, size = [], 0
    for page in pages:
        batch.append(page)
        size += len(page[1].marks)
        if size >= SEGMENT_ENTRIES:
            yield Scope(Segment(batch), np.ones(len(batch), np.bool_))
            batch, size = [], 0
    if batch:
        yield Scope(Segment(batch), np.ones(len(batch), np.bool_))


def narrowed(scopes: Iterable[Scope], allowed: NDArray[np.bool_]) -> list[Scope]:
    """Keep the pages whose row is `allowed`; one beyond its end is not."""
    padded = np.append(allowed, False)
    kept = (Scope(s, pages & padded.take(s.rows, mode="clip")) for s, pages in scopes)
    return [scope for scope in kept if scope.pages.any()]
