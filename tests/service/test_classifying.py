import pytest

from tests.classification.paperwork import form
from tests.classification.suppliers import Supplier
from tests.service.pages import blank, page, saved


def test_a_collection_without_examples_says_unknown_and_asks_for_no_review(archive):
    assert archive.ask("/classify", page("invoice"))["label"] is None
    document = archive.add(page("invoice"))
    assert (document["prediction"], document["review"]) == (None, None)


def test_documents_that_came_before_the_examples_are_sorted_on_request(archive):
    document, stack = (
        archive.add(page("invoice")),
        archive.add(page("claim"), page("order"), split="page"),
    )
    archive.teach("invoice", "claim")
    archive.call("POST", "/documents/retry", 202)
    archive.service.settle(archive.name)
    assert archive.again(document)["prediction"]["label"] == "invoice"
    assert archive.again(stack)["parts"][0]["prediction"]["label"] == "claim"


def test_known_kinds_are_labelled_and_strangers_wait_for_review(mailroom):
    mailroom.teach("invoice", "claim")
    answer = mailroom.ask("/classify", page("claim", 7))
    assert (answer["label"], answer["neighbours"][0]["label"]) == ("claim", "claim")
    assert mailroom.get()["counts"]["documents"] == 6
    assert mailroom.ask("/classify", page("claim", 7), read="always")["evidence"] == "layout+text"
    assert mailroom.ask("/classify", page("stranger"), read="never")["evidence"] == "layout"

    known, stranger, empty = map(mailroom.add, (page("invoice", 7), page("stranger"), blank()))
    assert (known["prediction"]["label"], known["label"], known["review"]) == (
        "invoice",
        None,
        None,
    )
    assert stranger["prediction"]["label"] is None
    assert len(stranger["prediction"]["candidates"]) == 2
    assert empty["review"] == "blank"
    assert set(mailroom.ids(review=True)) == {stranger["id"], empty["id"]}
    assert len(mailroom.ids(sorted_as="invoice")) == len(mailroom.ids(label="invoice")) + 1
    assert mailroom.ids(filter={"sorted_as": ["invoice"]}) == mailroom.ids(sorted_as="invoice")
    assert set(mailroom.ids(filter={"sorted_as": None})) == {stranger["id"], empty["id"]}
    assert mailroom.get("/evaluation")["examples"] == 6


def test_a_stored_document_is_judged_by_its_text_too(mailroom):
    mailroom.send(form(0, 0).file, label="form")
    files = form(0, 1).file, form(0, 2, "Juniper Bowling Club Survey").file
    same, other = (document["prediction"] for document in mailroom.send(*files)["documents"])
    assert (same["label"], same["evidence"]) == ("form", "layout")
    assert (other["label"], other["evidence"]) == (None, "layout+text")


def test_the_evaluation_follows_labels_and_the_threshold(archive):
    archive.teach("invoice", "claim")
    assert archive.get("/evaluation")["review_share"] == 0
    wrong = archive.add(page("invoice", 5), label="claim")
    assert [s["document_id"] for s in archive.get("/evaluation")["suspects"]] == [wrong["id"]]
    archive.patch(wrong, label="invoice")
    assert archive.get("/evaluation")["suspects"] == []
    archive.configure(min_confidence=1)
    assert archive.get("/evaluation")["review_share"] == 1


def test_a_label_counts_at_once_and_can_be_taken_back(archive):
    archive.teach("invoice", "claim")
    document = archive.add(page("order"))

    def best():
        return archive.ask("/classify", page("order", 5))["candidates"][0]["label"]

    labelled = archive.patch(document, label="order")
    assert (labelled["review"], labelled["prediction"], best()) == (None, None, "order")
    archive.patch(document, example=False)
    assert best() != "order"
    archive.patch(document, example=True)
    assert best() == "order"
    archive.patch(document, label=None)
    assert best() != "order"
    archive.service.settle(archive.name)
    assert archive.again(document)["prediction"]["candidates"]


def test_a_document_waits_for_examples_that_were_sent_before_it(mailroom):
    mailroom.teach("invoice")
    mailroom.send(saved(blank(), page("claim", -1), page("claim", -2)), label="claim", status=202)
    assert mailroom.add(page("claim"))["prediction"]["candidates"][0]["label"] == "claim"


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_page_gets_the_same_label_and_its_rotation(archive, turn):
    archive.teach("invoice", "claim")
    turned = page("claim", 4).rotate(-turn, expand=True)
    answer = archive.ask("/classify", turned)
    assert (answer["label"], answer["rotation"]) == ("claim", turn)
    assert archive.add(turned)["pages"][0]["rotation"] == turn


def test_metadata_is_suggested_only_where_asked_and_agreed(archive):
    for seed in range(3):
        metadata = {"centre": "4100", "number": seed, "private": "same"}
        archive.add(page("invoice", seed), label="invoice", metadata=metadata)
    archive.teach("claim")
    assert archive.ask("/classify", page("invoice", 9))["suggested_metadata"] == {}
    archive.configure(suggest_fields=["centre", "number"])
    assert archive.ask("/classify", page("invoice", 9))["suggested_metadata"] == {"centre": "4100"}


def test_a_new_threshold_reaches_stored_predictions(archive):
    archive.teach("invoice", "claim")
    archive.configure(min_confidence=1)
    archive.route("sure", when={"label": "invoice"})
    document = archive.add(page("invoice", 8))
    assert (document["prediction"]["label"], document["review"]) == (None, "unsure")
    assert archive.configure(min_confidence=0.5)["review"] == 0
    assert archive.again(document)["prediction"]["label"] == "invoice"
    assert len(archive.events("sure")) == 1


def test_similar_pages_leave_out_blanks_and_the_page_itself(archive):
    first, second = archive.add(page("invoice")), archive.add(blank(), page("invoice", 1))
    other = archive.add(page("claim"))
    hits = archive.get(f"/documents/{first['id']}/similar")["hits"]
    assert [(h["document_id"], h["page"]) for h in hits] == [(second["id"], 2), (other["id"], 1)]
    assert archive.ask("/similar", blank())["hits"] == []
    assert "no page 2" in archive.ask("/similar", blank(), page=2, status=422)["detail"]


def test_a_suppliers_quotation_waits_for_review_until_one_is_taught(mailroom):
    draw = Supplier("sw", "large").document
    for copy in range(2):
        mailroom.add(draw("invoice", copy).image, label="alder")
    assert mailroom.add(draw("invoice", 2).image)["prediction"]["label"] == "alder"
    quotation = draw("quotation", 0).image
    waiting = mailroom.add(quotation)
    assert (waiting["prediction"]["label"], waiting["review"]) == (None, "unlike_examples")
    assert mailroom.ask("/classify", quotation)["label"] is None

    mailroom.call("PATCH", f"/documents/{waiting['id']}", json={"label": "alder"})
    assert mailroom.ask("/classify", draw("quotation", 1).image)["label"] == "alder"
