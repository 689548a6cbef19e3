"""The inverted index of some pages: from each term to the places that hold it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.terms import POSITION_BITS, TOKEN, PageTerms
from pagehound.words.search.term_index import Integers, Letters, group, index_terms

SEGMENT_ENTRIES = 2_000_000
"""A segment is closed at this size, which bounds the time and memory of building one."""

TOKEN_SHIFT, RANK_SHIFT = 9, 5
RANK, NEXT_LETTER = 15, 31
"""A posting is token << 9 | lexicon rank << 5 | the low bits of the letter after the token.

That letter rules out most runs of tokens without a visit to the text, which would miss the cache.
"""

Stream = tuple[Integers, NDArray[np.uint8], Letters, Integers]
"""What a compiled loop needs to read along the pages: tokens, marks, letters and bounds."""


class Segment:
    """Never changed once built. Tokens are numbered through its pages, which come by row."""

    def __init__(self, pages: Sequence[tuple[int, PageTerms]]) -> None:
        rows, records = zip(*pages, strict=True)
        marks, ranks, terms = (b"".join(column) for column in zip(*records, strict=True))
        is_token = (np.frombuffer(marks, np.uint8) & TOKEN).view(np.bool_)
        self.terms, numbers = index_terms(terms.decode(), is_token)
        tokens_before = np.zeros(len(marks) + 1, np.int32)
        np.cumsum(is_token, out=tokens_before[1:])
        self.rows = np.array(rows, np.int64)
        self.row_count = max(rows) + 1
        self.starts = tokens_before[np.cumsum([0, *(len(record.marks) for record in records)])]
        """The first token of each page, and then the number of tokens."""
        self.tokens = numbers[is_token]
        """The term of each token: the pages' text, against which a match is followed up."""
        self.marks = np.frombuffer(marks, np.uint8)[is_token]
        postings = (tokens_before[1:] - 1) << TOKEN_SHIFT
        postings |= np.frombuffer(ranks, np.uint8).astype(np.int32) << RANK_SHIFT
        postings[is_token] |= self._next_letters() & NEXT_LETTER
        self.offsets, self.postings = group(numbers, postings, len(self.terms))
        """The postings of a term are in the order of the text."""

    def _next_letters(self) -> Letters:
        letters = self.terms.letters[self.terms.bounds[:-1] + 1][self.tokens]
        # The empty tokens of punctuation are passed over.
        initials = np.append(letters[letters != 0], np.uint16(0))
        return initials[np.cumsum(letters != 0, dtype=np.int32)]

    @property
    def stream(self) -> Stream:
        return self.tokens, self.marks, self.terms.letters, self.terms.bounds

    def __len__(self) -> int:
        return len(self.postings)

    def pages_of(self, tokens: Integers) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, tokens, side="right") - 1

    def places(self, tokens: Integers) -> NDArray[np.int64]:
        """Row << 20 | position on the page, which means the same in any segment and process."""
        pages = self.pages_of(tokens)
        return np.asarray(self.rows[pages] << POSITION_BITS | tokens - self.starts[pages])

    def postings_of(self, terms: Integers) -> Integers:
        counts = self.offsets[terms + 1] - self.offsets[terms]
        shifts = np.repeat(self.offsets[terms] - (np.cumsum(counts) - counts), counts)
        return np.asarray(self.postings[shifts + np.arange(len(shifts))])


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


def narrowed(
    scopes: Iterable[Scope], allowed: NDArray[np.bool_], *, beyond: bool = False
) -> list[Scope]:
    """Keep the pages whose row is `allowed`. `beyond` goes for the rows past its end."""
    padded = np.append(allowed, beyond)
    kept = (Scope(s, pages & padded.take(s.rows, mode="clip")) for s, pages in scopes)
    return [scope for scope in kept if scope.pages.any()]
