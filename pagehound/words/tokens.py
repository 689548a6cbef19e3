"""Tokens: the folded pieces of a word, which pages and queries are both cut into.

`INV-2024/0042` is `inv`, `2024` and `0042`. In a script written without spaces, every character
is a token. Any text that a person might type is then a run of tokens.
"""

import re
import unicodedata
from itertools import groupby

from pagehound.words.folding import fold

# Thai and Lao, Myanmar, Khmer, kana and Han, Hangul (which joins its particles on), rarer Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
_ONE_UNSPACED = re.compile(f"[{_UNSPACED}]")
_TOKEN = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED}]+")
_ASCII_TOKEN = re.compile("[a-z0-9]+")


def is_unspaced(character: str) -> bool:
    return _ONE_UNSPACED.match(character) is not None


def tokens_of(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    runs = ("".join(run) for _, run in groupby(text, _continues_token))
    return [token for run in runs for token in _TOKEN.findall(fold(run))]


def _continues_token(character: str) -> bool:
    # Accents and invisible joiners fold to nothing, yet do not end a token.
    return character.isalnum() or unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf")
