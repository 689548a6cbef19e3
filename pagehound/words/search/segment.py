"""The inverted index of some pages: from each term to the places that hold it."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.threads import usable_cores
from pagehound.words.dictionary import Bytes, number_terms
from pagehound.words.packing.terms import POSITION_BITS, TOKEN, PageTerms
from pagehound.words.ragged import Integers, group
from pagehound.words.search.bigram_index import BigramIndex

TOKEN_SHIFT, RANK_SHIFT = 9, 5
RANK, NEXT_LETTER = 15, 31
"""A posting is token << 9 | lexicon rank << 5 | the low bits of the byte after the token.

That byte rules out most runs of tokens without a visit to the text, which would miss the cache.
"""

SEGMENT_ENTRIES = 1 << (31 - TOKEN_SHIFT)
"""The most that a segment holds, so that a posting fits in 32 bits."""

TERM_SHIFT, MARKS = 8, 255
"""A token of the text is its term << 8 | its marks."""

_SIGNPOST_BITS = 6
_MOST_BUILDERS = 3
"""Threads. No more could be kept busy by the one that fetches pages."""

Stream = tuple[Integers, Bytes, Integers, Integers, Integers]
"""What a compiled loop reads the pages by: tokens, letters, bounds, starts, signposts."""


class Segment:
    """Never changed once built. Tokens are numbered through its pages, which come by row."""

    def __init__(self, pages: Sequence[tuple[int, PageTerms]]) -> None:
        rows, records = zip(*pages, strict=True)
        marks, ranks, terms = (b"".join(column) for column in zip(*records, strict=True))
        self.terms, numbers = number_terms(terms, len(marks))
        is_token = (np.frombuffer(marks, np.uint8) & TOKEN).view(np.bool_)
        tokens_before = np.zeros(len(marks) + 1, np.int32)
        np.cumsum(is_token, out=tokens_before[1:])
        self.rows = np.array(rows, np.int64)
        self.row_count = max(rows) + 1
        self.starts = tokens_before[np.cumsum([0, *(len(record.marks) for record in records)])]
        """The first token of each page, and then the number of tokens."""
        read = numbers[is_token]
        self.tokens = read << TERM_SHIFT | np.frombuffer(marks, np.uint8)[is_token]
        """The pages' text, against which a match is followed up."""
        self._signposts = self.pages_of(
            np.arange(0, len(read), 1 << _SIGNPOST_BITS, dtype=np.int32)
        )
        """The page of every 64th token."""

        postings = (tokens_before[1:] - 1) << TOKEN_SHIFT
        postings |= np.frombuffer(ranks, np.uint8).astype(np.int32) << RANK_SHIFT
        postings[is_token] |= self._next_letters(read) & NEXT_LETTER
        self.offsets, self.postings = group(numbers, postings, len(self.terms))
        """The postings of a term are in the order of the text."""

        # A term that is only in reduced lexicons is looked up whole or by prefix alone.
        ever_read = np.zeros(len(self.terms), np.bool_)
        ever_read[read] = True
        self.bigrams = BigramIndex(self.terms, np.flatnonzero(ever_read))

    def _next_letters(self, terms: Integers) -> Bytes:
        initials = self.terms.letters[self.terms.bounds[:-1]].take(terms)
        # The empty tokens of punctuation are passed over.
        filled = initials != ord("\n")
        return np.asarray(np.append(initials[filled], np.uint8(0))[filled.cumsum(dtype=np.int32)])

    @property
    def stream(self) -> Stream:
        return self.tokens, self.terms.letters, self.terms.bounds, self.starts, self._signposts

    def __len__(self) -> int:
        return len(self.postings)

    def pages_of(self, tokens: Integers) -> Integers:
        return np.asarray(self.starts.searchsorted(tokens, side="right") - 1, np.int32)

    def places(self, tokens: Integers) -> NDArray[np.int64]:
        """Row << 20 | position on the page, which means the same in any segment and process."""
        pages = self.pages_of(tokens)
        return np.asarray(self.rows[pages] << POSITION_BITS | tokens - self.starts[pages])

    def postings_of(self, text: str, *, prefix: bool = False) -> Integers:
        terms = self.terms.matching(text, prefix=prefix)
        return self.postings[self.offsets[terms.start] : self.offsets[terms.stop]]


@jit
def page_of(token: int, starts: Integers, signposts: Integers) -> int:
    page = int(signposts[token >> _SIGNPOST_BITS])
    while starts[page + 1] <= token:
        page += 1
    return page


class Scope(NamedTuple):
    """A segment, and which of its pages count."""

    segment: Segment
    pages: NDArray[np.bool_]


def build_segments(pages: Iterable[tuple[int, PageTerms]]) -> list[Scope]:
    """`pages` come by row. Full segments are built while the next pages are fetched."""
    with ThreadPoolExecutor(min(usable_cores(), _MOST_BUILDERS)) as pool:
        segments = list(pool.map(Segment, _batches(pages)))
    return [Scope(segment, np.ones(len(segment.rows), np.bool_)) for segment in segments]


def _batches(pages: Iterable[tuple[int, PageTerms]]) -> Iterator[list[tuple[int, PageTerms]]]:
    batch, size = list[tuple[int, PageTerms]](), 0
    for page in pages:
        if batch and size + len(page[1].marks) > SEGMENT_ENTRIES:
            yield batch
            batch, size = [], 0
        batch.append(page)
        size += len(page[1].marks)
    if batch:
        yield batch


def narrowed(
    scopes: Iterable[Scope], allowed: NDArray[np.bool_], *, beyond: bool = False
) -> list[Scope]:
    """Keep the pages whose row is `allowed`. `beyond` goes for the rows past its end."""
    padded = np.append(allowed, beyond)
    kept = (Scope(s, pages & padded.take(s.rows, mode="clip")) for s, pages in scopes)
    return [scope for scope in kept if scope.pages.any()]
