import json

from tests.service.forms import form
from tests.service.pages import saved


def delete(mailroom, **request):
    return mailroom.call("DELETE", "/documents", **request)["deleted"]


def test_documents_are_deleted_by_ids_by_filter_or_by_both(archive):
    a, b, c, d, e = (archive.add(form("order", n), metadata={"box": n})["id"] for n in range(5))
    assert delete(archive, params={"ids": f"{a},{b}"}) == 2
    assert delete(archive, json={"ids": [a, "unheard-of"]}) == 0
    assert delete(archive, json={"ids": [c, d], "filter": {"metadata.box": {"gte": 3}}}) == 1
    assert archive.ids() == [e, c]
    assert delete(archive, params={"filter": json.dumps({"metadata.box": 4})}) == 1
    assert archive.ids() == [c]


def test_a_request_that_chooses_nothing_deletes_nothing(archive):
    kept = archive.add(form("order"))["id"]
    for request in (
        {},
        {"json": {}},
        {"json": {"filter": {}}},
        {"json": {"ids": None, "filter": None}},
        {"json": {"filter": {"box": 7}}},
        {"params": {"filter": "{}"}},
        {"params": {"label": "order"}},
        {"params": {"ids": kept}, "json": {"filter": {"label": None}}},
    ):
        archive.call("DELETE", "/documents", 422, **request)
    assert delete(archive, json={"ids": [], "filter": {"label": None}}) == 0
    assert delete(archive, params={"ids": ""}) == 0
    assert archive.ids() == [kept]


def test_a_long_stack_goes_with_its_parts_and_each_is_withdrawn(archive):
    archive.route("all")
    content = saved(*(form("order", n).resize((85, 110)) for n in range(52)))
    (stack,) = archive.send(content, split="page", metadata={"box": 7})["documents"]
    assert delete(archive, json={"ids": [stack["id"]], "filter": {"metadata.box": 7}}) == 52
    archive.get(f"/documents/{stack['id']}", 404)
    assert set(archive.get()["counts"].values()) == {0}
    events = [(event["type"], event["data"]["reason"]) for event in archive.events("all")]
    assert events == [("document.withdrawn", "deleted")] * 52
