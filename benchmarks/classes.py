"""Accuracy, review rate, strangers and calibration of classes taught by a few examples."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from benchmarks import class_sets
from benchmarks.class_sets import ClassSet, ask, teach
from benchmarks.report import plot, table

DRAWS = 10
MIN_CONFIDENCE = 0.9


def nearest_neighbour(examples, tests):
    """The run-length paper's classifier, on the same descriptors."""
    known, asked = (np.array([s.layout.descriptor for _, s in part]) for part in (examples, tests))
    return [examples[index][0] for index in (asked @ known.T).argmax(axis=1)]


def word_counts(examples, tests, seed, hidden=100, steps=60):
    """Counts of words and word pairs into a one-layer perceptron trained by Adam."""

    def terms(sample):
        words = re.findall(r"\w\w+", sample.text.lower())
        return Counter([*words, *pairwise(words)])

    known, asked = ([terms(sample) for _, sample in part] for part in (examples, tests))
    common = Counter(term for page in known for term in page).most_common(3000)
    x, queries = (
        np.array([[page.get(term, 0) for term, _ in common] for page in part], np.float32)
        for part in (known, asked)
    )
    labels, classes = np.unique([label for label, _ in examples], return_inverse=True)
    random = np.random.default_rng(seed)
    shapes = (len(common), hidden), (hidden, len(labels))
    layers = [random.uniform(-1, 1, s).astype(np.float32) * (6 / sum(s)) ** 0.5 for s in shapes]
    moments = [np.zeros((2, *shape), np.float32) for shape in shapes]
    for step in range(1, steps + 1):
        inner = np.maximum(x @ layers[0], 0)
        logits = inner @ layers[1]
        error = np.exp(logits - logits.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(x)), classes] -= 1
        gradients = x.T @ (error @ layers[1].T * (inner > 0)), inner.T @ error
        for layer, (mean, square), gradient in zip(layers, moments, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            layer -= 1e-3 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return labels[(np.maximum(queries @ layers[0], 0) @ layers[1]).argmax(axis=1)]


def calibration_error(confidences, right, bins=10):
    places = np.minimum(confidences * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, confidences - right)).sum() / len(right))


def measure(chosen, count, seed, *, peers=True):
    """One draw's figures, as shares."""
    examples, tests = chosen.draw(count, seed)
    classifier = teach(examples)
    truth = np.array([label for label, _ in tests])
    verdicts = [ask(classifier, sample) for _, sample in tests]
    right = np.array([verdict.candidates[0][0] for verdict in verdicts]) == truth
    confidences = np.array([verdict.candidates[0][1] for verdict in verdicts])
    labelled = np.array([verdict.label(MIN_CONFIDENCE) is not None for verdict in verdicts])
    figures = {
        "right": right.mean(),
        "labelled": labelled.mean(),
        "wrong label": (labelled & ~right).mean(),
        "layout": np.mean([not verdict.used_text for verdict in verdicts]),
        "calibration": calibration_error(confidences, right),
        "outcomes": (confidences, right),
    }
    if peers:
        figures["neighbour"] = np.mean(nearest_neighbour(examples, tests) == truth)
        figures["words"] = np.mean(word_counts(examples, tests, seed) == truth)
    return figures


def strangers_labelled(chosen, count, seed, taught=None):
    """With `taught`, only so many classes are; a page of each of the rest is a stranger too."""
    names = np.random.default_rng(seed).permutation(list(chosen.classes)).tolist()
    kept = names[:taught]
    examples, _ = ClassSet({name: chosen.classes[name] for name in kept}, []).draw(count, seed)
    left_out = [chosen.classes[name] for name in names[len(kept) :]]
    strangers = chosen.strangers + [samples[seed % len(samples)] for samples in left_out]
    classifier = teach(examples)
    return np.mean([ask(classifier, page).label(MIN_CONFIDENCE) is not None for page in strangers])


def spread(shares):
    return f"{100 * np.mean(shares):.1f} ± {100 * np.std(shares):.1f}"


def run(data):
    forms, receipts = class_sets.tax_forms(data), class_sets.receipts(data)
    invoices, genres = class_sets.invoices(), class_sets.genres(data)
    cases = [
        ("Tax forms", forms, 1, "99.5 right"),
        ("Tax forms", forms, 5, "100 right, 95 by layout"),
        ("Receipts", receipts, 1, "99 right"),
        ("Receipts", receipts, 3, "95 labelled"),
        ("Invoices, two suppliers a template", invoices, 1, "no wrong label"),
        ("Invoices, two suppliers a template", invoices, 3, "no wrong label"),
        ("RVL-CDIP", genres, 1, ""),
        ("RVL-CDIP", genres, 10, "64 right, calibration error 0.07"),
    ]
    shares = ["right", "neighbour", "words", "labelled", "wrong label", "layout"]
    rows = []
    for name, chosen, count, target in cases:
        draws = [measure(chosen, count, seed) for seed in range(DRAWS)]
        errors = [draw["calibration"] for draw in draws]
        cells = [spread([draw[share] for draw in draws]) for share in shares]
        rows.append([name, count, *cells, f"{np.mean(errors):.3f} ± {np.std(errors):.3f}", target])
    header = ["Set", "Examples a class", "Best candidate right", "Nearest neighbour (the paper)"]
    header += ["Word counts + MLP", "Labelled without review", "Given a wrong label"]
    header += ["By layout alone", "Calibration error", "Target"]
    table(f"Classes, % of test pages, over {DRAWS} draws of examples", header, rows)
    reliability(*np.hstack([draw["outcomes"] for draw in draws]))

    rows = []
    for name, chosen, count in [("Tax forms", forms, 1), ("Tax forms", forms, 5)]:
        # These need no text, so many more copies can be tested.
        many, draws = class_sets.tax_forms(data, copies=25), []
        for seed in range(DRAWS):
            classifier = teach(chosen.draw(count, seed)[0])
            answers = [
                (label, classifier.classify([sample.evidence(read=False)]))
                for label, samples in many.classes.items()
                for sample in samples[len(chosen.classes[label]) :]
            ]
            draws.append([(v.candidates[0][0] == label, v.settled) for label, v in answers])
        right, settled = np.transpose(draws, (2, 0, 1))
        figures = right, settled, settled & ~right
        rows.append([name, count, right.shape[1], *(spread(x.mean(axis=1)) for x in figures)])
    header = ["Set", "Examples a class", "Pages", "Right", "Settled", "Settled wrongly"]
    table("More copies, without reading them, %", header, rows)

    cases = [
        ("Other shops; 9 vendors taught", receipts, None),
        ("Other shops and vendors; 1 taught", receipts, 1),
        ("Form faces left out; 10 taught", forms, 10),
        ("Form faces left out; 1 taught", forms, 1),
        ("Other suppliers on the taught templates; 8 taught", invoices, None),
        ("Other suppliers; 1 taught", invoices, 1),
    ]
    rows = [
        [name]
        + [
            spread([strangers_labelled(chosen, count, seed, taught) for seed in range(DRAWS)])
            for count in (1, 3, 5)
        ]
        for name, chosen, taught in cases
    ]
    header = ["Strangers", "1 example a class", "3 examples", "5 examples"]
    table("Strangers given a label, % (target: at most 1)", header, rows)


def reliability(confidences, right):
    places = np.minimum(confidences * 10, 9).astype(int)
    used = [places == place for place in np.unique(places)]
    with plot("confidence") as axes:
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
        axes.plot([confidences[at].mean() for at in used], [right[at].mean() for at in used], "o-")
        axes.set(xlabel="Confidence", ylabel="Share right", title="RVL-CDIP, 10 examples a class")
