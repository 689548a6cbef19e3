"""Boundary F1 of `split=auto` on stacks of tax forms of one to three pages."""

import numpy as np

from benchmarks import class_sets, forms
from benchmarks.classes import spread
from benchmarks.report import table
from pagehound.classification.splitting import split_stack

DRAWS = 5
DOCUMENTS = 60
COPIES = 3  # of each face: one is taught, and the others are stacked
TWO_OF_A_KIND = 0.2


def draw_stack(every_form, copies, random, two_sided):
    """Pages, with None for a blank back, and the index at which each document starts."""
    pages, starts, faces = [], [], None
    for _ in range(DOCUMENTS):
        if faces is None or random.random() > TWO_OF_A_KIND:
            faces = every_form[random.integers(len(every_form))]
        starts.append(len(pages))
        copy = int(random.choice(copies))
        for face in faces:
            pages += [class_sets.filled(face, copy), *([] if two_sided else [None])]
        pages += [None] * (len(pages) % 2)
    return pages, starts


def boundary_f1(classifier, stack, starts, read):
    """The start of the stack is no boundary."""
    pages = [page and page.evidence(read=read) for page in stack]
    found, true = {cut.start for cut in split_stack(classifier, pages)} - {0}, set(starts) - {0}
    return 2 * len(found & true) / (len(found) + len(true))


def run(data):
    every_form = list(forms.forms(data).values())
    rows = []
    for taught, depth, unknown, read in [
        ("Whole documents", 3, 0, True),
        ("First pages", 1, 0, True),
        ("Whole documents; 5 forms unknown", 3, 5, True),
        ("First pages; 5 forms unknown", 1, 5, True),
        ("Whole documents; nothing is read", 3, 0, False),
        ("First pages; nothing is read", 1, 0, False),
    ]:
        scores = {False: [], True: []}
        for seed in range(DRAWS):
            random = np.random.default_rng(seed)
            copy, *others = random.permutation(COPIES).tolist()
            documents = []
            for at in random.permutation(len(every_form))[unknown:]:
                faces = every_form[at][:depth]
                documents.append((faces[0].name, *(class_sets.filled(f, copy) for f in faces)))
            classifier = class_sets.teach(documents, read=read)
            for two_sided, found in scores.items():
                stack, starts = draw_stack(every_form, others, random, two_sided)
                found.append(boundary_f1(classifier, stack, starts, read))
        rows.append([taught, *map(spread, scores.values())])
    table(
        f"Boundary F1 in %, one example a form, {DRAWS} stacks of {DOCUMENTS} (target: 97)",
        ["Examples", "Every back blank", "Printed on both sides"],
        rows,
    )
