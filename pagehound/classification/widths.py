"""The length of a text, on one scale for every script."""

from unicodedata import east_asian_width


def is_wide(character: str) -> bool:
    """Whether it is of a script such as Chinese, which has square signs and no spaces."""
    return east_asian_width(character) in "WF"


def width(text: str) -> int:
    """A Chinese or Japanese character counts as two letters."""
    return len(text) if text.isascii() else len(text) + sum(map(is_wide, text))
