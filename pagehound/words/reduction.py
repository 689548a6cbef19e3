"""Lexicon reduction."""

from dataclasses import replace

from pagehound.words.folding import fold
from pagehound.words.lexicon import Lexicon
from pagehound.words.page_text import PageText


def reduce_page(text: PageText, lexicon: Lexicon | None) -> PageText:
    """Fill every word's reduced lexicon, from the lattices alone."""
    lines = (
        replace(
            line,
            words=tuple(
                replace(word, reduced_lexicon=tuple(filter(None, [fold(word.text)])))
                for word in line.words
            ),
        )
        for line in text.lines
    )
    return replace(text, lines=tuple(lines))
