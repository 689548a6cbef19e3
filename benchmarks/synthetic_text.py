"""Millions of words in the stored format, quickly: real pages with other words written in.

A page that was really read is a template, and keeps its boxes, frames, probabilities, rival
characters and reduced lexicons' shapes. Each run of letters becomes an English word of that length,
drawn by Zipf's law; digits are drawn at random; and a character is misread as often as the network
doubted the one that it replaces.
"""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from msgspec import structs
from rapidfuzz.distance import Levenshtein

from benchmarks import searching
from pagehound.words.certainty import characters
from pagehound.words.code_points import code_points
from pagehound.words.folding import fold
from pagehound.words.packing.columns import decompress, pack_text, text_of
from pagehound.words.packing.pages import Record, pack_page
from pagehound.words.packing.terms import PageTerms
from pagehound.words.reduction.iterative import reduce_page

TEMPLATES = 16
CHUNK = 8192
"""Pages."""
# A template's letters and digits are numbered by Tangut letters, which fold to themselves.
_FIRST_SLOT, _SLOTS = 0x17000, 6000


def vocabulary(data):
    """{length: (words, length) code points}: those of FUNSD's tuning pages first, by frequency.

    The reporting pages are left out, so that their own words stay rare when they are hidden here.
    """
    pages = list(searching.funsd_words(data).values())[searching.TUNING]
    counts = Counter(label for page in pages for label, _ in page)
    english = (data / "lexicons" / "english-466k.txt").read_text(encoding="utf-8").lower().split()
    shuffled = [english[i] for i in np.random.default_rng(0).permutation(len(english))]
    by_length = defaultdict(list)
    for word in dict.fromkeys([*(word for word, _ in counts.most_common()), *shuffled]):
        if word.isascii() and word.isalpha():
            by_length[len(word)].append(word)
    return {n: code_points("".join(words)).reshape(-1, n) for n, words in by_length.items()}


class Writer:
    """Writes chunks of pages. A chunk's number decides its text, so they can come in any order."""

    def __init__(self, data):
        files = list(searching.funsd_words(data))[:: 149 // TEMPLATES][:TEMPLATES]
        self._templates = [Template(text) for text in searching.funsd_readings(data, files)]
        self._lists = vocabulary(data)

    def chunk(self, number):
        """[(page record, PageTerms)]"""
        draw = np.random.default_rng(number)
        copies = [t.copies(CHUNK // TEMPLATES, self._lists, draw) for t in self._templates]
        return [page for pages in zip(*copies, strict=True) for page in pages]


class Template:
    def __init__(self, text):
        self.original, self.doubts = "", []
        text = reduce_page(text, None)
        text = replace(text, lines=tuple(map(self._numbered, text.lines)))
        self.record, self.terms = Record.from_bytes(pack_page(text)), PageTerms.of(text)

    def _numbered(self, line):
        lattice, words = line.lattice, []
        symbols = lattice.symbols.copy()
        for word in line.words:
            read = characters(lattice.cut(*word.frames))
            slots = list(word.text)
            for at, character in enumerate(word.text if read.text == word.text else ""):
                plain = character.isascii() and character.isalnum()
                self.original += character if plain else " "
                self.doubts.append(1 - read.probabilities[at])
                if plain and len(self.original) <= _SLOTS:
                    slots[at] = chr(_FIRST_SLOT + len(self.original) - 1)
                    frames = word.frames[0] + np.arange(read.starts[at], read.stops[at])
                    symbols[lattice.starts[frames]] = ord(slots[at])
            self.original += " "
            self.doubts.append(0)
            old, new = fold(word.text), fold("".join(slots))
            lexicon = tuple(
                Levenshtein.editops(old, term).apply(new, term) for term in word.reduced_lexicon
            )
            words.append(replace(word, text="".join(slots), reduced_lexicon=lexicon))
        return replace(line, words=tuple(words), lattice=replace(lattice, symbols=symbols))

    def copies(self, count, lists, draw):
        original = code_points(self.original)
        is_digit = (original >= ord("0")) & (original <= ord("9"))
        shape = count, len(original)
        random = np.where(is_digit, draw.integers(48, 58, shape), draw.integers(97, 123, shape))
        small = random.astype(np.uint32)
        for run in re.finditer("[A-Za-z]+", self.original):
            if len(run[0]) in lists:
                words = lists[len(run[0])]
                small[:, slice(*run.span())] = words[zipf(len(words), len(run[0]), count, draw)]
        misread = draw.random(shape) < self.doubts
        small[misread] = random[misread]
        cased = small - np.uint32(32) * ((original >= ord("A")) & (original <= ord("Z")))
        record = self.record
        packed = decompress(record.texts, record.lexicons, record.lattices.readings)
        templates = map(text_of, [*packed, self.terms.terms])
        columns = map(_written, templates, [cased, small, cased, small])
        for *texts, terms in zip(*columns, strict=True):
            texts, lexicons, readings = map(pack_text, texts)
            lattices = structs.replace(self.record.lattices, readings=readings)
            page = structs.replace(self.record, texts=texts, lexicons=lexicons, lattices=lattices)
            yield page.to_bytes(), PageTerms(self.terms.marks, self.terms.ranks, terms.encode())


def zipf(size, length, count, draw):
    """Ranks from 0. A few words take most of the short lengths, as `the` and `of` do."""
    power = 1 - (1.5 if length <= 3 else 1.1)
    return ((1 + draw.random(count) * ((size + 1) ** power - 1)) ** (1 / power)).astype(int) - 1


def _written(template, letters):
    codes = code_points(template)
    slots = np.flatnonzero((codes >= _FIRST_SLOT) & (codes < _FIRST_SLOT + _SLOTS))
    rows = codes[None].repeat(len(letters), axis=0)
    rows[:, slots] = letters[:, codes[slots] - _FIRST_SLOT]
    text, length = rows.tobytes().decode("utf-32-le"), len(codes)
    return [text[row * length : (row + 1) * length] for row in range(len(letters))]
