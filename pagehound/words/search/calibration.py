"""Scores: logistic models of the probability that the page really says what was asked.

`python -m benchmarks search_calibration` fits the weights, and prints them for this file.
"""

import re
from collections.abc import Mapping
from functools import cache
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pagehound.words.packing.terms import MOST_CERTAIN, RANKS
from pagehound.words.search.alignment import CUT, EDIT
from pagehound.words.search.keys import DOUBT_BITS, ORDERS, PART, REPUNCTUATED
from pagehound.words.search.query import Clause
from pagehound.words.search.rescoring import Evidence

Features = dict[str, Any]
"""Numbers, or arrays of them, by name."""

DEFAULT_MIN_SCORE = 0.3
RUN_TOGETHER = 0.32
"""The least score of `amount` in `totalamount`. The letters are there, and only the person who
asks knows whether a compound will do, so this one figure is chosen and not fitted."""

# What is left over beside a match may be a neighbouring word, unless it is one of these affixes.
_BEGINNING = re.compile("com|con|dis|inter|mis|pre|pro|sub|trans")
_ENDING = re.compile(
    "[bdglmnprt](ed|er|ing)s?|([aeiu]|al|at|(at)?ion|ic|icat|i[sz]|i[sz]at|it|ur)?"
    "(able|al|ally|an[ct]e?|ary|ate|ed|en[ct]e?|er|es|ful|ic|ing|ion|ist|ity|ive|less|ly|ment|ness"
    "|or|ory|ous|ship|ung|ure)s?"
)

_ORDERS = np.arange(ORDERS)

WEIGHTS: Mapping[str, Mapping[str, float]] = {
    "reading": {
        "bias": 4.37,
        "doubt": -0.07,
        "great doubt": -0.2,
        "repunctuated": -0.63,
        "part": -1.77,
    },
    "lexicon": {
        "bias": 4.47,
        "doubt": -0.08,
        "great doubt": 0.16,
        "size": -1.16,
        "position": -1.19,
    },
    "candidate": {
        "bias": 0.37,
        "edits": -0.07,
        "edit share": -14.75,
        "wrong": 1.13,
        "cuts": -3.63,
        "wrong and cut": -0.47,
        "split": -1.51,
        "certain and wrong": -0.26,
        "listed": 4.09,
        "wrong number": -0.6,
    },
    "whole": {
        "bias": -2.68,
        "length": 2.81,
        "ratio": 0.11,
        "root ratio": 1.76,
        "edit share": -0.94,
        "wrong": 1.37,
        "gaps": -0.68,
        "doubt": 0.16,
        "wrong and cut": -2.17,
        "split and cut": -3.5,
    },
    "inside": {
        "bias": -0.73,
        "length": 0.41,
        "ratio": 0.03,
        "root ratio": 0.94,
        "edit share": -4.39,
        "wrong": 1.17,
        "gaps": -0.11,
        "both ends": -2.0,
        "parting": 0.69,
        "spacing": -0.08,
        "changes kind": 1.53,
        "root token ratio": 1.07,
    },
}


def probability(model: str, features: Features) -> Any:
    logit = sum(weight * features[name] for name, weight in WEIGHTS[model].items())
    return 0.5 + 0.5 * np.tanh(logit / 2)


@cache
def literal_scores(model: str, open_ended: bool) -> NDArray[np.float64]:
    """The score for each order of a key, in the best readings or in the reduced lexicons."""
    return np.asarray(probability(model, literal_features(_ORDERS, open_ended)))


def literal_features(orders: NDArray[np.int64], open_ended: bool) -> Features:
    kinds = orders >> DOUBT_BITS
    sizes, positions = np.array(RANKS)[kinds - 1].T
    return {
        "bias": 1.0,
        "doubt": orders & MOST_CERTAIN,
        "great doubt": np.maximum((orders & MOST_CERTAIN) - 11, 0),
        "repunctuated": kinds >= REPUNCTUATED,
        "part": (kinds == PART) & (not open_ended),
        "size": np.log(sizes),
        "position": np.log1p(positions),
    }


def candidate_features(clause: Clause, candidates: NDArray[np.void]) -> Features:
    """From the index alone: to choose the few whose lattices are worth fetching."""
    edits, rest = np.divmod(candidates["cost"], EDIT)
    return {
        "bias": 1.0,
        "edits": edits,
        "edit share": edits / clause.letters,
        "wrong": edits > 0,
        "cuts": rest // CUT * (not clause.open_ended),
        "wrong and cut": rest // CUT * (edits > 0),
        "split": rest % CUT > 0,
        "certain and wrong": candidates["certainty"] * (edits > 0),
        "listed": candidates["listed"],
        "wrong number": (edits > 0) * _digit_share(clause),
    }


def evidence_score(clause: Clause, evidence: Evidence) -> float:
    score = float(probability(*evidence_features(clause, evidence)))
    return max(score, RUN_TOGETHER) if _is_run_together(evidence) else score


def evidence_features(clause: Clause, evidence: Evidence) -> tuple[str, Features]:
    """The model that applies, and its features."""
    e = evidence
    rests = [rest for rest in (e.before, e.after) if rest]
    wrong = e.edits > 0
    shared = {
        "bias": 1.0,
        # The longer a word, the fewer others are near it. That does not hold for numbers.
        "length": log(min(clause.letters, 4 if e.other_number else 12)),
        "ratio": max(e.ratio, -40),
        "root ratio": -(max(-e.ratio, 0) ** 0.5),
        "edit share": e.edits / clause.letters,
        "wrong": wrong,
        "gaps": min(e.gaps, 3),
    }
    if not rests or clause.open_ended:
        doubt = log(max(-e.reading_likelihood, 1e-3))
        return "whole", shared | {
            "doubt": doubt * wrong,
            "wrong and cut": len(rests) * wrong,
            "split and cut": e.gaps > 0 and not e.whole_words and not clause.prefix,
        }
    return "inside", shared | {
        "both ends": len(rests) == 2,
        "parting": max(e.parting, -6) + 6,
        "spacing": min(e.spacing, 2),
        "changes kind": e.changes_kind,
        "root token ratio": -(min(max(-e.token_ratio, 0), 10) ** 0.5),
    }


def _is_run_together(e: Evidence) -> bool:
    rests = [len(rest) for rest in (e.before, e.after) if rest]
    if e.edits or e.gaps or not rests:
        return False
    if e.changes_kind:
        return e.length >= 3
    affixed = _BEGINNING.fullmatch(e.before) or _ENDING.fullmatch(e.after)
    return e.length >= 5 and min(rests) >= 3 and not affixed


def _digit_share(clause: Clause) -> float:
    return sum(map(str.isdigit, clause.text)) / len(clause.text)
