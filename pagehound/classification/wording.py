"""The words that every copy of a page shares, and how many of them another page has."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.fuzz import partial_ratio

from pagehound.classification.ngrams import hash_ngrams
from pagehound.classification.phrases import phrase_pattern
from pagehound.classification.widths import width
from pagehound.words.folding import fold

_LENGTH = 4
_HEAD = 130  # letters and digits: about a letterhead or a form's title block
_MARGIN = 400  # letters and digits at either end of a page, where an issuer gives its details
_LEAST = 30  # n-grams; less text than this identifies nothing
_FORM_TEXT = 700  # n-grams; an invoice template prints fewer
_FORM_SHARE = 0.6
_FORM_TITLE = 20  # letters
_NAME = 4  # letters that must differ, beyond misreadings, for a line to count as another
_MISREAD = 0.08  # of a line's letters, even on a clean page
_CHANCE = 0.5  # how well the best stretch of an unrelated text matches a line
_DIGITS = re.compile(r"\d+")
_LONG_NUMBER = re.compile(r"\d{8,}")
# A telephone, tax or account number, but not a ZIP+4 code; or a mail address.
_CONTACT = re.compile(r"(?<!\d)(?!\d{5}-\d{4}\b)\d(?:[ ./()-]{0,2}\d){8}|\w@\w+\.\w")
_COMPANY, _INVOICE = phrase_pattern("legal_form"), phrase_pattern("invoice")


class Recall(NamedTuple):
    """How much of a template's fixed wording a page has, each from 0 to 1."""

    head: float
    whole: float
    numbers: float
    """Of the lines with long numbers, which tend to identify the issuer."""
    name: float
    """0 if a fixed line of the head has given way to another, as when only a name differs."""


class Wording:
    """A page's folded text. `grams` are sorted, and `lines` gives the line of each."""

    def __init__(self, text: str) -> None:
        lines = text.splitlines()
        folded = [fold(line) for line in lines]
        lengths = np.array([len(line) for line in folded], np.intp)
        widths = np.array([width(line) for line in folded], np.intp)
        starts = np.cumsum(widths) - widths
        owners = np.repeat(np.arange(len(lines), dtype=np.int16), lengths)
        grams = hash_ngrams("".join(folded), _LENGTH)
        within = owners[: len(grams)] == owners[_LENGTH - 1 :]
        order = np.argsort(grams)
        # These run across line ends, since two readings of a page may break its lines differently.
        self._all_grams = grams[order]
        self.grams, self.lines = self._all_grams[within[order]], owners[order[within[order]]]
        self._top = "".join(folded)[: 4 * _HEAD]
        self._top_letters = _DIGITS.sub("", self._top)

        self.in_head = starts < _HEAD
        numbers = [_LONG_NUMBER.findall(line) for line in folded]
        self.numbered = np.array([bool(found) for found in numbers], bool)
        self.numbers = frozenset(number for found in numbers for number in found)
        head = np.flatnonzero(self.in_head).tolist()
        self.head = folded[: len(head)]
        letters = {at: _DIGITS.sub("", folded[at]) for at in head if not _INVOICE.search(lines[at])}
        self.titles = {at: line for at, line in letters.items() if len(line) >= _NAME}
        """The letters of each line of the head, by line."""
        self.companies = [at for at in self.titles if _COMPANY.search(lines[at])]
        margins = np.flatnonzero((starts < _MARGIN) | (starts > widths.sum() - _MARGIN)).tolist()
        self.issuer_lines = [
            *self.companies,
            *(at for at in head if _INVOICE.search(lines[at])),
            *(at for at in margins if _CONTACT.search(lines[at])),
        ]

    @property
    def has_enough_text(self) -> bool:
        return len(self.grams) >= _LEAST

    @property
    def has_letterhead(self) -> bool:
        return bool(self.in_head[self.issuer_lines].any())

    def found_in(self, other: "Wording") -> NDArray[np.bool_]:
        if not len(other._all_grams):
            return np.zeros(len(self.grams), bool)
        places = np.searchsorted(other._all_grams, self.grams)
        return np.asarray(other._all_grams.take(places, mode="clip") == self.grams)

    def overlap(self, other: "Wording") -> float:
        """The share of both pages' n-grams that the other has."""
        found = np.concatenate([self.found_in(other), other.found_in(self)])
        return float(found.sum() / max(len(found), 1))

    def shows(self, lines: Iterable[str]) -> NDArray[np.float64]:
        """How much of each line is at the top of the page, from 0 to 1."""
        likeness = [partial_ratio(line, self._top) / 100 for line in lines]
        return np.interp(likeness, (_CHANCE, 1), (0, 1))

    def differs(self, titles: Iterable[str]) -> list[float]:
        """The share of each line's letters that the top of the page does not have."""
        return [1 - partial_ratio(title, self._top_letters) / 100 for title in titles]

    def lacks(self, titles: Collection[str], misread: float = _MISREAD) -> float:
        """How surely one of these lines is missing from the top of the page, from 0 to 1."""
        edits = np.subtract(self.differs(titles), misread) * [len(title) for title in titles]
        return float(min(edits.max(initial=0) / _NAME, 1))


class FixedWording:
    """The wording that an example shares with its same-template examples, or else all of it."""

    def __init__(self, example: Wording, same_template: Sequence[Wording]) -> None:
        self._example, self._same_template = example, same_template
        self._fixed = np.ones(len(example.grams), bool)
        for other in same_template:
            if (shared := self._fixed & example.found_in(other)).sum() >= _LEAST:
                self._fixed = shared
        self._counts = self._by_line(self._fixed)
        self._steadiness = self._counts / np.maximum(self._by_line(slice(None)), 1)
        # The issuer's name is a fixed line with a legal form, or one of the first. Further down
        # come cashiers and opening hours, which a few examples may share by chance.
        steady = [
            at for at, t in example.titles.items() if all(k.lacks([t]) < 0.1 for k in same_template)
        ]
        if not same_template and self.is_printed_form:
            # One example cannot show which short lines are stamps or entries.
            steady = [at for at in steady if len(example.titles[at]) >= _FORM_TITLE]
        companies = [at for at in steady if at in example.companies]
        names = (
            companies + steady[: 1 if companies else 3]
            if same_template
            else (companies or steady)[:1]
        )
        self._names = [example.titles[at] for at in names]
        self._others = [example.titles[at] for at in steady if at not in names]

    @property
    def names_issuer(self) -> bool:
        """Whether the fixed print shows an issuer, whose name another could replace."""
        return bool((self._steadiness[self._example.issuer_lines] > 0.5).any())

    @property
    def is_printed_form(self) -> bool:
        needed = max(_FORM_TEXT, _FORM_SHARE * len(self._fixed))
        return bool(self._counts.sum() >= needed and not self.names_issuer)

    def has_numbers_of_issuer(self, page: Wording) -> bool:
        """Whether the page has every fixed long number, as another branch of a chain does.

        One such number could be the recipient's own, so it takes two.
        """
        fixed = self._example.numbers.intersection(
            *(other.numbers for other in self._same_template)
        )
        return bool(self._same_template) and len(fixed) >= 2 and fixed <= page.numbers

    def recall(self, page: Wording) -> Recall:
        example = self._example
        # Scraps of a line that varies recur by chance, so they weigh little.
        weights = self._steadiness**2
        found = weights * self._by_line(self._fixed & example.found_in(page))
        sought = weights * self._counts
        whole = float(found.sum() / sought.sum())
        # One n-gram's worth of the whole page stands in where there are no such lines.
        numbers = (found[example.numbered].sum() + whole) / (sought[example.numbered].sum() + 1)
        # By edit distance, since one misread letter of a short line costs most of its n-grams.
        in_head = sought[example.in_head]
        head = (page.shows(example.head) @ in_head + whole) / (in_head.sum() + 1)
        return Recall(float(head), whole, float(numbers), 1 - self._name_replaced(page))

    def _name_replaced(self, page: Wording) -> float:
        """A stamp or a fold can hide the name, but puts no new line in its place."""
        # The other lines of the head show how badly the page was read. The name may be worse.
        misread = max(_MISREAD, 2 * float(np.mean([0, *page.differs(self._others)])))
        titles = page.titles.values()
        new = min(known.lacks(titles, misread) for known in (self._example, *self._same_template))
        return min(page.lacks(self._names, misread), new)

    def _by_line(self, chosen: NDArray[np.bool_] | slice) -> NDArray[np.intp]:
        return np.bincount(self._example.lines[chosen], minlength=len(self._example.in_head))
