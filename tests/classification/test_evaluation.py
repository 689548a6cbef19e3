import pytest

from pagehound.classification.classifier import Classifier
from pagehound.classification.evaluation import Confusion, evaluate
from tests.classification.teaching import form, invoice, taught


def forms():
    return [
        (f"form {template}", form(template, copy)) for template in range(3) for copy in range(4)
    ]


def test_clean_examples_promise_no_mistakes():
    suppliers = [(str(n), invoice(0, n, copy)) for n in range(2) for copy in range(2)]
    result = evaluate(taught([*forms(), *suppliers, ("lone", form(7, 0))]), 0.9)
    assert (result.examples, result.tested) == (17, 16)
    assert (result.accuracy, result.automatic_accuracy, result.review_share) == (1, 1, 0)
    assert result.layout_share == pytest.approx(12 / 16)
    assert (result.confusions, result.suspects) == ([], [])
    lone = result.classes[-1]
    assert (lone.label, lone.tested, lone.accuracy) == ("lone", 0, None)
    assert "rough" in result.note
    assert "one example: 1" in result.note


def test_review_share_follows_min_confidence():
    result = evaluate(taught(forms()), 1.0)
    assert (result.review_share, result.automatic_accuracy) == (1, None)


def test_mislabelled_examples_are_named():
    result = evaluate(taught([*forms(), ("form 1", form(0, 5)), ("from 2", form(2, 5))]), 0.9)
    suspects = {(suspect.document, suspect.predicted) for suspect in result.suspects}
    assert suspects == {(12, "form 0"), (13, "form 2")}
    assert Confusion("form 1", "form 0", 1) in result.confusions
    assert result.accuracy < 1


@pytest.mark.parametrize(
    "classifier",
    [
        Classifier,
        lambda: taught([("a", form(0, 0)), ("b", form(1, 0))]),
        lambda: taught([("a", form(0, 0), form(0, 1))]),
        lambda: taught([("a", form(0, 0))] * 3),
    ],
    ids=["untaught", "one each", "pages of one document", "copies of one document"],
)
def test_too_few_examples_are_said_to_be(classifier):
    result = evaluate(classifier(), 0.9)
    assert (result.tested, result.accuracy, result.review_share) == (0, None, None)
    assert "too few" in result.note
