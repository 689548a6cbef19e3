from dataclasses import replace

import numpy as np
import pytest

from pagehound.classification import selection
from pagehound.classification.ngrams import Terms, TextSpace, hash_ngrams
from pagehound.classification.page_numbers import page_number
from pagehound.classification.ridge import RIDGE, Ridge
from pagehound.classification.wording import FixedWording, Wording
from tests.classification.teaching import examples_of, form, invoice


def test_closed_form_equals_refitting_without_each_document():
    random = np.random.default_rng(0)
    points = random.normal(size=(30, 5))
    gram, documents = points @ points.T, np.sort(random.integers(18, size=30))
    classes = documents % 3
    left_out = Ridge(gram, classes, documents, 0 * classes, 1).left_out(documents)
    for document in np.unique(documents):
        kept = documents != document
        system = gram[kept][:, kept] + RIDGE * np.eye(kept.sum())
        refitted = gram[~kept][:, kept] @ np.linalg.solve(system, np.eye(3)[classes[kept]])
        assert left_out[~kept] == pytest.approx(refitted)


def test_hashes_are_equal_exactly_where_ngrams_are():
    text = invoice(2, 0, 0).text + "Müller 请求书请求书请"
    grams = [text[at : at + 4] for at in range(len(text) - 3)]
    hashes = hash_ngrams(text, 4).tolist()
    assert len(set(zip(grams, hashes, strict=True))) == len(set(grams)) == len(set(hashes))


def test_the_gram_matrix_equals_cosines_taken_one_by_one():
    pages = [Terms.of(invoice(0, n, copy).text) for n in range(4) for copy in (0, 4)] * 2
    pages.append(Terms.of(None))
    space = TextSpace(pages)
    expected = np.array([space.cosines(page) for page in pages])
    assert space.gram(np.arange(len(pages))) == pytest.approx(expected, abs=1e-5)
    assert expected.diagonal() == pytest.approx([1] * 16 + [0], abs=1e-5)


@pytest.mark.parametrize(
    ("top", "is_form"),
    [
        ("OMB No. 1545-0074", True),
        ("Austin, TX 73301-0215", True),
        ("Alder Glass GmbH", False),
        ("Tel. +49 (30) 1234 5678", False),
        ("post@alder.example", False),
        ("Rechnung", False),
    ],
)
def test_a_page_that_names_an_issuer_is_no_printed_form(top, is_form):
    example, same_template = (Wording(f"{top}\n{form(0, copy).text}") for copy in range(2))
    assert FixedWording(example, [same_template]).is_printed_form == is_form


def test_a_number_filled_into_a_form_names_no_issuer():
    example, same_template = (
        Wording(f"{n}\n{form(0, 0).text}") for n in ("123-45-6789", "904-17-2258")
    )
    assert FixedWording(example, [same_template]).is_printed_form


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Page 2", (2, None)),
        ("Form 1040 (2021) Page 3", (3, None)),
        ("Invoice 7, page 1 of 2", (1, 2)),
        ("Seite 2/3", (2, 3)),
        ("- 4 -", (4, None)),
        ("第2页 共3页", (2, 3)),
        ("continued on page 2", None),
        ("Page 5 of 3", None),
        ("3/4", None),
    ],
)
def test_page_numbers(line, expected):
    assert page_number(f"Title\n{line}\nBody") == expected


def test_selection_keeps_every_class_and_changes_little_with_one_more_label():
    def chosen(count):
        rows = np.arange(count)
        classes = np.where(rows < 4000, rows, rows % 2)
        examples = replace(examples_of([]), rows=rows, positions=0 * rows, classes=classes)
        return set(selection.select(replace(examples, order=rows)).tolist())

    before, after = chosen(50_000), chosen(50_001)
    assert before >= {*range(2, 4000), *range(50_000 - selection.LATEST, 50_000)}
    assert len(before) <= 4000 + selection.LATEST
    assert after - before == {50_000}
