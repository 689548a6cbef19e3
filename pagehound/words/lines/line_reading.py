"""Each line is read at a glance. Only a doubtful one is turned over, or looked at closely."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from unicodedata import east_asian_width

import numpy as np

from pagehound.imaging.scaling import Pixels
from pagehound.words.certainty import Characters, characters, doubtful_frames
from pagehound.words.lattice import Lattice
from pagehound.words.lines.rectangles import Rectangle, main_angle
from pagehound.words.lines.word_boxes import ink_of
from pagehound.words.recogniser import FRAME_WIDTH, FULL_HEIGHT, Recogniser
from pagehound.words.splicing import splice

_FRAMES_PER_THICKNESS = 5.0
_LEAST_FRAMES, _AMPLE_FRAMES = 1.85, 2.1  # For each character. With too few, double letters merge.
_SURE = 0.9
_CONTEXT = 16  # Frames read again on either side of a doubt.
_SEAM = 12  # The outer part of those, where the two readings are joined.
_TRIAL = 5  # How much of a long line is tried upside down first, in thicknesses.
_CLEAR_LEAD = 12  # In letters read, of one direction of the page over its opposite.


@dataclass(frozen=True)
class Reading:
    rectangle: Rectangle
    lattice: Lattice
    characters: Characters
    ink: Pixels
    """Of the strip that was read."""

    @cached_property
    def share_read(self) -> float:
        """The share of its ink that lies under letters of which the network is sure.

        In a script that it does not know, the network is sure of a few look-alikes and is silent
        on the rest, so that the mean of its probabilities stays high.
        """
        height = len(self.ink)
        band = self.ink[height // 4 : -height // 3].any(axis=0)
        inked = band.reshape(len(self.lattice), -1).mean(axis=1)
        read = self.characters
        if not read.text:
            return 0.0
        frames = np.arange(len(self.lattice))
        nearest = np.searchsorted((read.stops[:-1] + read.starts[1:] - 1) / 2, frames)
        distances = np.maximum(read.starts[nearest] - frames, frames + 1 - read.stops[nearest])
        reach = 0.55 * len(self.lattice) / self.rectangle.aspect
        credit = read.probabilities[nearest] ** 6 * (distances <= reach)
        return float(inked @ credit / max(inked.sum(), 1))


class LineReader:
    """Reads the lines of one picture, and learns from them which way up it lies."""

    def __init__(self, recogniser: Recogniser, picture: Pixels) -> None:
        self._recogniser = recogniser
        self._picture = picture
        self._letters: Counter[int] = Counter()

    @property
    def rotation(self) -> int:
        return max((0, 90, 270, 180), key=self._letters.__getitem__)

    def count(self, rotation: int, letters: int) -> None:
        self._letters[rotation] += letters

    def read_all(self, rectangles: list[Rectangle]) -> list[Reading]:
        if rectangles and not self._letters and main_angle(rectangles) > 45:
            self.count(90, 1)
        # The longest lines tell the direction best, and the short ones then follow it.
        return [self._read(line) for line in sorted(rectangles, key=lambda line: -line.aspect)]

    def glance(self, rectangle: Rectangle, letters: int | None = None) -> Reading:
        """`letters` is how many characters to expect, if that is known."""
        frames = _FRAMES_PER_THICKNESS * rectangle.aspect
        expected = letters or _estimated_characters(rectangle, self._picture)
        if _LEAST_FRAMES * expected > frames:
            # Type this narrow would have to be read again.
            return self._look(rectangle, FULL_HEIGHT, min(_AMPLE_FRAMES * expected, 2 * frames))
        return self._look(rectangle, self._recogniser.least_height, frames)

    def is_stacked(self, reading: Reading) -> bool:
        """Whether it is a column of upright Chinese or Japanese characters.

        The network reads one just as it does a row that lies on its side. Only in the column do
        the characters still read the same when each is cut out and turned back.
        """
        read, frames = reading.characters, len(reading.lattice)
        wide = [i for i, letter in enumerate(read.text) if east_asian_width(letter) == "W"][:8]
        if len(wide) < 3:
            return False
        middles = (read.starts + read.stops) / 2 / frames
        half = float(np.median(np.diff(middles))) / 2
        turned = (reading.rectangle.rotation - 90) % 360
        cells = [reading.rectangle.part(middles[i] - half, middles[i] + half) for i in wide]
        strips = [cell.facing(turned).strip(self._picture, 56, FULL_HEIGHT) for cell in cells]
        again = self._recogniser.read(np.hstack(strips)).reading()
        return sum(read.text[i] in again for i in wide) > len(wide) / 2

    def _read(self, rectangle: Rectangle) -> Reading:
        usual = self.rotation
        crosses = (rectangle.rotation - usual) % 180 != 0
        if crosses and rectangle.aspect > 1.3:
            # It runs up or down the page, unless it is one narrow character.
            turns = (0, 90, 270) if rectangle.aspect < 3 else (90, 270)
            readings = self._glances(rectangle, (usual + turn for turn in turns))
        else:
            readings = self._glances(rectangle, [usual])
            if self._may_be_upside_down(readings[0]):
                readings += self._glances(rectangle, [usual + 180])

        def merit(reading: Reading) -> float:
            evidence = reading.characters.evidence * reading.characters.sureness
            return 1.2 * evidence + 0.7 if reading.rectangle.rotation == usual else evidence

        best = self.look_closer(max(readings, key=merit))
        self.count(best.rectangle.rotation, round(best.characters.evidence))
        return best

    def _may_be_upside_down(self, reading: Reading) -> bool:
        rectangle, sureness = reading.rectangle, reading.characters.sureness
        opposite = (rectangle.rotation + 180) % 360
        lead = self._letters[rectangle.rotation] - self._letters[opposite]
        if lead >= _CLEAR_LEAD and (sureness >= _SURE or rectangle.aspect <= 1.5):
            return False
        if rectangle.aspect < 2 * _TRIAL:
            return True
        trial = rectangle.facing(opposite).part(0, _TRIAL / rectangle.aspect)
        return self.glance(trial).characters.sureness > sureness - 0.05

    def _glances(self, rectangle: Rectangle, rotations: Iterable[int]) -> list[Reading]:
        return [self.glance(rectangle.facing(rotation % 360)) for rotation in rotations]

    def look_closer(self, reading: Reading) -> Reading:
        """Read the doubtful parts again at full height."""
        lattice, rectangle, frames = reading.lattice, reading.rectangle, len(reading.lattice)
        count, is_close = len(reading.characters.text), len(reading.ink) == FULL_HEIGHT
        if frames < _LEAST_FRAMES * count * (0.93 if is_close else 1):
            return self._look(rectangle, FULL_HEIGHT, _AMPLE_FRAMES * count)
        doubts = doubtful_frames(lattice, reading.characters)
        if is_close or not len(doubts):
            return reading
        for run in np.split(doubts, np.flatnonzero(np.diff(doubts) > 2 * _CONTEXT) + 1):
            start = run[0] - _CONTEXT if run[0] > _CONTEXT + 4 else 0
            stop = run[-1] + _CONTEXT if run[-1] < frames - _CONTEXT - 4 else frames
            part = rectangle.part(start / frames, stop / frames)
            strip = part.strip(self._picture, (stop - start) * FRAME_WIDTH, FULL_HEIGHT)
            mended = self._recogniser.read(strip)
            if start > 0:
                mended = splice(lattice.cut(0, start + _SEAM), mended, _SEAM)
            if stop < frames:
                mended = splice(mended, lattice.cut(stop - _SEAM, frames), _SEAM)
            lattice = mended
        return replace(reading, lattice=lattice, characters=characters(lattice))

    def _look(self, rectangle: Rectangle, height: int, frames: float) -> Reading:
        strip = rectangle.strip(self._picture, max(3, round(frames)) * FRAME_WIDTH, height)
        lattice = self._recogniser.read(strip)
        return Reading(rectangle, lattice, characters(lattice), ink_of(strip))


def _estimated_characters(rectangle: Rectangle, picture: Pixels) -> float:
    """Just under a least-squares fit. Letters that touch share strokes, and make fewer blots."""
    middle = ink_of(rectangle.strip(picture, round(40 * rectangle.aspect) + 2, 32))[11:21]
    shadow = middle.max(axis=0)
    strokes = np.count_nonzero(middle[:, 1:] > middle[:, :-1]) / len(middle)
    blots = np.count_nonzero(shadow[1:] > shadow[:-1])
    return float(0.836 * strokes - 0.342 * blots + 0.722 * rectangle.aspect)
