from dataclasses import replace

import pytest

from pagehound.classification.classifier import Classifier
from pagehound.classification.splitting import split_stack
from tests.classification.teaching import form, invoice, taught, unread


def headed(page, line):
    return replace(page, text=f"{line}\n{page.text}")


def assert_cut(classifier, *documents):
    cuts = split_stack(classifier, [page for document in documents for page in document])
    assert [len(cut) for cut in cuts] == [len(document) for document in documents]
    assert [index for cut in cuts for index in cut] == list(range(sum(map(len, documents))))


@pytest.mark.parametrize("prepare", [lambda page: page, unread])
def test_whole_examples_cut_two_of_a_kind_and_unknown_documents(prepare):
    def page(template, copy):
        return prepare(form(template, copy))

    assert_cut(
        taught([("long", page(0, 0), page(1, 0)), ("short", page(2, 0))]),
        [None, page(0, 1), None, page(1, 1), None],
        [page(0, 2), page(1, 2)],
        [page(2, 1), None],
        [page(2, 2)],
        [page(7, 0)],
        [page(0, 5)],
    )


def test_first_pages_alone_cut_by_what_later_pages_say():
    title = form(0, 0).text.splitlines()[0]
    assert_cut(
        taught([("a", form(0, 0)), ("b", form(2, 0))]),
        [form(0, 1), headed(form(1, 0), "Page 2"), None],
        [form(0, 2), headed(form(1, 1), title)],
        [form(2, 1), headed(form(1, 2), "and so the sentence goes on")],
        [invoice(0, 0, 0), None],
        [headed(form(7, 0), "Page 1 of 2"), form(8, 0)],
        [form(8, 0)],
    )


def test_unknown_sister_forms_and_copies_are_not_taken_for_later_pages():
    assert_cut(
        Classifier(),
        [form(0, 0, "Schedule A (Form 77)"), form(1, 0, "Schedule A (Fom 77)")],
        [form(2, 0, "Schedule B (Form 77)")],
        [form(2, 1, "Schedule B (Form 77)")],
    )


def test_unread_later_pages_follow_a_known_first_page():
    pages = [unread(form(template, copy)) for template, copy in [(0, 0), (0, 1), (1, 0), (0, 2)]]
    assert_cut(taught([("a", pages[0])]), pages[1:3], pages[3:])


def test_a_repeated_letterhead_with_a_page_number_continues():
    assert_cut(
        taught([("alder", invoice(0, 0, 0))]),
        [headed(invoice(0, 0, 1), "Page 1 of 2"), headed(invoice(0, 0, 2), "Page 2 of 2")],
        [invoice(0, 0, 4)],
    )


def test_the_printed_back_of_a_sheet_stays_with_its_front():
    classifier = taught([("a", form(0, 0))])
    assert_cut(classifier, [form(0, 1), None], [form(0, 2), form(7, 0)], [form(8, 0), None])


def test_stacks_without_examples_or_content():
    assert_cut(Classifier())
    assert_cut(Classifier(), [None, None])
    assert_cut(Classifier(), [invoice(0, 0, 0), None], [invoice(0, 0, 1)])
