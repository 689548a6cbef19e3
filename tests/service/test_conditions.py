"""Conditional writes: a change that was made from an old view overwrites nothing."""

from concurrent.futures import ThreadPoolExecutor

from tests.service.forms import form


def refused(mailroom, method, path, tag, header="if-match", **options):
    problem = mailroom.call(method, path, 412, headers={header: tag}, **options)
    return problem["code"] == "precondition_failed"


def etag(mailroom, path=""):
    response = mailroom.service.client.get(mailroom.url + path)
    assert response.headers["etag"] == response.json()["etag"]
    return response.headers["etag"]


def test_settings_are_saved_only_over_what_was_seen(archive):
    seen = etag(archive)
    archive.add(form("order"))
    archive.route("all")
    archive.call("PUT", json={"min_confidence": 0.8}, headers={"if-match": seen})
    assert refused(archive, "PUT", "", seen, json={"min_confidence": 0.5})
    assert refused(archive, "PUT", "", "*", "if-none-match", json={"min_confidence": 0.5})
    assert refused(archive, "DELETE", "", seen)
    assert archive.get()["min_confidence"] == 0.8


def test_a_collection_that_was_deleted_is_not_brought_back_by_an_old_view(archive):
    seen = etag(archive)
    archive.service.client.delete(archive.url, headers={"if-match": seen}).raise_for_status()
    assert refused(archive, "PUT", "", seen, json={})
    archive.call("PUT", json={"read_text": False}, headers={"if-none-match": "*"})
    assert refused(archive, "PUT", "", seen, json={})


def test_a_route_is_saved_only_over_what_was_seen(archive):
    path, mine, theirs = "/routes/post", {"to": {"stream": "mine"}}, {"to": {"stream": "theirs"}}
    assert refused(archive, "PUT", path, "*", json=mine)
    archive.call("PUT", path, json=mine, headers={"if-none-match": "*"})
    seen = etag(archive, path)
    archive.call("PUT", path, json=theirs, headers={"if-match": seen})
    assert refused(archive, "PUT", path, "*", "if-none-match", json=mine)
    assert refused(archive, "PUT", path, seen, json=mine)
    assert refused(archive, "DELETE", path, seen)
    assert archive.get(path)["to"]["stream"] == "theirs"


def test_a_stack_is_changed_only_if_no_part_was(archive):
    stack = archive.add(form("order"), form("claim"), split="page")
    seen = etag(archive, path := f"/documents/{stack['id']}")
    archive.patch(stack["parts"][0], label="order")
    whole = {"parts": [{"first_page": 1, "last_page": 2}]}
    assert refused(archive, "PATCH", path, seen, json={"label": "claim"})
    assert refused(archive, "PUT", path + "/parts", seen, json=whole)
    assert refused(archive, "DELETE", path, seen)
    assert [part["label"] for part in archive.again(stack)["parts"]] == ["order", None]
    archive.call("DELETE", path, headers={"if-match": "W/" + etag(archive, path)})


def test_a_group_is_labelled_only_if_no_member_was(archive):
    first, second = (archive.add(form("order", seed)) for seed in (1, 2))
    seen = {one["id"]: one["etag"] for one in (first, second)}
    changed = archive.patch(second, label="claim")
    request = {"ids": list(seen), "label": "order"}
    archive.call("PATCH", "/documents", 412, json=request | {"if_match": seen})
    assert archive.ids(label="order") == []
    seen[second["id"]] = changed["etag"]
    archive.call("PATCH", "/documents", json=request | {"if_match": seen})
    assert len(archive.ids(label="order")) == 2


def test_one_of_several_who_saw_the_same_document_wins(archive):
    document = archive.add(form("order"))

    def save(label):
        url, headers = f"{archive.url}/documents/{document['id']}", {"if-match": document["etag"]}
        return archive.service.client.patch(url, json={"label": label}, headers=headers).status_code

    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(save, "abcdef"))
    assert sorted(statuses) == [200] + [412] * 5
    assert archive.again(document)["label"] == "abcdef"[statuses.index(200)]
