"""What must wait for review: another title, another genre, and another issuer who is not read.

This calls the engine, at the default `min_confidence`.
"""

from collections import defaultdict

import numpy as np

from benchmarks import class_sets
from benchmarks.class_sets import ClassSet, teach
from benchmarks.report import table
from tests.classification.suppliers import UNLISTED

DRAWS = 16
MIN_CONFIDENCE = 0.9


def labelled(classifier, samples, *, read=True):
    verdicts = (classifier.classify([sample.evidence(read=read)]) for sample in samples)
    return [verdict.label(MIN_CONFIDENCE) is not None for verdict in verdicts]


def share(flags):
    return f"{100 * np.mean(flags):.1f} of {len(flags):,}"


def other_titles():
    found = defaultdict(lambda: ([], []))
    for supplier, invoices, others in class_sets.families():
        languages = "Estonian, Swahili (not listed)" if supplier.language in UNLISTED else "Listed"
        for count in (1, 3):
            classifier = teach([("invoice", sample) for sample in invoices[:count]])
            members, strangers = found[languages, count]
            members += labelled(classifier, invoices[3:])
            strangers += labelled(classifier, others)
    rows = [[*case, *map(share, flags)] for case, flags in found.items()]
    header = ["Languages", "Examples", "Its invoices", "Its other documents (target: 0)"]
    table("One supplier's invoices taught, % labelled", header, rows)


def new_suppliers():
    rows = []
    for language in ("en", "et"):
        pairs = list(class_sets.many_suppliers(language))
        for count in (3, 5, 10):
            members, strangers = [], []
            for seed in range(DRAWS):
                order = np.random.default_rng(seed).permutation(len(pairs))
                classifier = teach([("invoice", pairs[at][0]) for at in order[:count]])
                members += labelled(classifier, [pairs[at][0] for at in order[count:]])
                strangers += labelled(classifier, [other for _, other in pairs])
            rows.append([language, count, share(members), share(strangers)])
    header = ["Language", "Suppliers taught", "New suppliers' invoices"]
    header += ["Anyone's other documents (target: 0)"]
    table("A lone class of invoices, % labelled", header, rows)


def among_genres(genres, taught, count):
    """Whether pages of the taught genres get a label, and whether those of the rest do.

    Each draw tests a quarter of the pages.
    """
    members, strangers = [], []
    for seed in range(DRAWS):
        # Every genre takes its turn to be taught.
        order = np.random.default_rng(seed // len(genres)).permutation(list(genres))
        names = np.roll(order, seed).tolist()
        examples, tests = ClassSet({n: genres[n] for n in names[:taught]}, []).draw(count, seed)
        classifier = teach(examples)
        others = [sample for name in names[taught:] for sample in genres[name]]
        members += labelled(classifier, [sample for _, sample in tests[seed % 4 :: 4]])
        strangers += labelled(classifier, others[seed % 4 :: 4])
    return members, strangers


def other_genres(data):
    genres = class_sets.genres(data)
    half = dict(list(genres.classes.items())[1::2])

    def row(title, chosen, taught):
        cases = [among_genres(chosen, taught, count) for count in (1, 3, 10, 25)]
        cells = (f"{100 * np.mean(out):.1f} ({100 * np.mean(own):.0f})" for own, out in cases)
        return [title, taught, *cells]

    rows = [row("Every other one", half, taught) for taught in (1, 4)]
    rows += [row("All", genres.classes, taught) for taught in (1, 4, 8, 14)]
    header = ["Genres", "Taught", "1 example a genre", "3", "10", "25"]
    table("Other genres labelled, % (target: at most 2), and the taught ones", header, rows)


def other_issuers_unread():
    chosen = class_sets.invoices()
    rows = []
    for count in (1, 3, 5):
        strangers = []
        for label, samples in chosen.classes.items():
            classifier = teach([(label, sample) for sample in samples[:count]], read=False)
            others = [sample for sample in chosen.samples if sample not in samples]
            strangers += labelled(classifier, others, read=False)
        rows.append([count, share(strangers)])
    header = ["Examples", "Other suppliers' invoices (target: 0)"]
    table("One supplier taught, with `read_text` false, % labelled", header, rows)


def run(data):
    other_titles()
    new_suppliers()
    other_genres(data)
    other_issuers_unread()
