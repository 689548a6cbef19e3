"""The classifier's answer."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Verdict:
    candidates: list[tuple[str, float]]
    """The likeliest labels, best first, each with the probability that it is right."""
    stranger: bool
    """The document is unlike every example."""
    settled: bool
    """Reading the document would not change the answer."""
    used_text: bool
    nearest: list[tuple[int, float]]
    """Rows of the examples most like the first page, nearest first, with distances from 0 to 1."""
    rotation: int
    """Degrees clockwise by which the first page lies turned from its nearest example."""

    def label(self, min_confidence: float) -> str | None:
        """The best label, or None if a person should look."""
        return label_for(self.candidates, self.stranger, min_confidence)


def label_for(
    candidates: Sequence[tuple[str, float]], stranger: bool, min_confidence: float
) -> str | None:
    if stranger or not candidates:
        return None
    label, confidence = candidates[0]
    return label if confidence >= min_confidence else None
