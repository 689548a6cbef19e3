"""Answering a query: literal matches first, all of them, and then the likeliest of the rest."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import BadQuery
from pagehound.words.lattice import Lattice
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.page_text import Line, PageText, Word
from pagehound.words.search.calibration import DEFAULT_MIN_SCORE
from pagehound.words.search.corpus import Corpus
from pagehound.words.search.inexact import MAX_RESCORED, Judged, Pages, judge_pages, judge_places
from pagehound.words.search.keys import NO_KEY, PLACE
from pagehound.words.search.literal import Matches, clause_matches, early_hits, page_hits
from pagehound.words.search.passage import WordMatch
from pagehound.words.search.query import Match, Query, parse_query
from pagehound.words.search.segment import Scope, build_segments, narrowed

_INEXACT = 1 << 80
"""Added to the keys of inexact hits, whose order is their score counted down in `_SCORE_STEPS`."""
_SCORE_STEPS = 1 << 29
_CURSOR = re.compile("[0-9a-f]{1,21}")


def has_hit(query: Query, scopes: Sequence[Scope], pages: Pages) -> bool:
    """Whether a search with the default options would find anything."""
    return bool(_ranked(query, scopes, pages, "auto", DEFAULT_MIN_SCORE, 1, -1))


def warm() -> None:
    """Compile or load every kernel that a search can need."""
    symbols = np.array([*b"word"], np.uint32)
    lattice = Lattice(np.arange(5, dtype=np.int32), symbols, np.full(4, 0.5, np.float32))
    line = Line((Word("word", (0, 0, 4, 1), (0, 4), 0.5, ("word", "ward")),), lattice)
    # The longer page is left out, as by a narrow filter, which has a loop of its own.
    pages = [PageText((line,), 0, 0.5), PageText((line,) * 9, 0, 0.5)]
    corpus = Corpus(build_segments(enumerate(map(PageTerms.of, pages))))
    packed = {0: PackedPage(pack_page(pages[0]))}
    find(parse_query("ward"), corpus, lambda _: packed, allowed=np.ones(1, np.bool_), limit=1)


def find(
    query: Query,
    corpus: Corpus,
    pages: Pages,
    *,
    allowed: NDArray[np.bool_],
    match: Match = "auto",
    limit: int,
    min_score: float | None = None,
    cursor: str | None = None,
) -> tuple[list[WordMatch], str | None]:
    """A hit's key depends on its own page alone, and a cursor is the key of the last hit shown.

    So pages that come or go between two calls cause neither repeats nor omissions.
    """
    if cursor and not _CURSOR.fullmatch(cursor):
        raise BadQuery("The cursor is not one that a search returned. Leave it out to start over.")
    after = int(cursor, 16) if cursor else -1
    if min_score is None:
        min_score = DEFAULT_MIN_SCORE if match == "auto" else 0.0
    fetched: dict[int, PackedPage] = {}

    def fetch(rows: Iterable[int]) -> dict[int, PackedPage]:
        fetched.update(pages(set(rows) - fetched.keys()))
        return fetched

    scopes = narrowed(corpus.scopes, allowed)
    ranked = _ranked(query, scopes, fetch, match, min_score, limit + 1, after)
    fetch(hit.row for _, hit in ranked[:limit])
    shown = [
        passage.shown(hit.row, hit.score, prefix=hit.clause.prefix)
        for _, hit in ranked[:limit]
        if (passage := hit.passage(fetched))
    ]
    return shown, f"{ranked[limit - 1][0]:x}" if len(ranked) > limit else None


def _ranked(
    query: Query,
    scopes: Sequence[Scope],
    pages: Pages,
    match: Match,
    min_score: float,
    count: int,
    after: int,
) -> list[tuple[int, Judged]]:
    """The hits past a key, with theirs: at least `count`, if there are so many."""
    clauses, lexicon, last = query.clauses, match == "lexicon", min(after, NO_KEY)
    matches: list[Matches] = []
    if len(clauses) == 1:
        matches = [
            Matches(clauses[0], scopes, min_score, lexicon=lexicon, after=last, enough=count)
        ]
        literal = matches[0].first(count, last)
    elif lexicon or not (literal := early_hits(clauses, scopes, min_score, count, last)):
        matches, complete = clause_matches(clauses, scopes, min_score, lexicon=lexicon)
        literal = page_hits(matches, complete, count, last)
        scopes = narrowed(scopes, ~complete, beyond=True)
    ranked = [
        (key, Judged(score, key & PLACE, clause, 0, 0 if lexicon else len(clause.text)))
        for key, score, clause in literal
    ]
    if match == "auto" and len(ranked) < count:
        rest = _inexact_hits(query, matches, scopes, pages, min_score)
        ranked += sorted((pair for pair in rest if pair[0] > after), key=lambda pair: pair[0])
    return ranked


def _inexact_hits(
    query: Query, matches: list[Matches], scopes: Sequence[Scope], pages: Pages, min_score: float
) -> list[tuple[int, Judged]]:
    if len(matches) == 1:
        hits = judge_places(matches[0], scopes, pages, min_score)
    else:
        hits = judge_pages(query.clauses, scopes, pages, min_score)
    variants = []
    for clause, odds in query.variants:
        found = Matches(clause, scopes, min_score / odds, after=-1, enough=MAX_RESCORED)
        for key, score, _ in found.first(MAX_RESCORED):
            variants.append(Judged(score * odds, key & PLACE, clause, 0, len(clause.text)))
    if variants and len(matches) == 1:
        literal = np.isin([hit.place for hit in variants], matches[0].keys & PLACE, kind="sort")
        variants = [hit for hit, shown in zip(variants, literal, strict=True) if not shown]
    best = {hit.place: hit for hit in sorted(hits + variants, key=lambda hit: hit.score)}
    return [
        (_INEXACT | round((1 - hit.score) * _SCORE_STEPS) << PLACE.bit_length() | place, hit)
        for place, hit in best.items()
    ]
