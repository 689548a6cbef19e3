"""A PDF's own text, believed only where the page shows it.

A text layer can be hidden, covered, misplaced, in a broken encoding, or another reader's poor
work. So every word must stand on ink, and a line is compared with a reading of its pixels, unless
it is printed in the open, in glyphs that have all been seen to mean what the file says.
Text without a font shows as boxes, which cannot be read, so there the file is taken at its word.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from pagehound.imaging.page import EmbeddedWord, Glyph
from pagehound.imaging.scaling import Pixels
from pagehound.words.folding import fold
from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.lines.line_reading import LineReader, Reading
from pagehound.words.lines.rectangles import Rectangle
from pagehound.words.page_text import Line, Word

_LEAST_CONTRAST = 20
_SURE = 0.95
# Many typefaces draw these alike, so that only the text layer can tell them apart.
_LOOK_ALIKES = str.maketrans("ilo", "110")


@dataclass(frozen=True, slots=True)
class EmbeddedLine:
    words: list[EmbeddedWord]
    boxes: NDArray[np.int64]
    """(words, 4), in pixels of the picture."""
    rectangle: Rectangle
    size: int
    """Of its type, in the same pixels."""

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
    depth = np.zeros(picture.shape[:2], np.uint8)  # How many words lie on each pixel.
    for box in (box for line in lines for box in line.boxes):
        _area(depth, box, 0)[:] += 1
    proven: set[Glyph] = set()

    def read(line: EmbeddedLine) -> Reading:
        glance = reader.glance(line.rectangle, len(line.text))
        return glance if _same(glance, line) else reader.look_closer(glance)

    def is_shown(line: EmbeddedLine) -> bool:
        if any(word.lacks_font for word in line.words):
            return True
        printed = all(word.glyphs for word in line.words)
        alone = all(_area(depth, box, _inset(box, 4)).max(initial=0) <= 1 for box in line.boxes)
        if printed and alone:
            new = [i for i, word in enumerate(line.words) if not word.glyphs <= proven]
            if not new:
                return True
            span = slice(new[0], new[-1] + 2)  # The glyph may be the space after a word.
            part = _line_of(line.words[span], line.boxes[span], line.rectangle.rotation, line.size)
            if _same(read(part), part):
                proven.update(*(word.glyphs for word in part.words))
                return True
        return _agrees(line.text, read(line), readable, printed)

    return list(filter(is_shown, lines))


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
        yield _line_of([words[index] for index in part], boxes[part], rotation, type_size)


def _line_of(
    words: list[EmbeddedWord], boxes: NDArray[np.int64], rotation: int, type_size: int
) -> EmbeddedLine:
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    (x, y), (width, height) = (low + high) / 2, np.maximum(high - low, 1)
    tight = Rectangle(x, y, width, height, 0).facing(rotation)
    # A row of dots or underscores is far thinner than its type.
    pitch = tight.length / (sum(len(word.text) + 1 for word in words) + 1)
    thickness = max(tight.thickness, type_size / 2, pitch)
    loose = replace(tight, length=tight.length + thickness / 2, thickness=1.5 * thickness)
    return EmbeddedLine(words, boxes, loose, type_size)


def _shows(picture: Pixels, word: EmbeddedWord, box: NDArray[np.int64]) -> bool:
    """False for a word in the colour of its ground, and for one that is blacked out."""
    # A dash or an I fills its box. A longer word's box may take in the edge of what covers it.
    margin = _inset(box, 8) if len(fold(word.text)) > 2 else 1
    area = _area(picture, box, margin)
    return bool(area.size and np.ptp(area, axis=(0, 1)).max() >= _LEAST_CONTRAST)


def _inset(box: NDArray[np.int64], parts: int) -> int:
    """The margin that takes one part in so many off each side."""
    return -int(min(box[2:] - box[:2]) // parts)


def _same(reading: Reading, line: EmbeddedLine) -> bool:
    return _letters(reading.characters.text) == _letters(line.text)


def _letters(text: str) -> str:
    return fold(text).translate(_LOOK_ALIKES)


def _agrees(text: str, reading: Reading, readable: frozenset[str], printed: bool) -> bool:
    """Whether the recogniser, which errs too, saw nothing that rules this text out."""
    if any(unicodedata.category(character) in ("Cc", "Co", "Cn", "Cs") for character in text):
        return False
    claim = _letters(text)
    if sum(letter not in readable for letter in claim) > len(claim) / 5:
        # Another script cannot be checked, unless the pixels plainly read as something else.
        return reading.share_read < 0.8
    read = reading.characters
    if not printed:
        # It is another reader's guess, which gets no benefit of the doubt.
        return fold(text) == fold(read.text)
    pieces = [_letters(character) for character in read.text]
    if not claim:
        return sum(map(len, pieces)) <= 1  # A bullet or an arrow is read as whatever it is like.
    probabilities = np.repeat(read.probabilities, [len(piece) for piece in pieces])
    edits = Levenshtein.editops("".join(pieces), claim)
    return len(edits) <= len(claim) / 5 and all(
        probabilities[max(edit.src_pos - (edit.tag == "insert"), 0) : edit.src_pos + 1].min()
        < _SURE
        for edit in edits
    )
