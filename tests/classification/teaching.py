"""Drawn pages as evidence, and classifiers taught with them."""

import random
from dataclasses import replace
from functools import cache, partial

import numpy as np

from pagehound.classification.classifier import Classifier
from pagehound.classification.evidence import PageEvidence, WordBoxes
from pagehound.classification.examples import Examples
from pagehound.imaging.files import open_pages
from pagehound.layout.describe import describe_page
from tests.classification import paperwork


def evidence(sheet):
    with open_pages(sheet.file) as pages:
        descriptor = describe_page(pages.page(0)).descriptor
    return PageEvidence(descriptor, sheet.text, partial(WordBoxes, sheet.words))


@cache
def form(template, copy, title=None):
    return evidence(paperwork.form(template, copy, title))


@cache
def invoice(template, supplier, copy):
    return evidence(paperwork.invoice(template, supplier, copy))


@cache
def issued(supplier, kind, copy, stamp=None):
    pen = supplier.document(kind, copy, stamp=stamp)
    return evidence(pen.scan(random.Random(f"{supplier} {kind} {copy}")))


def unread(page):
    return replace(page, text=None)


def examples_of(documents, loaded=None):
    """From (label, page, more pages...) in the order of labelling. `loaded` logs fetched rows."""
    labels = sorted({label for label, *_ in documents})
    entries = [
        (number, position, labels.index(label))
        for number, (label, *pages) in enumerate(documents)
        for position in range(len(pages))
    ]
    pages = [page for _, *pages in documents for page in pages]
    numbers, positions, classes = np.array(entries, int).reshape(-1, 3).T

    def load(rows):
        if loaded is not None:
            loaded.extend(rows.tolist())
        return [pages[row] for row in rows]

    return Examples(np.arange(len(pages)), numbers, positions, labels, classes, numbers, load)


def taught(documents):
    classifier = Classifier()
    classifier.learn(examples_of(documents))
    return classifier


def label_of(classifier, *pages):
    return classifier.classify(pages).label(0.9)
