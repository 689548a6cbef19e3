"""Each line is read at a glance. Only a doubtful one is turned over, or looked at closely."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pagehound.imaging.page import Pixels
from pagehound.words.certainty import Characters, characters, strongest_rival
from pagehound.words.lattice import Lattice
from pagehound.words.recogniser import FRAME_WIDTH, FULL_HEIGHT, Recogniser
from pagehound.words.rectangles import Rectangle, main_angle
from pagehound.words.word_boxes import ink_of

_FRAMES_PER_THICKNESS = 5.2
_SURE = 0.9
_CLEAR_LEAD = 12  # In letters read, of one direction of the page over its opposite.


@dataclass(frozen=True, slots=True)
class Reading:
    rectangle: Rectangle
    lattice: Lattice
    characters: Characters
    ink: Pixels
    """Of the strip that was read."""

    def share_read(self) -> float:
        """The share of its ink that lies under letters of which the network is sure.

        In a script that it does not know, the network is sure of a few look-alikes and is silent
        on the rest, so that the mean of its probabilities stays high.
        """
        height = len(self.ink)
        band = self.ink[height // 4 : -height // 3].any(axis=0)
        inked = band.reshape(len(self.lattice), -1).mean(axis=1)
        credit = np.zeros(len(self.lattice))
        reach = max(1, round(0.3 * len(self.lattice) / self.rectangle.aspect))
        for _, start, stop, probability in zip(*self.characters, strict=True):
            near = credit[max(start - reach, 0) : stop + reach]
            near[:] = np.where(near > 0, np.minimum(near, probability), probability)
        return float(inked @ credit**4 / max(inked.sum(), 1))


class LineReader:
    """Reads the lines of one picture, and learns from them which way up it lies."""

    def __init__(self, recogniser: Recogniser, picture: Pixels) -> None:
        self._recogniser = recogniser
        self._picture = picture
        self._letters: Counter[int] = Counter()

    @property
    def rotation(self) -> int:
        return max((0, 90, 270, 180), key=self._letters.__getitem__)

    def read_all(self, rectangles: list[Rectangle]) -> list[Reading]:
        if rectangles and not self._letters and main_angle(rectangles) > 45:
            self._letters[90] = 1
        # The longest lines tell the direction best, and the short ones then follow it.
        return [self._read(line) for line in sorted(rectangles, key=lambda line: -line.aspect)]

    def glance(self, rectangle: Rectangle) -> Reading:
        return self._look(rectangle, self._recogniser.least_height, _FRAMES_PER_THICKNESS)

    def _read(self, rectangle: Rectangle) -> Reading:
        usual = self.rotation
        crosses = (rectangle.rotation - usual) % 180 != 0
        if crosses and rectangle.aspect > 1.3:
            # It runs up or down the page, unless it is one narrow character.
            turns = (0, 90, 270) if rectangle.aspect < 3 else (90, 270)
            readings = self._glances(rectangle, (usual + turn for turn in turns))
        else:
            readings = self._glances(rectangle, [usual])
            settled = self._letters[usual] - self._letters[(usual + 180) % 360] >= _CLEAR_LEAD
            unsure = readings[0].characters.sureness() < _SURE
            if not settled or (unsure and rectangle.aspect > 1.5):
                readings += self._glances(rectangle, [usual + 180])

        def merit(reading: Reading) -> float:
            evidence = max(reading.characters.evidence(), 0) * reading.characters.sureness()
            return 1.2 * evidence + 0.7 if reading.rectangle.rotation == usual else evidence

        best = self._closer(max(readings, key=merit))
        self._letters[best.rectangle.rotation] += max(round(best.characters.evidence()), 0)
        return best

    def _glances(self, rectangle: Rectangle, rotations: Iterable[int]) -> list[Reading]:
        return [self.glance(rectangle.facing(rotation % 360)) for rotation in rotations]

    def _closer(self, reading: Reading) -> Reading:
        letters = reading.characters.of_letters()
        if len(letters) and letters.min() > _SURE and strongest_rival(reading.lattice) < 0.05:
            return reading
        # Narrow type needs more frames, or double letters merge.
        needed = 2.6 * len(reading.characters.text) / reading.rectangle.aspect
        return self._look(reading.rectangle, FULL_HEIGHT, max(_FRAMES_PER_THICKNESS, needed))

    def _look(self, rectangle: Rectangle, height: int, frames_per_thickness: float) -> Reading:
        frames = max(3, round(frames_per_thickness * rectangle.aspect))
        strip = rectangle.strip(self._picture, frames * FRAME_WIDTH, height)
        lattice = self._recogniser.read(strip)
        return Reading(rectangle, lattice, characters(lattice), ink_of(strip))
