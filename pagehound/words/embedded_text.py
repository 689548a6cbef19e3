"""A PDF's own text, believed only where the page shows it.

A text layer can be hidden, covered, misplaced, in a broken encoding, or another reader's poor
work. Every word must stand on ink. A sample of lines is read from the pixels, as is each line
that looks odd; if one of the sample disagrees, all are.
"""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from pagehound.imaging.page import EmbeddedWord, Pixels
from pagehound.words.folding import fold
from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.line_reading import LineReader, Reading
from pagehound.words.page_text import Line, Word
from pagehound.words.rectangles import Rectangle
from pagehound.words.word_boxes import ink_of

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
    directions: Counter[int | None] = Counter()
    for words in claimed:
        directions[_direction(words)] += len(words)
    usual = max((0, 90, 180, 270), key=directions.__getitem__)
    lines = [line for words in claimed if (line := _on_ink(words, picture, scale, usual))]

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


def _direction(words: list[EmbeddedWord]) -> int | None:
    """The rotation of a line, from the order of its words."""
    if len(words) < 2:
        return None
    across, down = np.subtract(words[-1].box, words[0].box).reshape(2, 2).sum(axis=0)
    leftwards = any(
        unicodedata.bidirectional(word.text[:1] or " ") in ("R", "AL") for word in words
    )
    if leftwards:
        return 0 if abs(across) > abs(down) else 90
    return round(float(np.degrees(np.arctan2(down, across))) / 90) % 4 * 90


def _on_ink(
    words: list[EmbeddedWord], picture: Pixels, scale: NDArray[np.float64], usual: int
) -> EmbeddedLine | None:
    """The line less its words that show nothing, such as white ones and those blacked out."""
    kept, boxes = [], []
    for word in words:
        box = np.rint(np.multiply(word.box, np.tile(scale, 2))).astype(np.int64)
        # The edge of a bar that covers the word may fall just inside its box.
        area = _area(picture, box, -int(min(box[2:] - box[:2]) // 8))
        if word.text and area.size and np.ptp(area, axis=(0, 1)).max() >= _LEAST_CONTRAST:
            kept.append(word)
            boxes.append(box)
    if not kept:
        return None
    extent = np.array(boxes)
    low, high = extent[:, :2].min(axis=0), extent[:, 2:].max(axis=0)
    (x, y), (width, height) = (low + high) / 2, high - low
    direction = _direction(words)
    tight = Rectangle(x, y, width, height, 0).facing(usual if direction is None else direction)
    length, thickness = tight.length + 0.5 * tight.thickness, 1.25 * tight.thickness
    return EmbeddedLine(kept, extent, Rectangle(x, y, length, thickness, tight.angle))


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
    probabilities = np.repeat(read.probabilities, [len(piece) for piece in pieces])
    edits = Levenshtein.editops("".join(pieces), claim)
    return len(edits) <= len(claim) / 5 and all(
        probabilities[max(edit.src_pos - (edit.tag == "insert"), 0) : edit.src_pos + 1].min()
        < _SURE
        for edit in edits
    )
