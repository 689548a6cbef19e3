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
_LEAST_FRAMES_PER_CHARACTER = 1.85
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

    def glance(self, rectangle: Rectangle) -> Reading:
        return self._look(rectangle, self._recogniser.least_height, _FRAMES_PER_THICKNESS)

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
        lattice, rectangle = reading.lattice, reading.rectangle
        frames = len(lattice)
        if (needed := _LEAST_FRAMES_PER_CHARACTER * len(reading.characters.text)) > frames:
            # Narrow type needs more frames, or double letters merge.
            return self._look(rectangle, FULL_HEIGHT, 1.2 * needed / rectangle.aspect)
        doubts = doubtful_frames(lattice, reading.characters)
        if not len(doubts) or self._recogniser.least_height == FULL_HEIGHT:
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

    def _look(self, rectangle: Rectangle, height: int, frames_per_thickness: float) -> Reading:
        frames = max(3, round(frames_per_thickness * rectangle.aspect))
        strip = rectangle.strip(self._picture, frames * FRAME_WIDTH, height)
        lattice = self._recogniser.read(strip)
        return Reading(rectangle, lattice, characters(lattice), ink_of(strip))
