"""The number that a page gives itself, in its first or last lines."""

import re
from typing import NamedTuple

from pagehound.classification.phrases import phrases

_TOP, _BOTTOM = 8, 4  # lines
_PAGE = rf"\b(?:{'|'.join(phrases('page'))})\W{{0,2}}"
_OF = rf"\s*(?:/|{'|'.join(phrases('of'))})\s*"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_PAGE}(\d{{1,3}}){_OF}(\d{{1,3}})\b",
        # Alone or after a running title, which keeps out "continued on page 2".
        rf"(?:^\W*|[\d)|,–-]\s+){_PAGE}(\d{{1,3}})()\W*$",
        r"^[-–]\s*(\d{1,3})\s*[-–]()$",
        rf"^(\d{{1,2}})\s*(?:{'|'.join(phrases('bare_of'))})\s*(\d{{1,2}})$",
        *phrases("page_number"),
    )
]


class PageNumber(NamedTuple):
    number: int
    total: int | None


def page_number(text: str | None) -> PageNumber | None:
    lines = (text or "").splitlines()
    for pattern in _PATTERNS:
        for line in [*lines[:_TOP], *lines[_TOP:][-_BOTTOM:]]:
            if found := pattern.search(line):
                number, total = int(found[1]), int(found[2]) if found[2] else None
                if 1 <= number <= (total or number):
                    return PageNumber(number, total)
    return None
