"""A page's postings: its tokens in reading order, and each word's reduced lexicon.

The stored form is one Zstandard frame of: a little-endian uint32 count of entries; a byte of
marks for each; a byte of lexicon rank for each; and their terms in UTF-8, each ended by a newline.
A word's first token comes first, then the rest of its reduced lexicon, then its other tokens.
A word of punctuation alone has one empty token.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pagehound.errors import TooLarge
from pagehound.words.packing.columns import compress, decompress
from pagehound.words.page_text import PageText, Word
from pagehound.words.reduction.retrieval import retrieval_rank
from pagehound.words.tokens import is_unspaced, tokens_of

TOKEN = 1
"""The entry is part of the best reading, and not only of the reduced lexicon."""
STARTS_WORD = 2
SPACED = 4
"""A real space comes before it. A line break after a hyphen, or inside Chinese, is none."""
CERTAINTY_SHIFT = 4
"""The upper four bits of the marks hold the word's `certainty`."""
MOST_CERTAIN = 15

RANKS = [(size, position) for size in range(1, 6) for position in range(size)]
"""Reduced lexicons' sizes and positions, best first. A rank counts from 1 here; 0 is in none."""
POSITION_BITS = 20
"""Enough for a token's position on its page."""

_HYPHENS = ("-", "\u00ad", "\u2010", "\u2011", "¬")


class PageTerms(NamedTuple):
    marks: bytes
    ranks: bytes
    terms: bytes

    @classmethod
    def of(cls, text: PageText) -> "PageTerms":
        entries = list(_entries(text))
        if len(entries) >> POSITION_BITS:
            raise TooLarge("A page has over a million words. Cut it into smaller pages.")
        return cls(
            bytes(marks for _, marks, _ in entries),
            bytes(rank for _, _, rank in entries),
            "".join(f"{term}\n" for term, _, _ in entries).encode(),
        )

    def to_bytes(self) -> bytes:
        plain = b"".join((len(self.marks).to_bytes(4, "little"), *self))
        return compress(plain)

    @classmethod
    def from_bytes(cls, stored: Iterable[bytes]) -> Iterator["PageTerms"]:
        """Of many pages at once."""
        for plain in decompress(*stored):
            ranks = 4 + (count := int.from_bytes(plain[:4], "little"))
            yield cls(plain[4:ranks], plain[ranks : ranks + count], plain[ranks + count :])


def certainty(confidence: float) -> int:
    """A confidence in four bits: 1 is 50%, 4 is 90%, 9 is 99% and 13 is 99.9%."""
    return min(MOST_CERTAIN, max(0, int(-2 * math.log(max(1 - confidence, 1e-9)))))


def word_tokens(text: str) -> list[str]:
    return tokens_of(text) or [""]


def _entries(text: PageText) -> Iterator[tuple[str, int, int]]:
    previous = ""
    for line in text.lines:
        for index, word in enumerate(line.words):
            hyphenated = index == 0 and len(previous) > 1 and previous.endswith(_HYPHENS)
            flowing = is_unspaced(previous[-1:]) and is_unspaced(word.text[:1])
            yield from _word_entries(word, spaced=not (hyphenated or flowing))
            previous = word.text


def _word_entries(word: Word, *, spaced: bool) -> Iterator[tuple[str, int, int]]:
    lexicon = word.reduced_lexicon[: RANKS[-1][0]]
    ranks = {
        term: 1 + RANKS.index(place)
        for term in lexicon
        if term.isalnum() and (place := retrieval_rank(term, lexicon))
    }
    marks = TOKEN | certainty(word.confidence) << CERTAINTY_SHIFT
    first, *others = word_tokens(word.text)
    yield first, marks | STARTS_WORD | SPACED * spaced, ranks.pop(first, 0)
    for term, rank in ranks.items():
        yield term, 0, rank
    for token in others:
        yield token, marks, 0
