from tests.service.forms import form
from tests.service.test_erasure import traces
from tests.serving import until


def history(mailroom, document):
    return mailroom.get(f"/documents/{document['id']}/history")["history"]


def test_a_history_says_who_changed_what(archive):
    document = archive.add(form("order"), metadata={"box": 7, "desk": 1})
    archive.patch(document, label="order")
    archive.patch(document, label="order")
    archive.patch(document, metadata={"box": 8})
    created, processed, labelled, edited = entries = history(archive, document)
    assert [entry["action"] for entry in entries] == ["created", "processed", "labelled", "edited"]
    assert processed["actor"] is None
    assert created["actor"] == labelled["actor"] is not None
    assert (labelled["before"], labelled["after"]) == ({"label": None}, {"label": "order"})
    assert (edited["before"], edited["after"]) == tuple({"metadata": {"box": n}} for n in (7, 8))
    assert edited["at"] == archive.again(document)["updated_at"]
    archive.get(f"/documents/{document['id']}9/history", 404)


def test_a_long_history_is_whole_and_deletion_leaves_only_its_outline(archive):
    document = archive.add(form("order"))
    notes = [f"okapi-{number}-" + "x" * number for number in range(40)]
    for note in notes:
        tag = archive.patch(document, metadata={"note": note})["etag"]
        assert tag == archive.again(document)["etag"]
    archive.patch(document, label="pangolin")
    archive.add(form("order"), filename="quokka.png")
    before = history(archive, document)
    assert [entry["after"]["metadata"]["note"] for entry in before[2:-2]] == notes
    needles = b"okapi-", b"pangolin", b"quokka"
    assert traces(archive.service, *needles) == set(needles)

    archive.delete(document)
    *outline, deletion = history(archive, document)
    assert outline == [entry | {"before": None, "after": None} for entry in before]
    assert (deletion["action"], deletion["before"], deletion["after"]) == ("deleted", None, None)
    until(lambda: not traces(archive.service, *needles))
