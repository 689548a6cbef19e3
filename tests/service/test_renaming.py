"""Renaming and merging labels."""

from tests.service.forms import form
from tests.service.pages import page, saved


def rename(mailroom, label, name, status=200):
    return mailroom.call("PATCH", f"/labels/{label}", status, json={"name": name})


def labels(mailroom):
    return [tuple(entry.values()) for entry in mailroom.get("/labels")["labels"]]


def test_a_new_name_reaches_documents_predictions_and_routes_and_fires_nothing(archive):
    archive.teach("invoice", "claim")
    archive.route("bills", when={"label": "invoice"})
    archive.route("both", when={"label": ["claim", "Invoice"]})
    document = archive.add(page("invoice", 5))
    answer = rename(archive, "invoice", "in/out")
    assert answer == {
        "label": "in/out",
        "merged": False,
        "routes": ["bills", "both"],
        "unchanged_routes": [],
    }
    assert labels(archive) == [("claim", 3, 0), ("in/out", 3, 1)]
    prediction = archive.again(document)["prediction"]
    assert prediction["label"] == prediction["candidates"][0]["label"] == "in/out"
    assert archive.get("/routes/both")["when"]["label"] == ["claim", "in/out"]
    archive.call("POST", f"/documents/{document['id']}/retry")
    archive.service.settle(archive.name)
    later = archive.add(page("invoice", 6))
    sent = [event["data"]["document"]["id"] for event in archive.events("bills")]
    assert sent == [document["id"], later["id"]]
    assert rename(archive, "in/out", "IN/OUT")["merged"] is False
    assert labels(archive) == [("IN/OUT", 3, 2), ("claim", 3, 0)]


def test_a_merge_keeps_the_spelling_and_the_routes_of_the_class_that_stays(archive):
    for seed, label in enumerate(("bill", "Invoice")):
        archive.add(form("invoice", seed), label=label)
        archive.route(label.lower(), when={"label": label})
    assert rename(archive, "bill", "invoice") == {
        "label": "Invoice",
        "merged": True,
        "routes": [],
        "unchanged_routes": ["bill"],
    }
    assert labels(archive) == [("Invoice", 2, 0)]


def test_a_merge_sorts_what_was_in_doubt_between_the_two(archive):
    archive.teach("claim")
    for first, label in ((10, "bill"), (20, "invoice")):
        archive.send(*(saved(page("invoice", first + n)) for n in range(3)), label=label)
    archive.route("invoices", when={"label": "invoice"})
    document = archive.add(page("invoice", 5))
    assert document["review"] == "unsure"
    rename(archive, "bill", "invoice")
    archive.service.settle(archive.name)
    merged = archive.again(document)
    assert (merged["prediction"]["label"], merged["review"]) == ("invoice", None)
    assert [e["data"]["document"]["id"] for e in archive.events("invoices")] == [document["id"]]


def test_a_bad_renaming_changes_nothing(archive):
    archive.add(form("order"), label="order")
    rename(archive, "unheard-of", "order", 404)
    rename(archive, "order", " ", 422)
    assert labels(archive) == [("order", 1, 0)]
