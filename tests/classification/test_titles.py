from dataclasses import replace
from functools import partial
from random import Random

import pytest

from pagehound.classification.document_types import types_named
from pagehound.classification.evidence import WordBoxes
from pagehound.words.folding import fold
from tests.classification.suppliers import KINDS, LANGUAGES, STYLES, UNLISTED, Supplier
from tests.classification.teaching import evidence, issued, label_of, taught

CASES = [
    *(Supplier(language, STYLES[(n + 1) % len(STYLES)], n) for n, language in enumerate(LANGUAGES)),
    *(Supplier("sw", style, 20 + n) for n, style in enumerate(STYLES)),
]


def invoices(supplier, copies=3):
    return [("invoice", issued(supplier, "invoice", copy)) for copy in range(copies)]


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("supplier", CASES, ids=lambda case: f"{case.language}-{case.style}")
def test_a_suppliers_other_documents_do_not_get_the_label_of_its_invoices(supplier, copies):
    classifier = taught(invoices(supplier, copies))
    assert label_of(classifier, issued(supplier, "invoice", 5)) == "invoice"
    for kind in KINDS[1:]:
        assert classifier.classify([issued(supplier, kind, 0)]).label(0) is None, kind


@pytest.mark.parametrize("supplier", CASES[::6], ids=lambda case: case.language)
def test_one_example_shows_that_a_class_spans_a_title(supplier):
    classifier = taught([*invoices(supplier), ("invoice", issued(supplier, "credit note", 0))])
    assert label_of(classifier, issued(supplier, "credit note", 1)) == "invoice"
    assert label_of(classifier, issued(supplier, "invoice", 5)) == "invoice"
    assert label_of(classifier, issued(supplier, "quotation", 0)) is None


@pytest.mark.parametrize("supplier", CASES[::6], ids=lambda case: case.language)
def test_the_title_parts_two_classes_on_one_template(supplier):
    classifier = taught([*invoices(supplier), ("quotation", issued(supplier, "quotation", 0))])
    for kind in "invoice", "quotation":
        assert label_of(classifier, issued(supplier, kind, 5)) == kind
    assert label_of(classifier, issued(supplier, "reminder", 0)) is None


@pytest.mark.parametrize(
    ("title", "place"),
    [
        ("Kreditine PVM saskaita faktura", 60),
        ("PVM saskaita faktura, isankstine", 60),
        ("Priminimas", 700),
    ],
)
def test_a_title_that_gains_a_word_or_moves_is_another(title, place):
    def page(copy, title="PVM saskaita faktura", place=60):
        pen = Supplier("et", "untitled").document("invoice", copy)
        pen.write(place, 320, title, 36)
        return evidence(pen.scan(Random(copy)))

    classifier = taught([("invoice", page(copy)) for copy in range(3)])
    assert label_of(classifier, page(5)) == "invoice"
    assert label_of(classifier, page(5, title, place)) is None


def test_a_stamp_is_no_title():
    supplier = Supplier("en", "large")
    stamped = issued(supplier, "invoice", 5, "RECEIVED")
    assert label_of(taught(invoices(supplier)), stamped) == "invoice"


def test_the_title_of_a_turned_page_is_found():
    def turned(page):
        lines = page.boxes().lines
        lines = [[(word, (-y1, x0, -y0, x1)) for word, (x0, y0, x1, y1) in x] for x in lines]
        return replace(page, boxes=partial(WordBoxes, lines, 90))

    supplier = CASES[-1]
    classifier = taught(invoices(supplier))
    assert label_of(classifier, turned(issued(supplier, "invoice", 5))) == "invoice"
    assert label_of(classifier, turned(issued(supplier, "order", 0))) is None


@pytest.mark.parametrize("language", ["en", "et"])
def test_a_lone_class_takes_new_suppliers_invoices_but_not_their_other_documents(language):
    suppliers = [Supplier(language, STYLES[n % 3], 40 + n) for n in range(12)]
    classifier = taught([("invoice", issued(one, "invoice", 0)) for one in suppliers[:6]])
    for new, kind in zip(suppliers[6:], KINDS[1:], strict=True):
        assert label_of(classifier, issued(new, "invoice", 0)) == "invoice"
        assert label_of(classifier, issued(new, kind, 0)) is None, kind


@pytest.mark.parametrize(
    ("heading", "types"),
    [
        ("FACTURE PRO-FORMA", {"pro_forma"}),
        ("G U T S C H R I F T", {"credit_note"}),
        ("Invoice reminder", {"invoice", "reminder"}),
        ("御見積書", {"quotation"}),
        ("Border Recorders", set()),
    ],
)
def test_a_heading_names_its_longest_titles(heading, types):
    assert types_named([fold(word) for word in heading.split()]) == types


@pytest.mark.parametrize("language", UNLISTED)
def test_the_unlisted_languages_get_no_help_from_the_list(language):
    for title in LANGUAGES[language][0].split("|"):
        assert not types_named([fold(word) for word in title.split()])
