"""Queries as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import exp
from typing import Literal

from pagehound.errors import BadQuery, UnsupportedScript
from pagehound.words.likelihood import Likelihood
from pagehound.words.page_text import PageText
from pagehound.words.reduction.iterative import reduce_page
from pagehound.words.tokens import is_unspaced, tokens_of

Match = Literal["auto", "lexicon", "exact"]

MAX_QUERY_CHARACTERS = 500
MAX_CLAUSES = 32

_DOUBLE_QUOTE = re.compile("[“”„‟«»‹›「」『』＂〝〞″‶❝❞]|``|''")
# Single quotes are also apostrophes, so they count only as a pair round whole words.
_SINGLE_QUOTED = re.compile(r"(?<![^\s(\[])['‘‚＇`](\S.*?)['’‘＇`](?=[^\w\s]*(?:\s|$))")
# Chinese and Japanese put no space after a comma.
_WIDE_COMMA = re.compile(r"(?<!\d)[、，；]|[、，；](?!\d)")
# A quote straight after a digit is inches or seconds, and opens nothing.
_CLAUSE = re.compile(r'"([^"]*)(?:"(\*?)|$)|((?:[^\s"]|(?<=\d)")+)')
_FINAL_STAR = re.compile(r"\*\W*$")
_AMOUNT = re.compile(r"\W*\d+([.,'’]\d{3})*[.,]\d{1,3}\W*")


@dataclass(frozen=True)
class Clause:
    """A word or a phrase, to be found in one place."""

    words: tuple[tuple[str, ...], ...]
    """The tokens of each word."""
    prefix: bool = False
    amounts: tuple[range, ...] = ()
    """Where `text` has a number that was typed like `12.50` or `1,250`."""

    @cached_property
    def tokens(self) -> list[str]:
        return [token for word in self.words for token in word]

    @cached_property
    def text(self) -> str:
        """Folded, and without spaces: where a page has them is never certain."""
        return "".join(self.tokens)

    @cached_property
    def open_ended(self) -> bool:
        """Whether it is meant to match anywhere inside a word, as in a number or in Chinese."""
        return any(c.isdigit() or is_unspaced(c) for c in self.text)

    @cached_property
    def letters(self) -> int:
        """Its length, with a Chinese character or the like telling as much as three letters."""
        return len(self.text) + 2 * sum(map(is_unspaced, self.text))

    @cached_property
    def breaks(self) -> list[int]:
        """The offsets in `text` at which a space or punctuation was typed."""
        return list(accumulate(map(len, self.tokens)))[:-1]

    @cached_property
    def firm(self) -> list[int]:
        """The offsets at which punctuation counts, as does its lack: those of a decimal point."""
        return [offset for amount in self.amounts for offset in amount[1:][-2:]]


@dataclass(frozen=True, slots=True)
class Query:
    clauses: tuple[Clause, ...]
    """A page must hold them all."""
    variants: tuple[tuple[Clause, float], ...] = ()
    """What would do in place of them all, with its odds against them: the words run together, or
    another reading of a word image."""


def parse_query(q: str) -> Query:
    """Words, "phrases" and prefix*. An unclosed quote runs to the end."""
    _check_length(q)
    plain = _WIDE_COMMA.sub(" ", _DOUBLE_QUOTE.sub('"', q.replace("＊", "*")))
    typed = ["".join(parts) for parts in _CLAUSE.findall(_SINGLE_QUOTED.sub(r'"\1"', plain))]
    parsed = (phrase_of(text, prefix=bool(_FINAL_STAR.search(text))) for text in typed)
    in_order = [clause for clause in parsed if clause.words]
    clauses = tuple(dict.fromkeys(in_order))
    if not clauses:
        raise BadQuery("The query has no letters or digits. Punctuation alone is not indexed.")
    # Folding can make a text longer, as it does a ligature.
    _check_length("".join(clause.text for clause in in_order))
    if len(clauses) > MAX_CLAUSES:
        raise BadQuery(
            f"The query has {len(clauses)} separate words, and the limit is {MAX_CLAUSES}. "
            "Leave some out, or put them in quotes as one phrase."
        )
    if len(in_order) == 1 or any(clause.prefix for clause in in_order[:-1]):
        return Query(clauses)
    return Query(clauses, ((phrase_of(" ".join(typed), prefix=in_order[-1].prefix), 1.0),))


def image_query(text: PageText) -> Query:
    """The best reading as a phrase, and the rest of its reduced lexicon as variants."""
    clause = phrase_of(text.text)
    if not clause.words:
        raise BadQuery("No letters or digits could be read in the picture. Crop it to one word.")
    if len(clause.text) > MAX_QUERY_CHARACTERS:
        raise BadQuery("The picture holds too much text to search for. Crop it to a few words.")
    line, *others = reduce_page(text, None).lines
    if others or len(line.words) != 1:
        return Query((clause,))
    terms = [term for term in line.words[0].reduced_lexicon if term != clause.text]
    best, *rest = Likelihood(line.lattice).log([clause.text, *terms]).tolist()
    odds = (exp(max(min(other - best, 0), -20)) for other in rest)
    return Query((clause,), tuple(zip(map(phrase_of, terms), odds, strict=True)))


def phrase_of(text: str, *, prefix: bool = False) -> Clause:
    """All of `text` as one clause, with no operators."""
    words, amounts, length = [], [], 0
    for word in text.split():
        if tokens := tuple(tokens_of(word)):
            start, length = length, length + sum(map(len, tokens))
            words.append(tokens)
            if _AMOUNT.fullmatch(unicodedata.normalize("NFKC", word)):
                amounts.append(range(start, length))
    return Clause(tuple(words), prefix, tuple(amounts))


def check_script(query: Query, readable: Set[str], stored: Iterable[Set[str]]) -> None:
    """Refuse a query that could never be found. The sets hold folded characters.

    A PDF's own text can be in any script, so one that is `stored` will do as well.
    """
    missing = [c for clause in query.clauses for c in clause.text if c not in readable]
    if not missing:
        return
    scripts = {_script(character) for some in stored for character in some - readable}
    for character in missing:
        if _script(character) not in scripts:
            raise UnsupportedScript(
                f"The recognition model cannot read “{character}” ({_script(character)} script), "
                "and no page of this collection has such text of its own. To search scans in "
                "this script, have them read by a model that covers it."
            )


def _check_length(text: str) -> None:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise BadQuery(
            f"The query has {len(text):,} characters, and the limit is {MAX_QUERY_CHARACTERS}. "
            "Search for its most telling words."
        )


def _script(character: str) -> str:
    name = unicodedata.name(character, "unknown").split()[0]
    return name if name == "CJK" else name.title()
