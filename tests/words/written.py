"""Pages as the reader would give them, made from plain text."""

import re

import numpy as np

from pagehound.words.folding import fold
from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.page_text import Line, PageText, Word

PITCH = 10
"""Pixels a character; lines are 30 apart and 20 high."""

_CHARACTER = re.compile(r"\[(.)(.)\]|(.)")


def written(text):
    """Every character is clear, but for `[ab]`: read as `a`, and nearly as likely to be `b`."""
    return PageText(tuple(_line(line, 30 * n) for n, line in enumerate(text.split("\n"))), 0, 1.0)


def _line(text, top):
    characters = [(a or plain, b) for a, b, plain in _CHARACTER.findall(text)]
    frames = []
    for best, second in characters:
        frames.append([(ord(best), 0.55), (ord(second), 0.44)] if second else [(ord(best), 1.0)])
        frames.append([(BLANK, 1.0)])
    words = []
    for found in re.finditer(r"\S+", "".join(best for best, _ in characters)):
        start, stop = found.span()
        other = "".join(second or best for best, second in characters[start:stop])
        lexicon = tuple(filter(None, dict.fromkeys([fold(found[0]), fold(other)])))
        box = (PITCH * start, top, PITCH * stop, top + 20)
        confidence = 1.0 if other == found[0] else 0.55
        words.append(Word(found[0], box, (2 * start, 2 * stop), confidence, lexicon))
    lattice = Lattice(
        np.cumsum([0, *map(len, frames)], dtype=np.int32),
        np.array([symbol for frame in frames for symbol, _ in frame], np.uint32),
        np.array([probability for frame in frames for _, probability in frame], np.float32),
    )
    return Line(tuple(words), lattice)
