"""The change feed."""

import time
from concurrent.futures import ThreadPoolExecutor

from pagehound.store.connection import connect
from pagehound.store.store import key_prefix
from tests.service.followers import Replica, everything, own_state
from tests.service.forms import form
from tests.service.pages import saved


def told(changes):
    return [(change["type"], change["document_id"]) for change in changes]


def is_current(replica):
    replica.mailroom.service.settle(replica.mailroom.name)
    stored = everything(replica.mailroom)
    return replica.catch_up(2) == {one: own_state(view) for one, view in stored.items()}


def test_paging_through_what_exists_misses_nothing_that_changes_meanwhile(archive):
    documents = archive.send(*(saved(form("order", seed)) for seed in range(6)))["documents"]
    replica = Replica(archive)
    assert told(replica.step(2)) == [("created", one["id"]) for one in documents[:2]]
    archive.patch(documents[0], label="order")
    archive.delete(documents[1])
    archive.delete(documents[2])
    archive.patch(documents[5], metadata={"box": 7})
    assert told(replica.step(2)) == [("created", one["id"]) for one in documents[3:5]]
    archive.add(form("claim"))
    assert is_current(replica)
    assert len(replica.documents) == 5


def test_a_cursor_from_an_empty_collection_leads_to_its_first_document(archive):
    replica = Replica(archive)
    assert replica.step() == []
    document = archive.add(form("order"))
    assert told(replica.step()) == [("created", document["id"])]
    archive.patch(document, metadata={})
    assert replica.step() == []
    archive.patch(document, metadata={"box": 7})
    archive.delete(document)
    assert told(replica.step()) == [("updated", document["id"]), ("deleted", document["id"])]


def test_a_stack_is_listed_when_one_of_its_parts_changes(archive):
    stack = archive.add(form("order"), form("claim"), split="page")
    (replica := Replica(archive)).catch_up()
    archive.patch(part := stack["parts"][0], label="order")
    assert told(replica.step()) == [("updated", part["id"]), ("updated", stack["id"])]
    assert is_current(replica)


def test_a_request_waits_for_the_next_change(archive):
    document = archive.add(form("order"))
    (replica := Replica(archive)).catch_up()
    quiet = archive.get("/changes", wait=0.1, **replica.place)
    assert quiet["changes"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(archive.get, "/changes", wait=60, cursor=quiet["next_cursor"])
        time.sleep(0.2)
        assert not waiting.done()
        archive.patch(document, label="order")
        assert told(waiting.result()["changes"]) == [("updated", document["id"])]


def test_a_cursor_that_the_log_has_outgrown_is_gone(archive):
    document = archive.add(form("order"))
    (replica := Replica(archive)).catch_up()
    archive.patch(document, label="order")
    with connect(archive.service.redis_url) as redis:
        log = key_prefix(document["id"].partition("-")[0]) + "changes"
        redis.xtrim(log, maxlen=1, approximate=False)
    assert archive.get("/changes", 410, **replica.place)["code"] == "cursor_expired"
    assert is_current(Replica(archive))


def test_a_cursor_of_an_earlier_collection_of_the_name_is_gone(archive):
    cursor = archive.get("/changes")["next_cursor"]
    archive.service.client.delete(archive.url).raise_for_status()
    archive.call("PUT")
    archive.get("/changes", 410, cursor=cursor)
    archive.get("/changes", 422, cursor="yesterday")
