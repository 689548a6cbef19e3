"""Fit the weights in pagehound/words/search/calibration.py, on the tuning sets alone."""

import json
from collections import defaultdict

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import searching, word_sets
from pagehound.words.search import calibration, inexact
from pagehound.words.search.corpus import Selection
from pagehound.words.search.keys import ORDER_SHIFT, PLACE
from pagehound.words.search.literal import Matches, Standard
from pagehound.words.search.query import phrase_of
from pagehound.words.search.rescoring import weigh

CROPS = "icdar2015-train"
CANDIDATES = 30
RIDGE = 0.1


def run(data):
    files = list(searching.funsd_words(data))[searching.TUNING]
    forms = [searching.funsd_words(data)[file] for file in files]
    labels, texts = word_sets.labels(data, CROPS), word_sets.readings(data, CROPS)
    crops = [[(label, (0, 0, 1 << 20, 1 << 20))] for label in labels.values()]
    examples = defaultdict(list)
    for index, labelled in [
        (searching.Index(searching.funsd_readings(data, files)), forms),
        (searching.Index(texts[file] for file in labels), crops),
    ]:
        for model, features, right in observe(index, labelled):
            examples[model].append((features, right))
    weights = {model: fit(examples[model], names) for model, names in calibration.WEIGHTS.items()}
    print(f"\n### Weights\n\n```\n{json.dumps(weights, indent=4)}\n```")


def observe(index, labelled):
    """(model, features, whether the match is right), with every label as a query."""

    queries = searching.relevant_rows(([label for label, _ in page] for page in labelled), 3)
    words = {word for word, rows in queries.items() if len(rows) > 1}
    selection = Selection.of(index.corpus, index.allowed)

    def is_right(hit):
        box = hit.passage(index.pages).shown(0, 0, prefix=False).box
        return says(clause, [label for label, at in labelled[hit.row] if overlap(box, at)], words)

    for query in queries:
        clause = phrase_of(query)
        for model, length in (("lexicon", 0), ("reading", len(query))):
            matches = Matches(clause, selection, Standard(0, model == "lexicon"), candidates=True)
            for key in matches.keys[:CANDIDATES]:
                features = calibration.literal_features(key >> ORDER_SHIFT, clause.open_ended)
                hit = inexact.Judged(0, int(key & PLACE), clause, 0, length)
                yield model, features, is_right(hit)
        candidates, priors = inexact.shortlist(matches, selection, 0)
        chosen = inexact.apart(candidates, np.ones(len(priors), bool), CANDIDATES, set())
        guesses = inexact.guesses(clause, candidates[chosen], priors[chosen])
        for candidate, guess in zip(candidates[chosen], guesses, strict=True):
            right = is_right(guess)
            yield "candidate", calibration.candidate_features(clause, candidate), right
            evidence = weigh(clause, guess.passage(index.pages))
            yield *calibration.evidence_features(clause, evidence), right


def says(clause, labels, words):
    """Whether labels hold the clause: whole, split, in a number, or run together with `words`."""
    before, found, after = "".join(labels).partition(clause.text)
    rests = {before, after} - {"", *labels}
    if clause.text in labels or (clause.open_ended and any(clause.text in own for own in labels)):
        return True
    return bool(found) and (not rests or {found, *rests} <= words)


def overlap(box, other):
    return box[0] < other[2] and other[0] < box[2] and box[1] < other[3] and other[1] < box[3]


def fit(examples, names):
    """Logistic regression, with a slight ridge."""
    x = np.array([[features[name] for name in names] for features, _ in examples], float)
    y = np.array([right for _, right in examples], float)

    def loss(weights):
        logits = x @ weights
        value = (np.logaddexp(0, logits) - y * logits).sum() + RIDGE * weights @ weights
        return value, x.T @ (expit(logits) - y) + 2 * RIDGE * weights

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="BFGS").x
    return dict(zip(names, weights.round(2).tolist(), strict=True))
