"""The best evidence that can be had on one cropped word, as cut from a street photograph."""

from typing import NamedTuple

import cv2
import numpy as np

from pagehound.imaging.scaling import Pixels
from pagehound.words.certainty import Characters, characters, doubtful_frames
from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.recogniser import ALTERNATIVES, FRAME_WIDTH, FULL_HEIGHT, Recogniser

_PADDING = 2  # Frames of mid-grey, as followed every word that the network was trained on.
_GREATEST_GAIN = 3
_SURE = 0.9
_CERTAIN = 0.997
# The exponent of the mean over several views. Near 0 one view could veto a letter, and at 1 a
# letter that two views place a frame apart would come out twice.
_MEAN_EXPONENT = 0.4


class _View(NamedTuple):
    rotation: int
    strip: Pixels
    lattice: Lattice
    characters: Characters

    @property
    def merit(self) -> float:
        if self.rotation == 180 and len(self.characters.text) < 3:
            return 0  # It reads as well either way up: "op" and "do", "10" and "01".
        evidence = self.characters.evidence * self.characters.sureness
        return evidence if self.rotation else 1.2 * evidence + 1


def read_word_image(picture: Pixels, recogniser: Recogniser) -> tuple[Lattice, int]:
    """Its lattice, whose frames span the word's length evenly, and its rotation."""

    def view(rotation: int) -> _View:
        turned = np.rot90(picture, rotation // 90)
        # Wider than true, since perspective and loose cropping squeeze words.
        strip = _strip(turned, max(13, 5 + 6.5 * turned.shape[1] / len(turned)), FULL_HEIGHT)
        lattice = _read_padded(strip, recogniser)
        return _View(rotation, strip, lattice, characters(lattice))

    height, width = picture.shape[:2]
    if width > 1.25 * height:
        # Most words are plain at half the cost. Upside down, some seem to be short ones.
        strip = _strip(picture, max(8, 3 + 5 * width / height), recogniser.least_height)
        glance = _read_padded(strip, recogniser)
        read = characters(glance)
        if read.evidence > 2.5 and read.confidence() > _CERTAIN and _is_clear(glance, read):
            return glance, 0
    views = [view(0)]
    upright = views[0].characters
    unsure = upright.sureness < _SURE
    if height > 1.3 * width or (height > 0.8 * width and (unsure or upright.evidence < 1.5)):
        views += [view(90), view(270)]
    if unsure and width > 0.8 * height:
        views.append(view(180))
    best = max(views, key=lambda view: view.merit)
    if _is_clear(best.lattice, best.characters):
        return best.lattice, best.rotation
    others = [_read_padded(strip, recogniser) for strip in _other_looks(best.strip)]
    return _mean([best.lattice, *others]), best.rotation


def _is_clear(lattice: Lattice, read: Characters) -> bool:
    return read.evidence > 0 and not len(doubtful_frames(lattice, read))


def _strip(picture: Pixels, frames: float, height: int) -> Pixels:
    """In full contrast."""
    method = cv2.INTER_AREA if len(picture) > 1.5 * height else cv2.INTER_LINEAR
    strip = cv2.resize(picture, (round(frames) * FRAME_WIDTH, height), interpolation=method)
    darkest, lightest = float(strip.min()), float(strip.max())
    gain = min(max(220 / max(lightest - darkest, 1), 1), _GREATEST_GAIN)
    offset = 127.5 - gain * (darkest + lightest) / 2
    return np.asarray(cv2.convertScaleAbs(strip, alpha=gain, beta=offset), np.uint8)


def _other_looks(strip: Pixels) -> list[Pixels]:
    """The same frames in grey with more margin, and in negative with less."""
    grey = strip if strip.ndim == 2 else cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
    looks = cv2.copyMakeBorder(grey, 5, 5, 0, 0, cv2.BORDER_REPLICATE), 255 - strip[4:-4]
    return [np.asarray(cv2.resize(look, strip.shape[1::-1]), np.uint8) for look in looks]


def _read_padded(strip: Pixels, recogniser: Recogniser) -> Lattice:
    padded = cv2.copyMakeBorder(
        strip, 0, 0, 0, _PADDING * FRAME_WIDTH, cv2.BORDER_CONSTANT, value=(128, 128, 128)
    )
    lattice = recogniser.read(np.asarray(padded, np.uint8))
    frames = len(lattice) - _PADDING
    # The last letter may peak just past the edge.
    return lattice.cut(0, frames + int(lattice.symbols[lattice.starts[frames]] != BLANK))


def _mean(lattices: list[Lattice]) -> Lattice:
    symbols = np.unique(np.concatenate([[BLANK], *(lattice.symbols for lattice in lattices)]))
    total = np.zeros((max(map(len, lattices)), len(symbols)))
    for lattice in lattices:
        frames = np.repeat(np.arange(len(lattice)), np.diff(lattice.starts))
        columns = np.searchsorted(symbols, lattice.symbols)
        total[frames, columns] += lattice.probabilities**_MEAN_EXPONENT
        total[len(lattice) :, 0] += 1
    mean = total ** (1 / _MEAN_EXPONENT)
    mean /= mean.sum(axis=1, keepdims=True)
    order = np.argsort(-mean, axis=1, kind="stable")[:, :ALTERNATIVES]
    likeliest = np.take_along_axis(mean, order, axis=1).astype(np.float32)
    kept = likeliest > 1e-5
    starts = np.append(0, kept.sum(axis=1)).cumsum(dtype=np.int32)
    return Lattice(starts, symbols[order[kept]].astype(np.uint32), likeliest[kept])
