import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from string import ascii_lowercase

import numpy as np
import pytest

from pagehound.classification import selection
from pagehound.classification.classifier import Classifier
from pagehound.classification.evidence import PageEvidence
from pagehound.layout.descriptor import SIZE, turns
from pagehound.layout.run_lengths import SHAPE, SHORTEST_RUNS
from tests.classification.paperwork import GOODS, PROSE
from tests.classification.suppliers import Supplier
from tests.classification.teaching import (
    evidence,
    examples_of,
    form,
    invoice,
    label_of,
    taught,
    unread,
)

TERMS = PROSE.split()[5:65]
BACKWARDS = [word[::-1] for word in TERMS]


def forms(templates=3, copies=3):
    return [
        (f"form {template}", form(template, copy))
        for template in range(templates)
        for copy in range(copies)
    ]


def noise(seed, copy=0, text=None):
    """A densely printed page whose layout goes by `seed`."""
    counts = (np.random.default_rng(seed).gamma(2, size=SHAPE) / SHORTEST_RUNS).ravel()
    counts *= np.random.default_rng([seed, copy, 1]).gamma(30, size=SIZE)
    return PageEvidence(np.sqrt(counts / counts.sum()), text)


def prose(words, seed):
    chance = random.Random(seed)
    return noise(seed, text="\n".join(" ".join(chance.sample(words, 3)) for _ in range(16)))


def test_without_examples_or_pages_there_is_no_answer():
    for classifier, pages in (
        (Classifier(), [form(0, 0)]),
        (taught([]), [form(0, 0)]),
        (taught(forms()), []),
    ):
        verdict = classifier.classify(pages)
        assert (verdict.label(0), verdict.candidates, verdict.settled) == (None, [], True)


@pytest.mark.parametrize("copies", [1, 3])
def test_layout_settles_a_printed_form_and_text_changes_nothing(copies):
    classifier = taught(forms(copies=copies))
    for template in range(3):
        verdict = classifier.classify([unread(form(template, 5))])
        assert (verdict.label(0.9), verdict.settled) == (f"form {template}", True)
        assert verdict.nearest[0][0] // copies == template
        assert classifier.classify([form(template, 5)]) == verdict
        assert not verdict.used_text


@pytest.mark.parametrize("templates", [1, 3])
@pytest.mark.parametrize("copies", [1, 3])
def test_strangers_get_candidates_but_no_label(templates, copies):
    classifier = taught(forms(templates, copies))
    for page in form(7, 0), form(8, 0), invoice(0, 0, 0):
        assert not classifier.classify([unread(page)]).settled
        verdict = classifier.classify([page])
        assert verdict.stranger
        assert verdict.label(0) is None
        assert verdict.candidates[0][1] < 0.9


@pytest.mark.parametrize("template", range(4))
@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("suppliers", [1, 2])
def test_suppliers_on_one_template_are_told_apart(template, copies, suppliers):
    classifier = taught(
        [(str(n), invoice(template, n, copy)) for n in range(suppliers) for copy in range(copies)]
    )
    for supplier in range(4):
        page = invoice(template, supplier, 4)
        assert not classifier.classify([unread(page)]).settled
        assert label_of(classifier, page) == (str(supplier) if supplier < suppliers else None)


@pytest.mark.parametrize("template", range(4))
@pytest.mark.parametrize("copies", [1, 3])
def test_layout_alone_names_no_supplier_on_a_template(template, copies):
    both = [(str(n), invoice(template, n, copy)) for n in range(2) for copy in range(copies)]
    pages = [unread(invoice(template, n, copy)) for n in range(3) for copy in (4, 5)]
    for examples in both[:copies], both, [(label, unread(page)) for label, page in both]:
        classifier = taught(examples)
        assert [label_of(classifier, page) for page in pages] == [None] * len(pages)


@pytest.mark.parametrize("template", range(4))
@pytest.mark.parametrize("copies", [1, 3])
def test_a_lone_supplier_who_was_never_read_does_not_take_others_on_its_template(template, copies):
    classifier = taught([("alder", unread(invoice(template, 0, copy))) for copy in range(copies)])
    pages = [unread(invoice(template, n, copy)) for n in (1, 2, 3) for copy in (4, 5)]
    assert {label_of(classifier, page) for page in pages} == {None}


@pytest.mark.parametrize("size", [16, 24, 32])
def test_layout_alone_tells_a_reprint_from_one_with_another_name(size):
    def printed(name, number):
        pen = Supplier("en", "large").document("invoice", 0)
        pen.draw.rectangle((0, 50, 590, 104), fill=255)
        pen.write(60, 60, name, size)
        pen.write(60, 800, f"Reference {number}")
        return unread(evidence(pen.print()))

    classifier = taught([("alder", printed("Alder Supplies Ltd", 1041))])
    assert label_of(classifier, printed("Alder Supplies Ltd", 1047)) == "alder"
    assert label_of(classifier, printed("Birch Freight Ltd", 1041)) is None


@pytest.mark.parametrize("copies", [1, 3])
def test_text_that_is_at_hand_overturns_layout(copies):
    classifier, page = taught(forms(copies=copies)), form(0, 5, "Juniper Bowling Club Survey")
    assert classifier.classify([unread(page)]).settled
    assert label_of(classifier, page) is None


@pytest.mark.parametrize("copies", [1, 3])
def test_a_badly_read_form_keeps_its_label(copies):
    page, chance = form(0, 5), random.Random(0)
    text = "".join("x" if c.isalpha() and chance.random() < 0.07 else c for c in page.text)
    for reading in text, "":
        assert label_of(taught(forms(copies=copies)), replace(page, text=reading)) == "form 0"


def test_another_branch_with_the_issuers_numbers_is_recognised():
    classifier = taught([("alder", invoice(0, 0, copy)) for copy in range(3)])
    page = invoice(0, 0, 4)
    branch = replace(page, text=page.text.replace("Alder", "Westside"))
    assert label_of(classifier, branch) == "alder"
    assert label_of(classifier, replace(branch, text=branch.text.replace("Tel 0", "Tel 9"))) is None


def test_a_sister_form_with_the_same_title_block_is_a_stranger():
    own, other = form(0, 5).text.splitlines(), form(7, 0)
    half = len(own) // 2
    sister = replace(other, text="\n".join(own[:half] + other.text.splitlines()[half:]))
    assert label_of(taught(forms(copies=1)), sister) is None


def test_a_class_that_spans_suppliers_takes_a_new_one():
    classifier = taught([*forms(), *(("invoice", invoice(0, n, 0)) for n in range(4))])
    assert label_of(classifier, invoice(0, 9, 4)) == "invoice"


def test_a_form_that_two_classes_share_is_never_settled_by_layout():
    classifier = taught([("east", form(0, 0)), ("east", form(0, 1)), ("west", form(0, 2))])
    assert not classifier.classify([unread(form(0, 5))]).settled


def test_classes_that_nothing_tells_apart_go_to_review():
    classifier = taught([*forms()[3:], *(("ab"[copy % 2], form(0, copy)) for copy in range(10))])
    assert [label_of(classifier, form(0, copy)) for copy in range(10, 14)] == [None] * 4


def test_classes_whose_documents_all_differ_are_learnt_from_their_words():
    words = {"backwards": BACKWARDS, "terms": TERMS}
    classifier = taught(
        [
            (name, prose(words[name], 50 * at + n))
            for at, name in enumerate(words)
            for n in range(12)
        ]
    )
    for name in words:
        verdicts = [classifier.classify([prose(words[name], n)]) for n in range(200, 210)]
        assert {verdict.candidates[0][0] for verdict in verdicts} == {name}
        assert sum(verdict.label(0.9) == name for verdict in verdicts) >= 7


@pytest.mark.parametrize("others", [list, forms])
def test_the_only_class_whose_documents_differ_does_not_take_every_stranger(others):
    own, strange = BACKWARDS, GOODS.split()
    classifier = taught([*(("terms", prose(own, n)) for n in range(12)), *others()])
    members = [label_of(classifier, prose(own, n)) for n in range(200, 210)]
    assert members.count("terms") >= 6
    assert {label_of(classifier, prose(strange, n)) for n in range(200, 210)} == {None}


@pytest.mark.parametrize("genres", [1, 4])
@pytest.mark.parametrize("count", [2, 3, 10, 30])
def test_genres_do_not_take_other_prose_in_their_language(genres, count):
    """Each page has the language's common words, some of its genre, and some of its own."""

    def invented(seed, size):
        chance = random.Random(seed)
        return ["".join(chance.choices(ascii_lowercase, k=6)) for _ in range(size)]

    def page(genre, copy):
        chance = random.Random(f"{genre} {copy}")
        words = chance.sample(TERMS, 40) + chance.sample(invented(genre, 40), 10)
        words += invented(chance.random(), 30)
        return noise(100 * genre + copy, text=" ".join(chance.sample(words, len(words))))

    classifier = taught([(str(g), page(g, copy)) for g in range(genres) for copy in range(count)])
    strangers = [page(genre, copy) for genre in (4, 5) for copy in range(25)]
    assert sum(label_of(classifier, page) is not None for page in strangers) <= 1


@pytest.mark.parametrize("page", [lambda: form(1, 5), lambda: invoice(0, 0, 4)])
def test_every_turn_gives_the_same_answer_and_its_rotation(page):
    classifier, page = taught([*forms(), ("invoice", invoice(0, 0, 0))]), page()
    upright = classifier.classify([page])
    assert upright.label(0.9)
    for turn, descriptor in enumerate(turns(page.descriptor)):
        verdict = classifier.classify([replace(page, descriptor=descriptor)])
        assert verdict.rotation == 90 * turn
        assert dict(verdict.candidates) == pytest.approx(dict(upright.candidates), abs=1e-4)
        assert [row for row, _ in verdict.nearest] == [row for row, _ in upright.nearest]


def test_a_correction_counts_at_once_and_fetches_only_the_new_page():
    classifier, loaded = Classifier(), []
    documents = [("alder", invoice(0, 0, copy)) for copy in range(3)]
    classifier.learn(examples_of(documents, loaded))
    assert label_of(classifier, invoice(0, 1, 4)) is None
    classifier.learn(examples_of([*documents, ("birch", invoice(0, 1, 0))], loaded))
    assert label_of(classifier, invoice(0, 1, 4)) == "birch"
    classifier.learn(examples_of([*documents, ("cobalt", invoice(0, 1, 0))], loaded))
    assert label_of(classifier, invoice(0, 1, 4)) == "cobalt"
    assert loaded == [0, 1, 2, 3]


def test_a_corrected_document_keeps_its_label_against_its_lookalikes():
    classifier = taught([*forms(copies=5), ("other", form(0, 5))])
    assert label_of(classifier, form(0, 5)) == "other"


def test_of_identical_examples_the_latest_counts():
    page = invoice(0, 0, 0)
    classifier = taught([("old", page)] * 5 + [("new", page)])
    assert label_of(classifier, invoice(0, 0, 4)) == "new"


def test_examples_without_text_are_matched_by_layout():
    bare = [(label, unread(page)) for label, page in forms()]
    stranger = taught(bare).classify([unread(form(7, 0))])
    assert (stranger.settled, stranger.label(0.9)) == (True, None)
    mixed = taught([*bare, ("invoice", invoice(0, 0, 0))])
    assert label_of(mixed, form(1, 5)) == "form 1"
    assert label_of(mixed, invoice(0, 0, 4)) == "invoice"


@pytest.mark.parametrize(
    "text", ["", "\n\n", "é", "\ud800", "请求书" * 40, "x\n" * 100_000], ids=len
)
def test_any_text_is_taken(text):
    classifier = taught(
        [("a", noise(0, 0, text)), ("a", noise(0, 1, text)), ("b", noise(1, 0, "b"))]
    )
    assert label_of(classifier, noise(0, 2, text)) == "a"


def test_later_pages_decide_between_classes_with_one_cover():
    classifier = taught(
        [
            (str(template), form(0, 3 * template + n), form(template, n))
            for template in (1, 2)
            for n in range(3)
        ]
    )
    assert [label_of(classifier, form(0, 0), form(template, 5)) for template in (1, 2)] == [
        "1",
        "2",
    ]


def test_a_shared_later_page_does_not_let_a_stranger_in():
    classifier = taught([("alder", invoice(0, 0, n), form(0, n)) for n in range(3)])
    assert label_of(classifier, invoice(0, 0, 4), form(0, 5)) == "alder"
    assert label_of(classifier, invoice(0, 1, 4), form(0, 5)) is None


def test_a_rare_class_and_the_latest_label_count_among_100_000_examples():
    count, loaded = 100_000, []
    rows = np.arange(count)
    classes = np.where(rows < 1000, rows, 0)
    classes[-1] = 1000

    def load(wanted):
        loaded.extend(wanted)
        return [noise(int(classes[row]), int(row)) for row in wanted]

    classifier, labels = Classifier(), [str(number) for number in range(1001)]
    classifier.learn(
        replace(
            examples_of([]),
            rows=rows,
            documents=rows,
            positions=0 * rows,
            labels=labels,
            classes=classes,
            order=rows,
            load=load,
        )
    )
    assert [label_of(classifier, noise(n, count)) for n in (0, 7, 1000)] == ["0", "7", "1000"]
    assert label_of(classifier, noise(2000)) is None
    assert len(loaded) == selection.CAPACITY


def test_text_decides_among_more_classes_than_one_regression_holds():
    def page(number, copy):
        name = "".join(random.Random(number).choices("abcdefghijklmnop", k=24))
        return noise(0, 9 * number + copy, f"{name} Ltd\nInvoice {copy}\nThank you for your order")

    classifier = taught([(str(number), page(number, 0)) for number in range(700)])
    assert [label_of(classifier, page(n, 1)) for n in (3, 699, 700)] == ["3", "699", None]


def test_threads_may_ask_while_examples_change():
    classifier, pages = taught(forms()), [form(template, 5) for template in range(3)]

    def work(number):
        classifier.learn(examples_of(forms()[: 7 + number % 3]))
        return label_of(classifier, pages[number % 3])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(30))) == [f"form {n % 3}" for n in range(30)]
