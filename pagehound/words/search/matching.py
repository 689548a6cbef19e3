"""Answering a query: literal matches first, all of them, and then the likeliest of the rest."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pagehound.errors import BadQuery
from pagehound.words.lattice import Lattice
from pagehound.words.packing.pages import PackedPage, pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.page_text import Line, PageText, Word
from pagehound.words.search.calibration import DEFAULT_MIN_SCORE
from pagehound.words.search.corpus import Corpus, Selection
from pagehound.words.search.inexact import MAX_RESCORED, Judged, Pages, judge_pages, judge_places
from pagehound.words.search.keys import NO_KEY, PLACE, among
from pagehound.words.search.literal import Matches, Standard, joint_hits
from pagehound.words.search.near import looked_up_anchors
from pagehound.words.search.passage import WordMatch
from pagehound.words.search.query import Match, Query, parse_query, phrase_of
from pagehound.words.search.segment import build_segments

_INEXACT = 1 << 80
"""Added to the keys of inexact hits, whose order is their score counted down in `_SCORE_STEPS`."""
_SCORE_STEPS = 1 << 29
_CURSOR = re.compile("[0-9a-f]{1,21}")


def has_hit(query: Query, selection: Selection, pages: Pages) -> bool:
    """Whether a search with the default options would find anything."""
    return bool(_ranked(query, selection, pages, "auto", DEFAULT_MIN_SCORE, 1, -1))


def warm() -> None:
    """Compile or load every kernel that a search can need."""
    symbols = np.array([*b"word"], np.uint32)
    lattice = Lattice(np.arange(5, dtype=np.int32), symbols, np.full(4, 0.5, np.float32))
    line = Line((Word("word", (0, 0, 4, 1), (0, 4), 0.5, ("word", "ward")),), lattice)
    page = PageText((line,), 0, 0.5)
    corpus = Corpus(build_segments([(0, PageTerms.of(page))]))
    packed, allowed = {0: PackedPage(pack_page(page))}, np.ones(1, np.bool_)
    find(parse_query("ward word"), corpus, lambda _: packed, allowed=allowed, limit=1)
    # A corpus as small as this is scanned, so the search has not needed what a large one does.
    looked_up_anchors(phrase_of("ward"), Selection.of(corpus, allowed), 1)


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

    selection = Selection.of(corpus, allowed)
    ranked = _ranked(query, selection, fetch, match, min_score, limit + 1, after)
    fetch(hit.row for _, hit in ranked[:limit])
    shown = [
        passage.shown(hit.row, hit.score, prefix=hit.clause.prefix)
        for _, hit in ranked[:limit]
        if (passage := hit.passage(fetched))
    ]
    return shown, f"{ranked[limit - 1][0]:x}" if len(ranked) > limit else None


def _ranked(
    query: Query,
    selection: Selection,
    pages: Pages,
    match: Match,
    min_score: float,
    count: int,
    after: int,
) -> list[tuple[int, Judged]]:
    """The hits past a key, with theirs: at least `count`, if there are so many."""
    clauses, lexicon, last = query.clauses, match == "lexicon", min(after, NO_KEY)
    standard, matches = Standard(min_score, lexicon), None
    if len(clauses) == 1:
        matches = Matches(
            clauses[0], selection, standard, after=last, enough=count, candidates=match == "auto"
        )
        literal = matches.first(count, last)
    else:
        literal, complete = joint_hits(clauses, selection, standard, count, last)
        selection = selection.without(complete)
    ranked = [
        (key, Judged(score, key & PLACE, clause, 0, 0 if lexicon else len(clause.text)))
        for key, score, clause in literal
    ]
    if match == "auto" and len(ranked) < count:
        # A longer answer is worth more work, and could not be filled without it.
        effort = max((count - 1) // MAX_RESCORED, 1)
        rest = _inexact_hits(query, matches, selection, pages, min_score, effort)
        ranked += sorted((pair for pair in rest if pair[0] > after), key=lambda pair: pair[0])
    return ranked


def _inexact_hits(
    query: Query,
    matches: Matches | None,
    selection: Selection,
    pages: Pages,
    min_score: float,
    effort: int,
) -> list[tuple[int, Judged]]:
    if matches:
        hits = judge_places(matches, selection, pages, min_score, effort)
    else:
        hits = judge_pages(query.clauses, selection, pages, min_score)
    variants = []
    for clause, odds in query.variants:
        found = Matches(
            clause, selection, Standard(min_score / odds), after=-1, enough=MAX_RESCORED
        )
        for key, score, _ in found.first(MAX_RESCORED):
            variants.append(Judged(score * odds, key & PLACE, clause, 0, len(clause.text)))
    if variants and matches:
        literal = among(np.array([hit.place for hit in variants]), np.sort(matches.keys & PLACE))
        variants = [hit for hit, shown in zip(variants, literal, strict=True) if not shown]
    best = {hit.place: hit for hit in sorted(hits + variants, key=lambda hit: hit.score)}
    return [
        (_INEXACT | round((1 - hit.score) * _SCORE_STEPS) << PLACE.bit_length() | place, hit)
        for place, hit in best.items()
    ]
