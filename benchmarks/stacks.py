"""Boundary F1 of `split=auto` on stacks of tax forms of one to three pages."""

import io
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import class_sets, forms
from benchmarks.class_sets import Sample
from benchmarks.classes import spread
from benchmarks.report import table
from benchmarks.timing import ok
from benchmarks.uploaded import Uploaded
from pagehound.classification.splitting import split_stack
from pagehound.queries.sent_file import MAX_ASKED_PAGES
from tests.serving import serve

DRAWS = 5
DOCUMENTS = 60
COPIES = 3  # of each template: one is taught, and the others are stacked
TWO_OF_A_KIND = 0.2
# Title, pages taught of each form, forms left unknown, and whether pages are read.
CASES = [
    ("Whole documents", 3, 0, True),
    ("First pages", 1, 0, True),
    ("Whole documents; 5 forms unknown", 3, 5, True),
    ("First pages; 5 forms unknown", 1, 5, True),
    ("Whole documents; nothing is read", 3, 0, False),
    ("First pages; nothing is read", 1, 0, False),
]


def draw_stack(every_form, copies, random, two_sided):
    """Pages, with None for a blank back, and the index at which each document starts."""
    pages, starts, templates = [], [], None
    for _ in range(DOCUMENTS):
        if templates is None or random.random() > TWO_OF_A_KIND:
            templates = every_form[random.integers(len(every_form))]
        starts.append(len(pages))
        copy = int(random.choice(copies))
        for template in templates:
            pages += [class_sets.filled(template, copy), *([] if two_sided else [None])]
        pages += [None] * (len(pages) % 2)
    return pages, starts


def boundary_f1(found, starts):
    """The start of the stack is no boundary."""
    found, true = set(found) - {0}, set(starts) - {0}
    return 2 * len(found & true) / (len(found) + len(true))


def bind(pages):
    """Samples, or None for a blank page, as one TIFF."""
    blank = Image.new("1", (1700, 2200), 1)
    first, *others = (Image.open(io.BytesIO(page.file())) if page else blank for page in pages)
    file = io.BytesIO()
    first.save(file, "TIFF", compression="group4", save_all=True, append_images=others)
    return file.getvalue()


def over_http(service, every_form):
    """The target's row."""
    documents = {}
    for templates, copy in product(every_form, range(COPIES)):
        pages = [class_sets.filled(template, copy) for template in templates]
        documents[Sample(templates[0].name, partial(bind, pages))] = copy, pages
    collection, scores = Uploaded(service, "stacks", documents), []
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        copy, *others = random.permutation(COPIES).tolist()
        collection.teach([(d.name, d) for d, (own, _) in documents.items() if own == copy])
        stack, starts = draw_stack(every_form, others, random, two_sided=False)
        file = bind(stack[:MAX_ASKED_PAGES])
        answer = service.client.post(f"{collection.url}/classify?split=auto", files={"file": file})
        found = [segment["first_page"] - 1 for segment in ok(answer).json()["segments"]]
        scores.append(boundary_f1(found, [at for at in starts if at < MAX_ASKED_PAGES]))
    return ["Whole documents, through HTTP", spread(scores), ""]


def by_engine(every_form, title, depth, unknown, read):
    """Through HTTP, each of these stacks would be read afresh."""
    scores = {False: [], True: []}
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        copy, *others = random.permutation(COPIES).tolist()
        documents = []
        for at in random.permutation(len(every_form))[unknown:]:
            templates = every_form[at][:depth]
            documents.append((templates[0].name, *(class_sets.filled(f, copy) for f in templates)))
        classifier = class_sets.teach(documents, read=read)
        for two_sided, found in scores.items():
            stack, starts = draw_stack(every_form, others, random, two_sided)
            cuts = split_stack(classifier, [page and page.evidence(read=read) for page in stack])
            found.append(boundary_f1([cut.start for cut in cuts], starts))
    return [title, *map(spread, scores.values())]


def run(data):
    every_form = list(forms.forms(data).values())
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder) / "data") as service:
        rows = [over_http(service, every_form)]
    table(
        f"Boundary F1 in %, one example a form, {DRAWS} stacks of {DOCUMENTS} (target: 97)",
        ["Examples", "Every back blank", "Printed on both sides"],
        rows + [by_engine(every_form, *case) for case in CASES],
    )
