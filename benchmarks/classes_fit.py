"""Fit the constants of pagehound/classification/calibration.py on half of each set's classes.

`python -m benchmarks.classes_fit DATA` prints them.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from benchmarks import class_sets
from pagehound.classification.calibration import crowding
from pagehound.classification.features import Features
from pagehound.classification.ridge import Ridge

DRAWS = 4
STRANGER_COST = 2  # letting a stranger through, against sending a member to review


def trials(chosen, counts):
    """(cascade, label, page against its examples). A stranger's label is None."""
    for count in counts:
        for seed in range(DRAWS):
            examples, tests = chosen.draw(count, seed)
            cascade = class_sets.teach(examples).cascade()
            for label, sample in [*tests, *((None, sample) for sample in chosen.strangers)]:
                likeness = cascade.gallery.compare(Features(sample.evidence(read=True)))
                yield cascade, label, cascade.gallery.with_text(likeness)


def template_pairs(chosen):
    """Members against their own class's nearest example, and strangers against any class's."""
    for cascade, label, likeness in trials(chosen, (1, 2, 3)):
        gallery = cascade.gallery
        own = gallery.classes == gallery.labels.index(label) if label else True
        index = int(np.where(own, gallery.similarity(likeness), -1).argmax())
        lone = cascade.templates.is_lone(index)
        recall = cascade.templates.of(index).wording.recall(likeness.page.wording)
        yield label is not None, lone, -likeness.distances.min(where=own, initial=1), *recall


def logistic(sets, columns):
    """Each set weighs the same. Slopes are positive, and shrunk since sets can be separable."""
    rows = np.vstack(sets)
    signs, inputs = 2 * rows[:, 0] - 1, rows[:, columns]
    members = [found[:, 0] == 1 for found in sets]
    weights = np.concatenate([np.where(m, 1, STRANGER_COST) / len(m) for m in members])

    def loss(beta):
        logits = beta[0] + inputs @ beta[1:]
        return -weights @ log_expit(signs * logits) / len(sets) + 2e-5 * beta[1:] @ beta[1:]

    bounds = [(None, None)] + [(0, None)] * len(columns)
    return tuple(minimize(loss, np.zeros(len(bounds)), bounds=bounds).x.round(1).tolist())


def ridge_scores(chosen, count, text):
    scores, truth, last = [], [], None
    for cascade, label, likeness in trials(chosen, [count]):
        gallery = cascade.gallery
        if cascade is not last:
            gram, last = gallery.gram(np.arange(len(gallery)), text=text), cascade
            ridge = Ridge(gram, gallery.classes, gallery.documents, gallery.positions, 1)
        if label:
            scores.append(ridge.scores(gallery.kernel(likeness, text=text)))
            truth.append(gallery.labels.index(label))
    return np.array(scores), np.array(truth)


def sharpness(sets):
    cases = [
        (text, count, *ridge_scores(chosen, count, text))
        for chosen, counts in sets
        for count in counts
        for text in (False, True)
    ]

    def loss(values):
        total = 0
        for text, count, scores, truth in cases:
            logits = values[int(text)] * crowding(scores.shape[1]) * count ** -values[2] * scores
            total -= log_softmax(logits, axis=1)[np.arange(len(truth)), truth].mean()
        return total

    return minimize(loss, [10, 20, 0]).x.round(2).tolist()


def fit(data):
    receipts, forms, invoices, genres = (
        chosen.tuning_half()
        for chosen in (
            class_sets.receipts(data),
            class_sets.tax_forms(data),
            class_sets.invoices(),
            class_sets.genres(data),
        )
    )
    # On the last template only a name differs, and that is not the regressions' to notice.
    invoices = class_sets.ClassSet(dict([*invoices.classes.items()][:-1]), invoices.strangers[:-3])
    pairs = [np.array(list(template_pairs(chosen))) for chosen in (receipts, forms, invoices)]
    # Layout identifies a template only on forms: other shops' receipts and invoices can look alike.
    intercept, slope = logistic(pairs[1:2], [2])
    print("LAYOUT_MATCH =", (intercept, -slope))
    for constant, lone in ("TEXT_MATCH", False), ("LONE_TEXT_MATCH", True):
        print(constant, "=", logistic([found[found[:, 1] == lone] for found in pairs], [3, 4, 5]))
    by_layout, with_text, decay = sharpness([(receipts, (1, 3)), (genres, (1, 3, 10))])
    print("SHARPNESS =", {False: by_layout, True: with_text})
    print("SHARPNESS_DECAY =", decay)


if __name__ == "__main__":
    fit(Path(sys.argv[1]))
