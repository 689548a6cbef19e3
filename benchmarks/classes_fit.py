"""Fit the constants of pagehound/classification/calibration.py on half of each set's classes.

`python -m benchmarks.classes_fit DATA` prints them.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_expit, log_softmax

from benchmarks import class_sets
from pagehound.classification.features import Features
from pagehound.classification.ridge import Ridge

DRAWS = 4
STRANGER_COST = 3  # letting a stranger through, against sending a member to review


def trials(chosen, counts):
    """(cascade, label, page against its examples). A stranger's label is None."""
    for count in counts:
        for seed in range(DRAWS):
            examples, tests = chosen.draw(count, seed)
            cascade = class_sets.teach(examples).cascade()
            for label, sample in [*tests, *((None, sample) for sample in chosen.strangers)]:
                likeness = cascade.gallery.compare(Features(sample.evidence(read=True)))
                yield cascade, label, cascade.gallery.with_text(likeness)


def face_pairs(chosen):
    """Members against their own class's nearest example, and strangers against any class's."""
    for cascade, label, likeness in trials(chosen, (1, 2, 3)):
        gallery = cascade.gallery
        own = gallery.classes == gallery.labels.index(label) if label else True
        index = int(np.where(own, gallery.similarity(likeness), -1).argmax())
        face = cascade.faces.of(index)
        recall = face.wording.recall(likeness.page.wording)
        yield label is not None, not face.kin, np.where(own, likeness.arranged, -1).max(), *recall


def logistic(sets, columns):
    """Each set weighs the same. Slopes are positive, and shrunk since sets can be separable."""
    rows = np.vstack(sets)
    signs, inputs = 2 * rows[:, 0] - 1, rows[:, columns]
    members = [found[:, 0] == 1 for found in sets]
    weights = np.concatenate(
        [np.where(m, 1 / m.sum(), STRANGER_COST / (~m).sum()) for m in members]
    )

    def loss(beta):
        logits = beta[0] + inputs @ beta[1:]
        return -weights @ log_expit(signs * logits) / len(sets) + 3e-5 * beta[1:] @ beta[1:]

    bounds = [(None, None)] + [(0, None)] * len(columns)
    return tuple(minimize(loss, np.zeros(len(bounds)), bounds=bounds).x.round(1).tolist())


def sharpness(sets, text):
    cases = []
    for chosen, counts in sets:
        scores, truth, last = [], [], None
        for cascade, label, likeness in trials(chosen, counts):
            gallery = cascade.gallery
            if cascade is not last:
                gram, last = gallery.gram(np.arange(len(gallery)), text=text), cascade
                ridge = Ridge(gram, gallery.classes, gallery.documents, gallery.positions, 1)
            if label:
                scores.append(ridge.scores(gallery.kernel(likeness, text=text)))
                truth.append(gallery.labels.index(label))
        cases.append((np.array(scores), np.array(truth)))

    def loss(value):
        return -sum(log_softmax(value * s, axis=1)[np.arange(len(t)), t].mean() for s, t in cases)

    return round(float(minimize_scalar(loss, bounds=(1, 30)).x), 1)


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
    pairs = [np.array(list(face_pairs(chosen))) for chosen in (receipts, forms, invoices)]
    # Invoices on one template are laid out alike by design, so they say nothing of layout.
    print("LAYOUT_MATCH =", logistic(pairs[:2], [2]))
    print("TEXT_MATCH =", logistic([found[found[:, 1] == 0] for found in pairs], [3, 4, 5, 6]))
    print("LONE_TEXT_MATCH =", logistic([found[found[:, 1] == 1] for found in pairs], [3, 4, 5, 6]))
    sets = [(receipts, (1, 3)), (genres, (1, 3, 10))]
    print("SHARPNESS =", {text: sharpness(sets, text) for text in (False, True)})


if __name__ == "__main__":
    fit(Path(sys.argv[1]))
