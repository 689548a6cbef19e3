"""The number that a page gives itself, in its first or last lines."""

import re
from typing import NamedTuple

_TOP, _BOTTOM = 8, 4  # lines
_PAGE = r"\b(?:page|pg|sheet|seite|blatt|p[aá]gina|p[aá]g|sida|side|strona)\W{0,2}"
_OF = r"\s*(?:of|/|von|sur|de|di|van|av|z)\s*"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_PAGE}(\d{{1,3}}){_OF}(\d{{1,3}})\b",
        # Alone or after a running title, which keeps out "continued on page 2".
        rf"(?:^\W*|[\d)|,–-]\s+){_PAGE}(\d{{1,3}})()\W*$",
        r"^[-–]\s*(\d{1,3})\s*[-–]()$",
        r"^(\d{1,2})\s*(?:of|von|sur)\s*(\d{1,2})$",
        r"第\s*(\d{1,3})\s*[页頁](?:\W*共\s*(\d{1,3}))?",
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
