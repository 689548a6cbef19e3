"""From pages' terms to the arrays of a segment, and back."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pagehound.words.dictionary import Dictionary, number_terms
from pagehound.words.packing import terms as marked
from pagehound.words.packing.terms import PageTerms
from pagehound.words.ragged import Integers, group, select
from pagehound.words.search.segment_format import (
    BEFORE_SPACE,
    CERTAINTY_SHIFT,
    FLAG_SHIFT,
    JOINED,
    NIBBLE,
    NUMBER,
    RANK_SHIFT,
    RIVAL,
    RUN_SHIFT,
    SIGNPOST_BITS,
    SPACED,
    STARTS_WORD,
    TOKEN_SHIFT,
    SegmentArrays,
)
from pagehound.words.search.term_table import hash_terms
from pagehound.words.search.trigrams import list_by_trigram

_END = ord("\n")
_RUNS = 3


def invert(pages: Sequence[tuple[int, PageTerms]]) -> SegmentArrays:
    rows, records = zip(*pages, strict=True)
    *columns, spelled = (b"".join(column) for column in zip(*records, strict=True))
    marks, ranks = (np.frombuffer(column, np.uint8) for column in columns)
    terms, numbers = number_terms(spelled, len(marks))
    is_token = (marks & marked.TOKEN).view(np.bool_)
    tokens_before = np.zeros(len(marks) + 1, np.int32)
    np.cumsum(is_token, out=tokens_before[1:])
    starts = tokens_before[np.cumsum([0, *(len(record.marks) for record in records)])]
    signposts = starts.searchsorted(np.arange(0, starts[-1], 1 << SIGNPOST_BITS), "right") - 1

    read, own_marks = numbers[is_token], marks[is_token].astype(np.int32)
    certainties = own_marks >> marked.CERTAINTY_SHIFT
    tokens = read | own_marks << FLAG_SHIFT & (STARTS_WORD | SPACED)
    tokens |= certainties << CERTAINTY_SHIFT | ranks[is_token].astype(np.int32) << RANK_SHIFT

    postings = ranks.astype(np.int32) | RIVAL << RUN_SHIFT
    postings[is_token] = _what_follows(tokens, terms)
    postings |= (tokens_before[1:] - 1) << TOKEN_SHIFT
    runs = numbers * _RUNS + (postings >> RUN_SHIFT) - JOINED
    offsets, postings = group(runs, postings, _RUNS * len(terms))
    least = np.full(len(terms), marked.MOST_CERTAIN + 1, np.int32)
    np.minimum.at(least, read, certainties)
    # A term that is only in reduced lexicons is looked up whole or by prefix alone.
    ever_read = np.flatnonzero(least <= marked.MOST_CERTAIN).astype(np.int32)
    return SegmentArrays(
        np.array(rows, np.int64),
        starts,
        signposts.astype(np.int32),
        tokens,
        offsets[::_RUNS].copy(),
        postings,
        terms.letters,
        terms.bounds,
        hash_terms(terms, ever_read),
        *list_by_trigram(terms, ever_read, least[ever_read]),
        np.array([np.diff(terms.bounds).max(initial=1) - 1], np.int32),
        np.frombuffer("".join(sorted(terms.alphabet)).encode(), np.uint8),
    )


def _what_follows(tokens: Integers, terms: Dictionary) -> Integers:
    """Each token's run and hint. The empty tokens of punctuation are passed over."""
    read = tokens & NUMBER
    firsts, seconds = (terms.letters.take(terms.bounds[:-1] + n, mode="clip") for n in (0, 1))
    filled = firsts.take(read) != _END
    first, second = firsts.take(read[filled]), seconds.take(read[filled])
    second = np.where(second == _END, np.roll(first, -1), second)
    hints = np.append((first & NIBBLE) << 4 | second & NIBBLE, np.uint8(0))
    spaces = (tokens & SPACED != 0).cumsum(dtype=np.int32)
    following = filled.cumsum(dtype=np.int32)
    joined = np.append(spaces[filled], np.int32(-1)).take(following) == spaces
    runs = np.where(joined, np.int32(JOINED), np.int32(BEFORE_SPACE))
    return np.asarray(runs << RUN_SHIFT | hints.take(following), np.int32)


def pages_of(arrays: SegmentArrays, kept: NDArray[np.bool_]) -> Iterator[tuple[int, PageTerms]]:
    """Those of the pages that were inverted which are `kept`, with their rows."""
    rivals = np.flatnonzero(arrays.postings >> RUN_SHIFT == RIVAL)
    owners = arrays.postings[rivals] >> TOKEN_SHIFT & NUMBER
    ranks = arrays.postings[rivals] & NIBBLE
    order = np.argsort(owners << 4 | ranks)
    rival_terms = arrays.offsets.searchsorted(rivals, "right") - 1
    places, tokens = owners[order] + 1, arrays.tokens

    marks = (tokens & (STARTS_WORD | SPACED)) >> FLAG_SHIFT | marked.TOKEN
    marks |= tokens >> CERTAINTY_SHIFT << marked.CERTAINTY_SHIFT
    all_marks = np.insert(marks.astype(np.uint8), places, 0)
    all_ranks = np.insert((tokens >> RANK_SHIFT & NIBBLE).astype(np.uint8), places, ranks[order])
    terms = np.insert(tokens & NUMBER, places, rival_terms[order])
    edges = (arrays.starts + places.searchsorted(arrays.starts, "right")).tolist()
    # Copies, so that the read-only arrays of a file do not compile `select` a second time.
    bounds, letters = arrays.bounds.copy(), arrays.letters.copy()
    for page in np.flatnonzero(kept).tolist():
        own = slice(edges[page], edges[page + 1])
        columns = all_marks[own], all_ranks[own], select(terms[own], bounds, letters)
        yield int(arrays.rows[page]), PageTerms(*(column.tobytes() for column in columns))
