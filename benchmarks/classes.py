"""Accuracy, review rate, strangers and calibration of classes, through HTTP."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import class_sets
from benchmarks.class_peers import nearest_neighbour, word_counts
from benchmarks.class_sets import ClassSet
from benchmarks.report import plot, table
from benchmarks.uploaded import Uploaded
from tests.serving import serve

DRAWS = 10
FORMS, RECEIPTS, INVOICES, GENRES = "Tax forms", "Receipts", "Invoices", "RVL-CDIP"
CASES = [
    (FORMS, 1, "99.5 right"),
    (FORMS, 5, "100 right, 95 by layout"),
    (RECEIPTS, 1, "99 right"),
    (RECEIPTS, 3, "95 labelled"),
    (INVOICES, 1, "no wrong label"),
    (INVOICES, 3, "no wrong label"),
    (GENRES, 1, ""),
    (GENRES, 10, "64 right, calibration error 0.07"),
]
STRANGERS = [
    ("Other shops; 9 vendors taught", RECEIPTS, None),
    ("Other shops and vendors; 1 taught", RECEIPTS, 1),
    ("Form templates left out; 10 taught", FORMS, 10),
    ("Form templates left out; all 20 first pages taught", FORMS, None),
    ("Form templates left out; 1 taught", FORMS, 1),
    ("Other suppliers on the taught templates; 8 taught", INVOICES, None),
    ("Other suppliers; 1 taught", INVOICES, 1),
]
MISFILED = "others/173.jpg"  # a receipt of Domino's, which is one of the vendors


def spread(shares):
    return f"{100 * np.mean(shares):.1f} ± {100 * np.std(shares):.1f}"


def calibration_error(confidences, right, bins=10):
    places = np.minimum(confidences * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, confidences - right)).sum() / len(right))


def measure(collection, examples, tests):
    """For each figure, whether it holds of each test; and their confidences."""
    collection.teach(examples)
    answers = [collection.classify(sample) for _, sample in tests]
    truth = np.array([label for label, _ in tests])
    right = np.array([answer["candidates"][0]["label"] for answer in answers]) == truth
    labelled = np.array([answer["label"] is not None for answer in answers])
    return {
        "right": right,
        "labelled": labelled,
        "wrong label": labelled & ~right,
        "layout": np.array([answer["evidence"] == "layout" for answer in answers]),
        "confidence": np.array([answer["confidence"] for answer in answers]),
    }


def cells(draws, *figures):
    return [spread([draw[figure].mean() for draw in draws]) for figure in figures]


def accuracy(sets, collections):
    rows = []
    for name, count, target in CASES:
        draws = []
        for seed in range(DRAWS):
            examples, tests = sets[name].draw(count, seed)
            truth = np.array([label for label, _ in tests])
            peers = {
                "neighbour": nearest_neighbour(examples, tests) == truth,
                "words": word_counts(examples, tests, seed) == truth,
            }
            draws.append(measure(collections[name], examples, tests) | peers)
        errors = [calibration_error(draw["confidence"], draw["right"]) for draw in draws]
        shares = cells(draws, "right", "neighbour", "words", "labelled", "wrong label", "layout")
        rows.append([name, count, *shares, f"{np.mean(errors):.3f} ± {np.std(errors):.3f}", target])
    header = ["Set", "Examples a class", "Best candidate right", "Nearest neighbour (the paper)"]
    header += ["Word counts + MLP", "Labelled without review", "Given a wrong label"]
    header += ["By layout alone", "Calibration error", "Target"]
    table(f"Classes, % of test pages, over {DRAWS} draws of examples", header, rows)
    reliability(*np.hstack([[draw["confidence"], draw["right"]] for draw in draws]))


def reliability(confidences, right):
    places = np.minimum(confidences * 10, 9).astype(int)
    used = [places == place for place in np.unique(places)]
    with plot("confidence") as axes:
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
        axes.plot([confidences[at].mean() for at in used], [right[at].mean() for at in used], "o-")
        axes.set(xlabel="Confidence", ylabel="Share right", title="RVL-CDIP, 10 examples a class")


def strangers_labelled(collection, chosen, count, taught):
    """By draw and name. If only `taught` classes are, a page of each of the rest is a stranger."""
    draws = []
    for seed in range(DRAWS):
        names = np.random.default_rng(seed).permutation(list(chosen.classes)).tolist()
        kept = names[:taught]
        collection.teach(ClassSet({n: chosen.classes[n] for n in kept}, []).draw(count, seed)[0])
        left_out = [chosen.classes[name] for name in names[len(kept) :]]
        pages = chosen.strangers + [samples[seed % len(samples)] for samples in left_out]
        draws.append({page.name: collection.classify(page)["label"] is not None for page in pages})
    return draws


def stranger_share(draws, without=None):
    return spread([np.mean([draw[name] for name in draw if name != without]) for draw in draws])


def strangers(sets, collections):
    rows = []
    for title, name, taught in STRANGERS:
        columns = [strangers_labelled(collections[name], sets[name], n, taught) for n in (1, 3, 5)]
        rows.append([title, *map(stranger_share, columns)])
        if name == RECEIPTS and not taught:
            shares = [stranger_share(draws, without=MISFILED) for draws in columns]
            rows.append([f"The same without `{MISFILED}`, which is a vendor's", *shares])
    header = ["Strangers", "1 example a class", "3 examples", "5 examples"]
    table("Strangers given a label, % (target: at most 1)", header, rows)


def without_text(service, sets):
    rows = []
    for number, name in enumerate((FORMS, RECEIPTS, INVOICES)):
        chosen = sets[name]
        collection = Uploaded(service, f"unread-{number}", chosen.samples, read_text=False)
        for count in (1, 5):
            draws = [measure(collection, *chosen.draw(count, seed)) for seed in range(DRAWS)]
            rows.append([name, count, *cells(draws, "right", "labelled", "wrong label")])
            for taught in None, 1:
                found = strangers_labelled(collection, chosen, count, taught)
                rows[-1].append(stranger_share(found))
    header = ["Set", "Examples a class", "Best candidate right", "Labelled without review"]
    header += ["Given a wrong label", "Strangers given a label", "The same, one class taught"]
    table("With `read_text` false, %", header, rows)


def more_copies(few, many):
    """Through the engine, which can say what layout settles without reading the rest."""
    rows = []
    for count in (1, 5):
        draws = []
        for seed in range(DRAWS):
            classifier = class_sets.teach(few.draw(count, seed)[0])
            verdicts = [
                (label, classifier.classify([sample.evidence(read=False)]))
                for label, samples in many.classes.items()
                for sample in samples[len(few.classes[label]) :]
            ]
            draws.append([(v.candidates[0][0] == label, v.settled) for label, v in verdicts])
        right, settled = np.transpose(draws, (2, 0, 1))
        figures = right, settled, settled & ~right
        rows.append([FORMS, count, right.shape[1], *(spread(x.mean(axis=1)) for x in figures)])
    header = ["Set", "Examples a class", "Pages", "Right", "Settled", "Settled wrongly"]
    table("More copies, without reading them, %", header, rows)


def run(data):
    sets = {
        FORMS: class_sets.tax_forms(data),
        RECEIPTS: class_sets.receipts(data),
        INVOICES: class_sets.invoices(),
        GENRES: class_sets.genres(data),
    }
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder) / "data") as service:
        collections = {}
        for number, (name, chosen) in enumerate(sets.items()):
            collections[name] = Uploaded(service, f"set-{number}", chosen.samples)
            for sample in chosen.samples:
                sample.text = collections[name].text(sample)
        accuracy(sets, collections)
        strangers(sets, collections)
        without_text(service, sets)
    more_copies(sets[FORMS], class_sets.tax_forms(data, copies=25))
