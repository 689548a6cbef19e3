"""The sets on which classification is measured."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from random import Random

import numpy as np

from app.demo.scanner import bad_scan, fax, scan
from benchmarks import forms
from pagehound.classification.evidence import PageEvidence
from pagehound.imaging.files import open_pages
from pagehound.layout.describe import describe_page
from pagehound.words.reader import Reader
from tests.classification import paperwork
from tests.classification.suppliers import KINDS, LANGUAGES, STYLES, Supplier
from tests.classification.teaching import taught

_reader = cache(Reader)


@dataclass(eq=False)
class Sample:
    """A page that is described and read at most once, and only when asked."""

    name: str
    file: Callable[[], bytes]

    @cached_property
    def layout(self):
        with open_pages(self.file()) as pages:
            return describe_page(pages.page(0))

    @cached_property
    def reading(self):
        with open_pages(self.file()) as pages:
            return _reader().read_page(pages.page(0))

    @cached_property
    def text(self):
        return self.reading.text

    def evidence(self, *, read):
        return PageEvidence.of(self.layout.descriptor, self.reading if read else None)


@dataclass
class ClassSet:
    classes: dict[str, list[Sample]]
    strangers: list[Sample]

    @property
    def samples(self):
        return [*chain.from_iterable(self.classes.values()), *self.strangers]

    def tuning_half(self):
        return ClassSet(dict(list(self.classes.items())[::2]), self.strangers[::2])

    def draw(self, count, seed):
        """Examples and test pages, as (label, sample). Each class keeps a page to test."""
        random = np.random.default_rng(seed)
        examples, tests = [], []
        for label, samples in self.classes.items():
            chosen = random.permutation(len(samples))[: min(count, len(samples) - 1)]
            for index, sample in enumerate(samples):
                (examples if index in chosen else tests).append((label, sample))
        return examples, tests


def folder_set(folder, strangers=None):
    """One folder a class."""

    def samples(place):
        return [
            Sample(f"{place.name}/{path.name}", path.read_bytes) for path in sorted(place.iterdir())
        ]

    classes = {place.name: samples(place) for place in sorted(folder.iterdir())}
    return ClassSet(classes, samples(strangers) if strangers else [])


@cache
def receipts(data):
    return folder_set(data / "receipts" / "vendors", data / "receipts" / "others")


@cache
def genres(data):
    return folder_set(data / "rvl-cdip")


@cache
def filled(template, seed):
    return Sample(f"{template.name}/{seed}", partial(template.filled, seed))


def tax_forms(data, copies=7):
    classes = {
        template.name: [filled(template, seed) for seed in range(copies)]
        for template in forms.templates(data)
    }
    return ClassSet(classes, [filled(template, 0) for template in forms.other_templates(data)])


@cache
def invoices():
    """Four templates, each used by two suppliers who are taught and three who are strangers."""

    def sample(supplier, copy):
        draw = partial(paperwork.invoice, supplier // 5, supplier, copy)
        return Sample(f"supplier-{supplier}/{copy}", lambda: draw().file)

    return ClassSet(
        {f"supplier-{n}": [sample(n, copy) for copy in range(7)] for n in range(20) if n % 5 < 2},
        [sample(n, copy) for n in range(20) if n % 5 >= 2 for copy in range(2)],
    )


def teach(documents, *, read=True):
    """The engine's classifier, taught with (label, sample, more samples...) tuples."""
    return taught([(label, *(s.evidence(read=read) for s in pages)) for label, *pages in documents])


@cache
def drawn(supplier, kind, copy, stamp=None):
    """A supplier's document. Good scans, bad scans and faxes take turns."""
    name = f"{supplier.language}-{supplier.style}-{supplier.number}/{kind}-{copy}-{stamp}"

    def file():
        font = "NotoSansCJK-Regular.ttc" if supplier.language in ("ja", "zh") else "DejaVuSans.ttf"
        page = supplier.document(kind, copy, stamp=stamp, font=font).image
        saved = io.BytesIO()
        (scan, bad_scan, fax)[copy % 3](page, Random(name)).save(saved, "TIFF")
        return saved.getvalue()

    return Sample(name, file)


def families():
    """Three styles of title in each language: (supplier, its invoices, its other documents)."""
    for at, language in enumerate(LANGUAGES):
        for number in range(3 * at, 3 * at + 3):
            supplier = Supplier(language, STYLES[number % len(STYLES)], number)
            invoices = [drawn(supplier, "invoice", copy) for copy in range(6)]
            others = [drawn(supplier, kind, number + n) for n, kind in enumerate(KINDS[1:])]
            yield supplier, invoices, others


def many_suppliers(language):
    """Twenty suppliers, each with a template of its own: (an invoice, another document)."""
    for number in range(100, 120):
        supplier = Supplier(language, STYLES[number % len(STYLES)], number)
        yield drawn(supplier, "invoice", number), drawn(supplier, KINDS[1 + number % 6], number)
