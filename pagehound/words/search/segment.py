"""The inverted index of some pages: from each term to the places that hold it."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pagehound.jit import jit
from pagehound.threads import usable_cores
from pagehound.words.dictionary import Bytes, Dictionary, number_terms
from pagehound.words.packing.terms import POSITION_BITS, TOKEN, PageTerms
from pagehound.words.ragged import Integers, group, select
from pagehound.words.search.array_file import Buffer, read_arrays, write_arrays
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

_SIGNATURE = b"PHSEG000"
_TYPES = "<i8", "<i4", "<i4", "<i4", "<i4", "<i4", "u1", "<i4"
_SIGNPOST_BITS = 6
_MOST_BUILDERS = 3
"""Threads. No more could be kept busy by the one that fetches pages."""

Stream = tuple[Integers, Bytes, Integers, Integers, Integers]
"""What a compiled loop reads the pages by: tokens, letters, bounds, starts, signposts."""


class Segment:
    """Never changed once built. Tokens are numbered through its pages, which come by row."""

    def __init__(self, arrays: Sequence[NDArray[Any]]) -> None:
        self._arrays = arrays
        self.rows, self.starts, self.tokens, self.offsets, self.postings = arrays[:5]
        self._signposts, letters, bounds = arrays[5:]
        self.terms = Dictionary(letters, bounds)

    @classmethod
    def of(cls, pages: Sequence[tuple[int, PageTerms]]) -> Self:
        rows, records = zip(*pages, strict=True)
        marks, ranks, spelled = (b"".join(column) for column in zip(*records, strict=True))
        terms, numbers = number_terms(spelled, len(marks))
        is_token = (np.frombuffer(marks, np.uint8) & TOKEN).view(np.bool_)
        tokens_before = np.zeros(len(marks) + 1, np.int32)
        np.cumsum(is_token, out=tokens_before[1:])
        starts = tokens_before[np.cumsum([0, *(len(record.marks) for record in records)])]
        read = numbers[is_token]
        tokens = read << TERM_SHIFT | np.frombuffer(marks, np.uint8)[is_token]
        signposts = starts.searchsorted(np.arange(0, len(read), 1 << _SIGNPOST_BITS), "right") - 1
        postings = (tokens_before[1:] - 1) << TOKEN_SHIFT
        postings |= np.frombuffer(ranks, np.uint8).astype(np.int32) << RANK_SHIFT
        initials = terms.letters[terms.bounds[:-1]].take(read)
        # The empty tokens of punctuation are passed over.
        filled = initials != ord("\n")
        following = np.append(initials[filled], np.uint8(0))[filled.cumsum(dtype=np.int32)]
        postings[is_token] |= following & NEXT_LETTER
        lists = group(numbers, postings, len(terms))
        text = signposts.astype(np.int32), terms.letters, terms.bounds
        return cls([np.array(rows, np.int64), starts, tokens, *lists, *text])

    @classmethod
    def from_buffer(cls, buffer: Buffer) -> Self:
        return cls(read_arrays(_SIGNATURE, _TYPES, buffer))

    def to_bytes(self) -> bytes:
        return write_arrays(_SIGNATURE, _TYPES, self._arrays)

    def pages(self, kept: NDArray[np.bool_]) -> Iterator[tuple[int, PageTerms]]:
        """Those of the pages that it was made of which are `kept`."""
        terms = np.arange(len(self.terms)).repeat(np.diff(self.offsets))
        tokens = self.postings >> TOKEN_SHIFT
        read = self.tokens[tokens] >> TERM_SHIFT == terms
        order = np.lexsort((~read, tokens))
        marks = ((self.tokens[tokens] & MARKS) * read)[order].astype(np.uint8)
        ranks = (self.postings >> RANK_SHIFT & RANK)[order].astype(np.uint8)
        edges, terms = tokens[order].searchsorted(self.starts), terms[order]
        for page in np.flatnonzero(kept):
            own = slice(edges[page], edges[page + 1])
            spelled = select(terms[own], self.terms.bounds, self.terms.letters)
            columns = marks[own].tobytes(), ranks[own].tobytes(), spelled.tobytes()
            yield int(self.rows[page]), PageTerms(*columns)

    @property
    def alphabet(self) -> frozenset[str]:
        return self.terms.alphabet

    @property
    def row_count(self) -> int:
        return int(self.rows[-1]) + 1

    @cached_property
    def bigrams(self) -> BigramIndex:
        """A term that is only in reduced lexicons is looked up whole or by prefix alone."""
        return BigramIndex(self.terms, np.unique(self.tokens >> TERM_SHIFT).astype(np.intp))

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
        segments = list(pool.map(Segment.of, batches(pages)))
    return [Scope(segment, np.ones(len(segment.rows), np.bool_)) for segment in segments]


def batches(pages: Iterable[tuple[int, PageTerms]]) -> Iterator[list[tuple[int, PageTerms]]]:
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
