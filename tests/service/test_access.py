import json
import subprocess

import pytest

from tests.service.pages import page, saved
from tests.serving import PAGEHOUND, environment, free_port, serve

ROOT_KEY = "root-key-of-the-test"


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "evil.example"},
        {"host": "localhost.evil.example:80"},
        {"origin": "https://evil.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_web_pages_are_kept_out(service, name, headers):
    assert service.client.put(f"/v1/collections/{name}", headers=headers).status_code == 403
    assert service.client.get(f"/v1/collections/{name}").status_code == 404


def test_the_service_own_pages_are_let_in(service):
    for headers in ({"origin": service.url}, {"host": "localhost:9"}, {"host": "[::1]:9"}):
        assert service.client.get("/v1/collections", headers=headers).status_code == 200


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"allowed_hosts": "scans.example"}])
def test_other_machines_need_a_key(tmp_path, settings):
    command = [*PAGEHOUND, "serve", "--data-dir", tmp_path, "--port", str(free_port())]
    ended = subprocess.run(command, env=environment(**settings), capture_output=True, text=True)
    assert ended.returncode != 0
    assert "PAGEHOUND_API_KEY" in ended.stderr


def test_named_keys_need_a_root_key(service):
    assert service.client.put("/v1/keys/scanner", json={"access": "read"}).status_code == 409


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded") / "data"
    with serve(folder, api_key=ROOT_KEY, worker_processes=1, max_pending=3) as service:
        for collection in ("ours", "theirs"):
            service.client.put(f"/v1/collections/{collection}", json={"read_text": False})
        yield service


def bearer(guarded, name, **settings):
    key = guarded.client.put(f"/v1/keys/{name}", json=settings).json()["key"]
    return {"authorization": f"Bearer {key}"}


def test_without_the_key_only_health_and_documentation_answer(guarded):
    for header in ("", "Bearer wrong", f"Basic {ROOT_KEY}"):
        for path, status in {
            "/v1/collections": 401,
            "/metrics": 401,
            "/readyz": 200,
            "/docs": 200,
        }.items():
            assert guarded.client.get(path, headers={"authorization": header}).status_code == status


def test_each_kind_of_key_may_do_its_part_alone(guarded):
    keys = {
        "reader": bearer(guarded, "reader", access="read"),
        "scanner": bearer(guarded, "scanner", access="upload"),
        "clerk": bearer(guarded, "clerk", access="full", collections=["ours"]),
        "admin": bearer(guarded, "admin", access="full"),
    }
    for method, path, allowed in [
        ("GET", "/v1/collections/ours/documents", {"reader", "clerk", "admin"}),
        ("GET", "/v1/collections/theirs", {"reader", "admin"}),
        ("POST", "/v1/collections/ours/classify", {"reader", "clerk", "admin"}),
        ("POST", "/v1/collections/ours/documents", {"scanner", "clerk", "admin"}),
        ("POST", "/v1/collections/theirs/documents", {"scanner", "admin"}),
        ("DELETE", "/v1/collections/ours/documents/x", {"clerk", "admin"}),
        ("PUT", "/v1/collections/ours/routes/test", {"clerk", "admin"}),
        ("PUT", "/v1/lexicons/words", {"admin"}),
        ("GET", "/v1/keys", {"admin"}),
        ("GET", "/metrics", {"reader", "admin"}),
    ]:
        answers = {name: guarded.client.request(method, path, headers=keys[name]) for name in keys}
        assert {name for name in keys if answers[name].status_code != 403} == allowed, path

    listed = guarded.client.get("/v1/collections", headers=keys["clerk"]).json()["collections"]
    assert [collection["name"] for collection in listed] == ["ours"]
    guarded.client.delete("/v1/keys/reader")
    assert guarded.client.get("/v1/collections", headers=keys["reader"]).status_code == 401


def test_an_upload_key_neither_sees_nor_changes_what_is_stored(guarded):
    path, files = "/v1/collections/ours/documents?wait=true", {"file": saved(page("invoice"))}
    guarded.client.post(path, files=files, data={"label": "salary", "metadata": '{"sum": 9}'})
    headers = bearer(guarded, "copier", access="upload") | {"x-request-id": "copy-1"}
    answer = guarded.client.post(path, files=files, data={"label": "junk"}, headers=headers)
    (document,) = answer.json()["documents"]
    assert (document["duplicate"], document["label"], document["metadata"]) == (True, None, {})
    stored = guarded.client.get(f"/v1/collections/ours/documents/{document['id']}").json()
    assert stored["label"] == "salary"

    (line,) = (line for line in guarded.log.read_text().splitlines() if "copy-1" in line)
    assert (json.loads(line)["key"], json.loads(line)["documents"]) == ("copier", [document["id"]])
    assert ROOT_KEY not in guarded.log.read_text()


def test_a_full_queue_is_a_429_and_shows_in_the_metrics(guarded):
    path, worker = "/v1/collections/theirs/documents", guarded.child("descriptor")
    worker.suspend()
    try:
        answers = [
            guarded.client.post(path, files={"file": saved(page("claim", n))}) for n in range(4)
        ]
        metrics = guarded.client.get("/metrics").text
    finally:
        worker.resume()
    assert [answer.status_code for answer in answers] == [202, 202, 202, 429]
    assert answers[3].headers["retry-after"]
    assert 'pagehound_queue_depth{queue="descriptor"} 3.0' in metrics
    assert 'route="upload_documents",status="429"' in metrics
    assert guarded.settle("theirs")["documents"] == 3
