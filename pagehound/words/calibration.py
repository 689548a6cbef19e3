"""Scores: logistic models of the probability that the page really says what was asked.

`python -m benchmarks search_calibration` fits the weights, and prints them for this file.
"""

from collections.abc import Mapping
from functools import cache
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pagehound.words.literal import DOUBT_BITS, PART, REPUNCTUATED
from pagehound.words.near import CUT, EDIT
from pagehound.words.page_terms import MOST_CERTAIN, RANK_SHIFT
from pagehound.words.query import Clause
from pagehound.words.rescoring import Evidence

Features = dict[str, Any]
"""Numbers, or arrays of them, by name."""

DEFAULT_MIN_SCORE = 0.25

_ORDERS = np.arange(1 << 12)

# fmt: off
WEIGHTS: Mapping[str, Mapping[str, float]] = {
    "reading": {"bias": 4.0, "doubt": -0.2},
    "lexicon": {"bias": 4.0, "doubt": -0.2, "position": -2.0},
    "candidate": {"bias": 2.0, "edits": -1.0, "edit share": -5.0, "cuts": -1.0},
    "whole": {"bias": 2.0, "ratio": 0.4},
    "inside": {"bias": 0.0, "ratio": 0.4},
}
# fmt: on


def probability(model: str, features: Features) -> Any:
    logit = sum(weight * features[name] for name, weight in WEIGHTS[model].items())
    return 0.5 + 0.5 * np.tanh(logit / 2)


@cache
def literal_scores(model: str, open_ended: bool) -> NDArray[np.float64]:
    """The score for each order of a key, in the best readings or in the reduced lexicons."""
    return np.asarray(probability(model, literal_features(_ORDERS, open_ended=open_ended)))


def literal_features(orders: NDArray[np.int64], *, open_ended: bool) -> Features:
    kinds = orders >> DOUBT_BITS
    positions = kinds & ((1 << RANK_SHIFT) - 1)
    return {
        "bias": 1.0,
        "doubt": orders & MOST_CERTAIN,
        "great doubt": np.maximum((orders & MOST_CERTAIN) - 11, 0),
        "repunctuated": kinds >= REPUNCTUATED,
        "part": (kinds == PART) & (not open_ended),
        "size": np.log(np.maximum(kinds >> RANK_SHIFT, 1)),
        "position": np.log1p(positions),
    }


def candidate_features(clause: Clause, candidates: NDArray[np.void]) -> Features:
    """From the index alone: to choose the few whose lattices are worth fetching."""
    edits, rest = np.divmod(candidates["cost"], EDIT)
    return {
        "bias": 1.0,
        "edits": edits,
        "edit share": edits / len(clause.text),
        "wrong": edits > 0,
        "cuts": rest // CUT * (not clause.open_ended),
        "wrong and cut": rest // CUT * (edits > 0),
        "split": rest % CUT > 0,
        "certain and wrong": candidates["certainty"] * (edits > 0),
        "listed": candidates["listed"],
        "wrong number": (edits > 0) * _digit_share(clause),
    }


def evidence_features(clause: Clause, evidence: Evidence) -> tuple[str, Features]:
    """The model that applies, and its features."""
    e = evidence
    cuts = (e.before > 0) + (e.after > 0)
    wrong = e.edits > 0
    shared = {
        "bias": 1.0,
        "length": log(min(e.length, 16)),
        "ratio": max(e.ratio, -40),
        "root ratio": -(max(-e.ratio, 0) ** 0.5),
        "edit share": e.edits / e.length,
        "wrong": wrong,
        "gaps": min(e.gaps, 3),
    }
    if not cuts or clause.open_ended:
        doubt = log(max(-e.reading_likelihood, 1e-3))
        return "whole", shared | {
            "doubt": doubt * wrong,
            "doubt if right": doubt * (not wrong),
            "joining": max(e.joining, -8),
            "wrong number": wrong * _digit_share(clause),
            "wrong and cut": cuts * wrong,
        }
    overhang = min(side for side in (e.before, e.after) if side)
    return "inside", shared | {
        "root token ratio": -(max(-e.token_ratio, 0) ** 0.5),
        "both ends": cuts == 2,
        "start": e.before > 0,
        "overhang of one": overhang == 1,
        "long overhang": overhang >= 4,
        "parting": max(e.parting, -9),
        "spacing": min(e.spacing, 2),
        "changes kind": e.changes_kind,
    }


def _digit_share(clause: Clause) -> float:
    return sum(map(str.isdigit, clause.text)) / len(clause.text)
