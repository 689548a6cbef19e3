"""The form in which words are compared: letters and digits, without case or accents."""

import unicodedata
from collections.abc import Iterable

_ACCENTS = dict.fromkeys(range(0x300, 0x370))
# Unicode gives these letters no decomposition, yet people type them as plain ones.
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "ħ": "h", "ı": "i", "þ": "th"}
)
_TABLE = _ACCENTS | _PLAIN
_PUNCTUATION = bytes(c for c in range(128) if not chr(c).isalnum() and chr(c) != "\n")


def fold(text: str) -> str:
    """`Müller-Straße 5` becomes `mullerstrasse5`. Kana voicing marks and Hangul stay whole."""
    if text.isascii():
        lower = text.lower()
        return lower if lower.isalnum() else "".join(filter(str.isalnum, lower))
    # The trade mark sign would decompose into two letters of the name that it follows.
    plain = unicodedata.normalize("NFKD", text.replace("™", "")).casefold().translate(_TABLE)
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", plain)))


def fold_lines(lines: Iterable[str]) -> bytes:
    """Each line folded and ended by a newline, in UTF-8. Much quicker than one at a time."""
    text = "\n".join([*(line if line.isascii() else fold(line) for line in lines), ""])
    return text.encode().lower().translate(None, _PUNCTUATION)
