"""The words that every copy of a page shares, and how many of them another page has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pagehound.classification.ngrams import hash_ngrams
from pagehound.words.folding import fold

_LENGTH = 4
_HEAD = 130  # letters and digits: about a letterhead or a form's title block
_LEAST = 30  # n-grams; less text than this identifies nothing
_FORM_TEXT = 700  # n-grams; an invoice template prints fewer
_FORM_SHARE = 0.6
_LONG_NUMBER = re.compile(r"\d{8}")
# What names an issuer: a telephone, tax or account number, a mail address, a legal form. An
# invoice has an issuer whether or not one of these is found.
_CONTACT = re.compile(r"\d(?:[ ./()-]{0,2}\d){8}|\w@\w+\.\w")
_ISSUER = re.compile(
    r"\b(?:ltd|limited|inc|llc|llp|plc|corp|gmbh|sarl|srl|bhd|pty|b\.v|s\.a"
    r"|invoice|rechnung|fa[ck]tu+r[ae]?|fattura)\b|有限公司|株式会社|发票|請求書",
    re.IGNORECASE,
)


class Recall(NamedTuple):
    """Shares of a face's fixed wording that a page has."""

    head: float
    whole: float
    numbers: float
    """Of the lines with long numbers, which tend to identify the issuer."""
    weakest_line: float
    """Of the worst matched line in the head, as when only a company's name differs."""


@dataclass(frozen=True, slots=True)
class Wording:
    """A page's folded n-grams. Those of `grams` are in reading order and stay within a line."""

    grams: NDArray[np.uint32]
    lines: NDArray[np.int16]
    """The line of each n-gram. The remaining arrays have an entry for each line."""
    in_head: NDArray[np.bool_]
    numbered: NDArray[np.bool_]
    worded: NDArray[np.bool_]
    names_issuer: NDArray[np.bool_]
    sorted_grams: NDArray[np.uint32]
    """Across line ends too, since two readings of a page may break its lines differently."""

    @classmethod
    def of(cls, text: str) -> Self:
        raw = text.splitlines()
        folded = [fold(line) for line in raw]
        lengths = np.array([len(line) for line in folded], np.intp)
        owners = np.repeat(np.arange(len(raw), dtype=np.int16), lengths)
        grams = hash_ngrams("".join(folded), _LENGTH)
        within = owners[: len(grams)] == owners[_LENGTH - 1 :]
        in_head = np.cumsum(lengths) - lengths < _HEAD
        issuer = [
            bool(_CONTACT.search(line) or (top and _ISSUER.search(line)))
            for line, top in zip(raw, in_head, strict=True)
        ]
        return cls(
            grams[within],
            owners[: len(grams)][within],
            in_head,
            np.array([bool(_LONG_NUMBER.search(line)) for line in folded], bool),
            np.array([sum(map(str.isalpha, line)) >= 8 for line in folded], bool),
            np.array(issuer, bool),
            np.sort(grams),
        )

    @property
    def is_telling(self) -> bool:
        return len(self.grams) >= _LEAST

    @property
    def has_letterhead(self) -> bool:
        return bool((self.names_issuer & self.in_head).any())

    def found_in(self, other: "Wording") -> NDArray[np.bool_]:
        if not len(other.sorted_grams):
            return np.zeros(len(self.grams), bool)
        places = np.searchsorted(other.sorted_grams, self.grams)
        return np.asarray(other.sorted_grams.take(places, mode="clip") == self.grams)

    def overlap(self, other: "Wording") -> float:
        """The share of both pages' n-grams that the other has."""
        found = np.concatenate([self.found_in(other), other.found_in(self)])
        return float(found.sum() / max(len(found), 1))


class FixedWording:
    """What an example has in common with its kin. Without kin, that is all of it."""

    def __init__(self, example: Wording, kin: Sequence[Wording]) -> None:
        self._example = example
        self._fixed = np.ones(len(example.grams), bool)
        for other in kin:
            if (shared := self._fixed & example.found_in(other)).sum() >= _LEAST:
                self._fixed = shared
        self._counts = self._by_line(self._fixed)
        self._steadiness = self._counts / np.maximum(self._by_line(slice(None)), 1)

    @property
    def is_printed_form(self) -> bool:
        """Mostly fixed print, with no sign of an issuer whose name another could replace."""
        issuer = self._example.names_issuer & (self._steadiness > 0.5)
        needed = max(_FORM_TEXT, _FORM_SHARE * len(self._fixed))
        return bool(self._counts.sum() >= needed and not issuer.any())

    def recall(self, page: Wording) -> Recall:
        example = self._example
        found = self._by_line(self._fixed & example.found_in(page))
        # Scraps of a line that varies recur by chance, so they weigh little.
        weights = self._steadiness**2
        whole = float(found @ weights / (self._counts @ weights))

        def share(lines: NDArray[np.bool_]) -> float:
            # One n-gram's worth of the whole page stands in where there are no such lines.
            return float(
                (found @ (weights * lines) + whole) / (self._counts @ (weights * lines) + 1)
            )

        firm = example.in_head & example.worded & (self._steadiness > 0.85)
        weakest = (found[firm] / self._counts[firm]).min(initial=share(example.in_head))
        return Recall(share(example.in_head), whole, share(example.numbered), float(weakest))

    def _by_line(self, chosen: NDArray[np.bool_] | slice) -> NDArray[np.intp]:
        return np.bincount(self._example.lines[chosen], minlength=len(self._example.in_head))
