"""Lattices written by hand or drawn at random, and the slow, obvious way to read them."""

from collections import defaultdict
from itertools import groupby, product
from math import prod

import numpy as np

from pagehound.words.folding import fold
from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.page_text import Line, PageText, Word


def lattice_of(frames):
    """From a {character: probability} for each frame. The blank takes what is left."""
    entries = []
    for frame in frames:
        symbols = {ord(character): p for character, p in frame.items()}
        if (rest := 1 - sum(frame.values())) > 1e-6:
            symbols[BLANK] = rest
        entries.append(sorted(symbols.items(), key=lambda entry: -entry[1]))
    flat = [entry for frame in entries for entry in frame]
    return Lattice(
        np.cumsum([0, *map(len, entries)], dtype=np.int32),
        np.array([symbol for symbol, _ in flat], np.uint32),
        np.array([p for _, p in flat], np.float32),
    )


def spelt(*parts):
    """Frames for certain text (a string) and doubtful characters (a dict), with blanks between."""
    frames = [{}]
    for part in parts:
        for frame in [part] if isinstance(part, dict) else [{letter: 1.0} for letter in part]:
            frames += [frame, {}]
    return frames


def page_of(*words):
    """A page of one line, from each word's frames."""
    frames, placed = [], []
    for word in words:
        span = len(frames), len(frames) + len(word)
        box = 8 * span[0], 0, 8 * span[1], 48
        placed.append(Word(lattice_of(word).reading(), box, span, 1.0))
        frames += [*word, {" ": 1.0}]
    return PageText((Line(tuple(placed), lattice_of(frames[:-1])),), 0, 1.0)


def random_frames(seed, characters, length):
    random = np.random.default_rng(seed)
    frames = []
    for _ in range(length):
        chosen = random.choice(list(characters), random.integers(3), replace=False).tolist()
        frames.append(dict(zip(chosen, random.dirichlet([1] * (len(chosen) + 1)), strict=False)))
    return frames


def every_word(lattice):
    """{folded word: probability}, by walking every path."""
    words = defaultdict(float)
    for path in product(*map(range, lattice.starts[:-1], lattice.starts[1:])):
        symbols = [symbol for symbol, _ in groupby(lattice.symbols[list(path)].tolist())]
        word = fold("".join(map(chr, symbols)))
        words[word] += prod(lattice.probabilities[list(path)].tolist())
    return words
