"""What a page's stored lattice says of a candidate: the evidence that is turned into a score."""

from math import log
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from pagehound.words.lattice import BLANK, Lattice
from pagehound.words.likelihood import Likelihood, fold_symbol
from pagehound.words.search.passage import Passage
from pagehound.words.search.query import Clause

FLOOR = 5e-5
"""The probability of a symbol that a stored lattice leaves out."""

_CONTEXT = 12
_NO_DIGITS = dict.fromkeys(b"0123456789")


class Evidence(NamedTuple):
    """Ratios are natural logarithms of the likelihood, against that of the best reading."""

    length: int
    reading_likelihood: float
    ratio: float
    """With the clause in place of the matched characters."""
    edits: int
    token_ratio: float
    """With the clause in place of the whole tokens that hold them."""
    other_number: bool
    """Whether the edits are all to digits. Any number is as likely to be printed as the next."""
    before: str
    """The characters of the first token before the match."""
    after: str
    parting: float
    """The log-probability of a space or punctuation, at the weaker of the ends inside a token."""
    spacing: float
    """The gap at that end, over the word's mean from one character to the next."""
    changes_kind: bool
    """Whether letters meet digits there, or small letters a capital."""
    gaps: int
    """Spaces inside the match that were not typed. Those of `A C M E` count as one."""
    whole_words: bool


def weigh(clause: Clause, passage: Passage) -> Evidence:
    text, reading, start, stop = clause.text, passage.reading, passage.start, passage.stop
    first, last = passage.whole_tokens
    if clause.prefix:
        last = stop
    lattice = passage.lattice()
    read, matched, whole = _likelihoods(lattice, reading, text, (start, stop), (first, last))

    cuts = [offset for offset, end in ((start, first), (stop, last)) if offset != end]
    parting, spacing, changes_kind = min(_partings(lattice, cuts), default=(0.0, 1.0, False))
    # After a misreading, a typed space is a character off from the one on the page.
    spaces = set(clause.breaks).difference(*(amount[1:] for amount in clause.amounts))
    typed = {start + offset + slip for offset in spaces for slip in (-1, 0, 1)}
    gaps = [edge for edge in {*passage.word_edges} - typed if start < edge < stop]
    found = reading[start:stop]
    points = _misplaced_points(clause, passage, lattice) if len(found) == len(text) else []
    digits_alone = text.translate(_NO_DIGITS) == found.translate(_NO_DIGITS)
    edits = Levenshtein.distance(text, found) + len(points)
    spelled_out = len(gaps) == len(found) - 1 > 0
    return Evidence(
        len(text),
        read,
        matched - read + sum(points),
        edits,
        whole - read,
        edits > 0 and digits_alone,
        reading[first:start],
        reading[stop:last],
        parting,
        spacing,
        changes_kind,
        1 if spelled_out else len(gaps),
        stop - start == len(reading),
    )


def _misplaced_points(clause: Clause, passage: Passage, lattice: Lattice) -> list[float]:
    """The log-probability of each decimal point that was typed and not read, or the reverse."""
    found = []
    for offset in clause.firm:
        at = passage.start + offset
        if offset in clause.breaks and at not in passage.token_edges:
            found.append(_partings(lattice, [at])[0][0])
        elif offset not in clause.breaks and at in {*passage.token_edges} - {*passage.word_edges}:
            found.append(log(FLOOR))
    return found


def _likelihoods(
    lattice: Lattice, reading: str, text: str, match: tuple[int, int], tokens: tuple[int, int]
) -> list[float]:
    """Of the reading, and of `text` in place of each of the two stretches of it."""
    low, high = 0, len(reading)
    if high - (match[1] - match[0]) > 2 * _CONTEXT:
        # The cost goes with the square of the length, and a line without spaces is one word.
        frames = [0, *(frame for frame, _ in _letters(lattice)[1:])][:high]
        frames += [len(lattice)] * (high + 1 - len(frames))
        low, high = max(match[0] - _CONTEXT, low), min(match[1] + _CONTEXT, high)
        lattice = lattice.cut(frames[low], frames[high])
    spellings = [reading[low:start] + text + reading[stop:high] for start, stop in (match, tokens)]
    return list(Likelihood(lattice, FLOOR).log([reading[low:high], *spellings]).tolist())


def _letters(lattice: Lattice) -> list[tuple[int, str]]:
    """For each character of the folded reading: its frame, and the symbol as printed."""
    symbols = zip(lattice.character_frames().tolist(), lattice.reading(), strict=True)
    return [(frame, symbol) for frame, symbol in symbols for _ in fold_symbol(ord(symbol))]


def _partings(lattice: Lattice, offsets: list[int]) -> list[tuple[float, float, bool]]:
    """What lies between the characters on either side of each offset of the folded reading."""
    if not offsets:
        return []
    starts, symbols, letters = lattice.starts.tolist(), lattice.symbols.tolist(), _letters(lattice)
    found = []
    for offset in offsets:
        if offset >= len(letters):
            found.append((log(FLOOR), 1.0, False))
            continue
        (left, before), (right, after) = letters[offset - 1 : offset + 1]
        entries = range(starts[left], starts[right + 1])
        parting = (e for e in entries if symbols[e] != BLANK and not fold_symbol(symbols[e]))
        probability = float(max(lattice.probabilities[list(parting)], default=FLOOR))
        pitch = max(1, letters[-1][0] - letters[0][0]) / (len(letters) - 1)
        changes = before.isdigit() != after.isdigit() or (before.islower() and after.isupper())
        found.append((log(max(probability, FLOOR)), (right - left) / pitch, changes))
    return found
