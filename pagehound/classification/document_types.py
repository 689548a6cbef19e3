"""The types of business document that a heading names, by the titles in `document_types.toml`."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from pagehound.classification.widths import is_wide
from pagehound.words.folding import fold

INVOICE = "invoice"
CITED = frozenset({"quotation", "order", "delivery_note"})
"""The types that an invoice refers to."""


def types_named(words: Sequence[str]) -> frozenset[str]:
    """`words` are folded. A title may span several, but may not begin or end inside one."""
    types, pattern = _titles()
    return frozenset(types[found.replace(" ", "")] for found in pattern.findall(" ".join(words)))


@cache
def _titles() -> tuple[dict[str, str], re.Pattern[str]]:
    languages = tomllib.loads((files(__package__) / "document_types.toml").read_text("utf-8"))
    types = {
        fold(title): name
        for language in languages.values()
        for name, titles in language.items()
        for title in titles
    }
    longest_first = sorted(types, key=len, reverse=True)
    spaced = "|".join(" ?".join(title) for title in longest_first if not is_wide(title[0]))
    unspaced = "|".join(" ?".join(title) for title in longest_first if is_wide(title[0]))
    return types, re.compile(rf"\b(?:{spaced})\b|{unspaced}")
