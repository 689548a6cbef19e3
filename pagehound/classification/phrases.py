"""The words of each language that the classifier looks for, from `phrases.toml`."""

import re
import tomllib
from importlib.resources import files

from pagehound.classification.widths import is_wide

_LANGUAGES = tomllib.loads((files(__package__) / "phrases.toml").read_text("utf-8"))


def phrases(kind: str) -> list[str]:
    """The regular expressions of that kind, in all languages."""
    return [phrase for language in _LANGUAGES.values() for phrase in language.get(kind, ())]


def phrase_pattern(kind: str) -> re.Pattern[str]:
    """Finds any of them as whole words, or anywhere in a script that has no spaces."""
    bounded = (phrase if is_wide(phrase[0]) else rf"\b(?:{phrase})\b" for phrase in phrases(kind))
    return re.compile("|".join(bounded), re.IGNORECASE)
