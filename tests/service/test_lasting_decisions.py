"""What people decided outlasts uploads, retries, settings and cuts."""

import pytest

from tests.service.followers import Receiver
from tests.service.forms import form
from tests.service.pages import blank, page, saved
from tests.serving import until


def cut(mailroom, document, *ranges):
    parts = [{"first_page": first, "last_page": last} for first, last in ranges]
    return mailroom.call("PUT", f"/documents/{document['id']}/parts", json={"parts": parts})


def forms(count):
    return [form("invoice", seed) for seed in range(count)]


def fail(mailroom):
    return mailroom.send(b"no image", saved(form("order")))["documents"][0]


def test_documents_older_than_their_examples_are_judged_once_those_are_read(archive):
    archive.route("all")
    early = archive.add(page("invoice", 7))
    for kind in ("invoice", "claim"):
        archive.send(saved(page(kind, -1)), saved(page(kind, -2)), label=kind)
    archive.call("POST", f"/documents/{early['id']}/retry")
    archive.configure(read_text=True)
    judged = archive.again(early)["prediction"]
    archive.call("POST", f"/documents/{early['id']}/retry")
    archive.service.settle(archive.name)
    assert judged == archive.again(early)["prediction"]
    assert judged["label"] == "invoice"
    history = archive.get(f"/documents/{early['id']}/history")["history"]
    assert "invoice" not in [entry["before"].get("predicted_label") for entry in history]


def test_a_dismissal_outlasts_retries_and_settings(archive):
    archive.send(*map(saved, forms(3)), label="invoice")
    empty, broken = archive.add(blank()), fail(archive)
    assert (empty["review"], broken["review"]) == ("blank", "failed")
    waiting = archive.ids(review=True)
    assert {empty["id"], broken["id"]} <= set(waiting)
    archive.call("PATCH", "/documents", json={"ids": waiting, "review": None})
    for one in waiting:
        archive.call("POST", f"/documents/{one}/retry")
    archive.call("POST", "/documents/retry", 202)
    fail(archive)
    assert archive.configure(read_text=True, min_confidence=0.99)["review"] == 0
    assert archive.ids(review=True) == []


def test_a_failed_file_waits_for_a_person(archive):
    broken = fail(archive)
    assert (broken["status"], broken["review"]) == ("failed", "failed")
    assert archive.ids(review=True) == [broken["id"]]
    assert archive.get()["counts"]["review"] == 1


def test_a_dismissal_during_a_retry_lasts(archive):
    broken = fail(archive)
    assert archive.call("POST", f"/documents/{broken['id']}/retry")["review"] == "failed"
    archive.patch(broken, review=None)
    assert archive.service.settle(archive.name)["review"] == 0


def test_a_label_given_while_pages_are_read_hides_them_from_no_route(archive):
    archive.route("rare", when={"text": "zymurgy"})
    document = archive.add(page("order"), page("order", text="Quixotic zymurgy"))
    archive.call("PUT", json={"read_text": True})
    until(lambda: archive.again(document)["etag"] != document["etag"], pause=0.005)
    archive.patch(document, label="order")
    archive.service.settle(archive.name)
    assert Receiver(archive, "rare").catch_up().keys() == {document["id"]}


def test_a_failure_is_announced_once_whatever_becomes_of_its_label(archive):
    archive.route("all")
    broken = fail(archive)
    archive.patch(broken, label="invoice")
    archive.patch(broken, label=None)
    fail(archive)
    assert [event["type"] for event in archive.events("all")].count("document.failed") == 1


def test_predictions_follow_when_all_examples_of_a_class_are_relabelled(archive):
    archive.teach("invoice", "claim")
    archive.route("invoices", when={"label": "invoice"})
    archive.route("bills", when={"label": "bill"})
    document = archive.add(page("invoice", 5))
    assert document["prediction"]["label"] == "invoice"
    examples = archive.ids(label="invoice")
    archive.call("PATCH", "/documents", json={"ids": examples, "label": "bill"})
    archive.service.settle(archive.name)
    assert archive.again(document)["prediction"]["label"] == "bill"
    reasons = [event["data"].get("reason") for event in archive.events("invoices")]
    assert reasons == [None, "reclassified"]
    assert [event["type"] for event in archive.events("bills")] == ["document.classified"]
    assert archive.get("/labels")["labels"] == [
        {"label": "bill", "labelled": 3, "predicted": 1},
        {"label": "claim", "labelled": 3, "predicted": 0},
    ]


def test_a_page_that_was_cut_off_is_no_example_after_another_upload(archive):
    document = archive.add(*forms(3), label="invoice")
    cut(archive, document, (1, 2), (3, 3))
    again = archive.add(*forms(3), label="invoice")
    assert [part["label"] for part in again["parts"]] == ["invoice", None]
    assert again["conflicts"] == [{"field": "label", "stored": None, "sent": "invoice"}]


@pytest.mark.parametrize("label", [None, "claim"])
def test_a_new_cut_does_not_bring_back_the_label_of_the_stack(archive, label):
    stack = archive.add(*forms(3), label="invoice", split="page")
    part = cut(archive, stack, (1, 1), (2, 3))["parts"][1]
    archive.patch(part, label=label, example=False)
    parts = cut(archive, stack, (1, 1), (2, 2), (3, 3))["parts"]
    assert [part["label"] for part in parts] == ["invoice", label, None]
    assert [part["example"] for part in parts] == [True, False, False]


def test_a_removed_key_stays_removed_when_parts_are_joined(archive):
    sent = {"split": "page", "metadata": {"box": 7}}
    stack = archive.add(*forms(2), **sent)
    for part in stack["parts"]:
        archive.patch(part, metadata={"box": None})
    cut(archive, stack, (1, 2))
    assert archive.add(*forms(2), **sent)["metadata"] == {}


def test_a_corrected_cut_withdraws_what_was_routed(archive):
    archive.route("all")
    receiver = Receiver(archive, "all")
    stack = archive.add(*forms(3), split="page", metadata={"who": "xylophonist"})
    first, second, kept = (part["id"] for part in stack["parts"])
    assert receiver.catch_up().keys() == {first, second, kept}
    joined = cut(archive, stack, (1, 2), (3, 3))["parts"][0]
    assert joined["replaces"] == [first, second]
    assert receiver.catch_up().keys() == {joined["id"], kept}

    *withdrawals, arrival = archive.events("all")[1:]
    assert {event["data"]["document"]["id"] for event in withdrawals} == {first, second}
    for event in withdrawals:
        assert (event["type"], event["data"]["reason"]) == ("document.withdrawn", "recut")
        assert event["data"]["replaced_by"] == [joined["id"]]
    assert arrival["data"]["replaces"] == [first, second]
    erased = [one for one in archive.get("/deliveries")["deliveries"] if one["erased"]]
    assert {(one["document_id"], one["status"]) for one in erased} == {
        (first, "delivered"),
        (second, "delivered"),
    }
    archive.call("POST", f"/deliveries/{erased[0]['id']}/replay", 409)


def test_equal_bytes_from_two_folders_flip_nothing_and_lose_nothing(archive):
    image = form("invoice")
    archive.add(image, filename="a/1.png", label="invoice", metadata={"box": 7})
    again = archive.add(image, filename="b/1.png", label="claim", metadata={"box": 12, "desk": 3})
    assert (again["filename"], again["label"]) == ("a/1.png", "invoice")
    assert again["metadata"] == {"box": 7, "desk": 3}
    assert again["conflicts"] == [
        {"field": "label", "stored": "invoice", "sent": "claim"},
        {"field": "metadata.box", "stored": 7, "sent": 12},
    ]
    copy = {"filename": "b/1.png", "label": "claim", "metadata": {"box": 12}}
    assert archive.again(again)["copies"] == [copy]


def test_true_is_in_conflict_with_one(archive):
    archive.add(form("invoice"), metadata={"paid": 1, "flags": [0], "sum": 2})
    again = archive.add(form("invoice"), metadata={"paid": True, "flags": [False], "sum": 2.0})
    assert [one["field"] for one in again["conflicts"]] == ["metadata.paid", "metadata.flags"]


def test_a_persons_change_yields_only_to_an_upload_that_says_so(archive):
    image = form("invoice")
    document = archive.add(image, label="invoice")
    assert archive.add(image, label="claim", overwrite=True)["label"] == "claim"
    archive.patch(document, label="order")
    assert archive.add(image, label="claim", overwrite=True)["label"] == "order"
    assert archive.add(image, label="claim", keep_edits=False)["label"] == "order"
    assert archive.add(image, label="claim", overwrite=True, keep_edits=False)["label"] == "claim"


def test_a_stack_counts_as_its_parts_everywhere(archive):
    stack = archive.add(*forms(3), split="page", label="invoice")
    single = archive.add(form("order"), split="auto", label="invoice")
    assert single["parts"] == []
    counts = archive.get()["counts"]
    assert (counts["documents"], counts["pages"], archive.get("/documents")["total"]) == (4, 4, 4)
    assert archive.get("/labels")["labels"] == [{"label": "invoice", "labelled": 4, "predicted": 0}]
    assert archive.ids(stack=True) == [stack["id"]]


def test_labels_that_differ_in_case_are_one_class(archive):
    first, second, third = forms(3)
    archive.add(first, label="INVOICE")
    assert archive.add(second, label="invoice")["label"] == "INVOICE"
    assert archive.patch(archive.add(third), label="Invoice")["label"] == "INVOICE"
    assert archive.add(first, label="invoice")["conflicts"] == []
    assert archive.get("/labels")["labels"] == [{"label": "INVOICE", "labelled": 3, "predicted": 0}]
    assert len(archive.ids(label="invoice")) == 3


def test_an_unknown_parameter_is_refused_by_name(archive):
    assert "updated_since" in archive.get("/documents", 422, updated_since=2030)["detail"]
    assert "lable" in archive.send(saved(form("order")), status=422, lable="order")["detail"]
    assert archive.ids() == []
