"""A PDF's own text, believed only where the page shows it.

A text layer can be hidden, covered, misplaced, in a broken encoding, or another reader's poor
work. Every word must stand on ink. A sample of lines is read from the pixels, as is each line
that looks odd; if one of the sample disagrees, all are.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from pagehound.imaging.page import EmbeddedWord
from pagehound.imaging.scaling import Pixels
from pagehound.words.folding import fold
from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.lines.line_reading import LineReader, Reading
from pagehound.words.lines.rectangles import Rectangle
from pagehound.words.lines.word_boxes import ink_of
from pagehound.words.page_text import Line, Word

_LEAST_CONTRAST = 20
_SAMPLE = 6
_SURE = 0.95
# Many typefaces draw these alike, so that only the text layer can tell them apart.
_LOOK_ALIKES = str.maketrans("ilo", "110")


@dataclass(frozen=True, slots=True)
class EmbeddedLine:
    words: list[EmbeddedWord]
    boxes: NDArray[np.int64]
    """(words, 4), in pixels of the picture."""
    rectangle: Rectangle

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    def as_line(self) -> Line:
        """With a lattice that is sure of each character, and has a blank frame after it."""
        symbols = np.array([(ord(character), BLANK) for character in self.text], np.uint32).ravel()
        starts = np.arange(len(symbols) + 1, dtype=np.int32)
        words, start = [], 0
        for word in self.words:
            stop = start + 2 * len(word.text)
            words.append(Word(word.text, word.box, (start, stop), 1.0))
            start = stop + 2
        return Line(tuple(words), Lattice(starts, symbols, np.ones(len(symbols), np.float32)))


def believed_lines(
    claimed: list[list[EmbeddedWord]],
    picture: Pixels,
    scale: NDArray[np.float64],
    reader: LineReader,
    readable: frozenset[str],
) -> list[EmbeddedLine]:
    """`scale` is the picture's width and height over the page's."""
    directions: Counter[int] = Counter()
    for words in claimed:
        directions[_direction(words, 0)] += len(words) - 1
    usual = max((0, 90, 180, 270), key=directions.__getitem__)
    lines = [
        line
        for words in claimed
        for line in _visible_parts(words, picture, scale, _direction(words, usual))
    ]

    def is_shown(line: EmbeddedLine) -> bool:
        glance = reader.glance(line.rectangle)
        return _agrees(line.text, glance, readable) or _agrees(
            line.text, reader.look_closer(glance), readable
        )

    plain = [i for i, line in enumerate(lines) if _looks_plain(line, picture, readable)]
    # A broken encoding belongs to one font, so the sample takes in each size of type.
    by_size = {round(6 * np.log(lines[i].rectangle.thickness)): i for i in plain}
    sample = {*plain[:: max(len(plain) // _SAMPLE, 1)], *by_size.values()}
    shown = {i: is_shown(lines[i]) for i in sample}
    if all(shown.values()):
        shown = dict.fromkeys(plain, True)
    return [line for i, line in enumerate(lines) if (shown[i] if i in shown else is_shown(line))]


def without(picture: Pixels, lines: list[EmbeddedLine]) -> Pixels:
    """The picture with these lines painted out, in the colour of their ground."""
    rest = picture.copy()
    for line in lines:
        for box in line.boxes:
            area = _area(rest, box, 1 + int(line.rectangle.thickness / 20))
            area[:] = np.median(
                np.concatenate([area[0], area[-1], area[:, 0], area[:, -1]]), axis=0
            )
    return rest


def _area(picture: Pixels, box: NDArray[np.int64], margin: int) -> Pixels:
    left, top, right, bottom = box.tolist()
    return picture[
        max(top - margin, 0) : max(bottom + margin, 0),
        max(left - margin, 0) : max(right + margin, 0),
    ]


def _direction(words: list[EmbeddedWord], otherwise: int) -> int:
    """The rotation of a line, from the order of its words."""
    if len(words) < 2:
        return otherwise
    across, down = np.subtract(words[-1].box, words[0].box).reshape(2, 2).sum(axis=0)
    leftwards = any(
        unicodedata.bidirectional(word.text[:1] or " ") in ("R", "AL") for word in words
    )
    if leftwards:
        return 0 if abs(across) > abs(down) else 90
    return round(float(np.degrees(np.arctan2(down, across))) / 90) % 4 * 90


def _visible_parts(
    words: list[EmbeddedWord], picture: Pixels, scale: NDArray[np.float64], rotation: int
) -> Iterator[EmbeddedLine]:
    """The line less its words that show nothing, cut where it jumps to another column."""
    boxes = np.rint(np.array([word.box for word in words]) * np.tile(scale, 2)).astype(np.int64)
    shown = np.flatnonzero([_shows(picture, *pair) for pair in zip(words, boxes, strict=True)])
    if not len(shown):
        return
    lows, highs = boxes[shown, :2], boxes[shown, 2:]
    gaps = np.maximum(lows[1:] - highs[:-1], lows[:-1] - highs[1:]).max(axis=1)
    type_size = (highs - lows)[:, 1 - rotation // 90 % 2].max()
    for part in np.split(shown, np.flatnonzero(gaps > 1.5 * type_size) + 1):
        low, high = boxes[part, :2].min(axis=0), boxes[part, 2:].max(axis=0)
        (x, y), (width, height) = (low + high) / 2, np.maximum(high - low, 1)
        tight = Rectangle(x, y, width, height, 0).facing(rotation)
        # A row of dots or underscores is far thinner than its type.
        pitch = tight.length / (sum(len(words[index].text) + 1 for index in part) + 1)
        thickness = max(tight.thickness, type_size / 2, pitch)
        loose = replace(tight, length=tight.length + thickness / 2, thickness=1.5 * thickness)
        yield EmbeddedLine([words[index] for index in part], boxes[part], loose)


def _shows(picture: Pixels, word: EmbeddedWord, box: NDArray[np.int64]) -> bool:
    """False for a word in the colour of its ground, and for one that is blacked out."""
    # A dash or an I fills its box. A longer word's box may take in the edge of what covers it.
    margin = -int(min(box[2:] - box[:2]) // 8) if len(fold(word.text)) > 2 else 1
    area = _area(picture, box, margin)
    return bool(area.size and np.ptp(area, axis=(0, 1)).max() >= _LEAST_CONTRAST)


def _looks_plain(line: EmbeddedLine, picture: Pixels, readable: frozenset[str]) -> bool:
    """Whether it has several words, in known characters, with the paper blank between them."""
    if len(line.words) < 4 or not readable.issuperset(line.text):
        return False
    axis = line.rectangle.rotation // 90 % 2
    low, high = line.boxes[:, :2].min(axis=0), line.boxes[:, 2:].max(axis=0)
    if low.min() < 0 or (high > picture.shape[1::-1]).any():
        return False
    ink = ink_of(_area(picture, np.concatenate([low, high]), 0))
    ink = ink.T if axis else ink
    inked = ink[len(ink) // 3 : len(ink) - len(ink) // 3].any(axis=0)
    spans = sorted((line.boxes[:, axis::2] - low[axis]).tolist())
    gaps = [(stop + start) // 2 for (_, stop), (start, _) in pairwise(spans)]
    return not inked.take(gaps, mode="clip").any()


def _agrees(text: str, reading: Reading, readable: frozenset[str]) -> bool:
    """Whether the recogniser, which errs too, saw nothing that rules this text out."""
    if any(unicodedata.category(character) in ("Cc", "Co", "Cn", "Cs") for character in text):
        return False
    claim = fold(text).translate(_LOOK_ALIKES)
    if sum(letter not in readable for letter in claim) > len(claim) / 5:
        # Another script cannot be checked, unless the pixels plainly read as something else.
        return reading.share_read < 0.8
    read = reading.characters
    pieces = [fold(character).translate(_LOOK_ALIKES) for character in read.text]
    if not claim:
        return sum(map(len, pieces)) <= 1  # A bullet or an arrow is read as whatever it is like.
    probabilities = np.repeat(read.probabilities, [len(piece) for piece in pieces])
    edits = Levenshtein.editops("".join(pieces), claim)
    return len(edits) <= len(claim) / 5 and all(
        probabilities[max(edit.src_pos - (edit.tag == "insert"), 0) : edit.src_pos + 1].min()
        < _SURE
        for edit in edits
    )
