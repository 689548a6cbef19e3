import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from tests.routing.receiver import scripted_receiver
from tests.service.pages import page, saved
from tests.serving import free_port, until


class Receiver(BaseHTTPRequestHandler):
    """/ok takes events, /flaky refuses two first, /slow hangs and /moved redirects to /ok."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        path = self.path.partition("?")[0]
        self.server.calls.append((path, dict(self.headers), body))
        if path == "/slow":
            self.server.closing.wait(10)
        early = path == "/flaky" and len(self.server.to(path)) <= 2
        self.send_response(307 if path == "/moved" else 503 if early else 204)
        self.send_header("location", "/ok")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.closing = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.to = lambda path: [call[1:] for call in server.calls if call[0] == path]
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.closing.set()
        server.shutdown()


def deliveries(archive, **params):
    return archive.get("/deliveries", **params)["deliveries"]


def test_a_webhook_is_signed_retried_under_one_id_and_replayed(archive, receiver):
    archive.teach("invoice", "claim", metadata={"note": "another document's"})
    route = archive.route("erp", to={"webhook": f"{receiver.url}/flaky?token=hush"})
    document = archive.add(page("invoice"))

    (delivery,) = until(lambda: deliveries(archive, status="delivered"))
    assert [attempt["status_code"] for attempt in delivery["attempts"]] == [503, 503, 204]
    archive.call("POST", f"/deliveries/{delivery['id']}/replay")
    until(lambda: len(receiver.calls) == 4)
    for headers, body in receiver.to("/flaky"):
        event = Webhook(route["secret"]).verify(body, headers)
        assert headers["webhook-id"] == delivery["id"]
        assert (event["type"], event["data"]["route"]) == ("document.classified", "erp")
        assert event["data"]["document"]["id"] == document["id"]
        assert event["data"]["document"]["prediction"]["label"] == "invoice"
        assert b"another document" not in body

    assert "secret" not in archive.get("/routes/erp")
    assert "secret" not in archive.route("erp", to={"webhook": f"{receiver.url}/ok"})
    archive.add(page("claim"))
    ((headers, body),) = until(lambda: receiver.to("/ok"))
    assert Webhook(route["secret"]).verify(body, headers)
    log = archive.service.log.read_text()
    assert "hush" not in log
    assert route["secret"] not in log


def test_a_slow_receiver_holds_up_no_other_and_is_tried_again(archive, receiver):
    for name in ("slow", "ok"):
        archive.route(name, to={"webhook": f"{receiver.url}/{name}"})
    archive.send(*(saved(page("invoice", seed)) for seed in range(20)))
    until(lambda: len(receiver.to("/ok")) == 20)
    assert len(receiver.to("/slow")) < 20
    tried = until(lambda: [d for d in deliveries(archive, status="pending") if d["attempts"]])
    assert "No answer" in tried[0]["attempts"][0]["error"]
    assert tried[0]["next_try"]


def test_redirects_and_refused_connections_are_failures(archive, receiver):
    archive.route("moved", to={"webhook": f"{receiver.url}/moved"})
    archive.route("closed", to={"webhook": f"http://127.0.0.1:{free_port()}/"})
    archive.add(page("invoice"))
    until(lambda: all(delivery["attempts"] for delivery in deliveries(archive)))
    errors = {d["route"]: d["attempts"][0]["error"] for d in deliveries(archive, status="pending")}
    assert "Redirects are not followed" in errors["moved"]
    assert "Could not connect" in errors["closed"]
    assert receiver.to("/ok") == []

    archive.call("DELETE", "/routes/closed", 204)
    (failed,) = until(lambda: deliveries(archive, status="failed"))
    archive.call("POST", f"/deliveries/{failed['id']}/replay", 409)


def test_a_route_shows_that_it_is_disabled_paused_or_has_a_new_secret(archive):
    with scripted_receiver() as receiver:
        receiver.answer = 410, {}
        old = archive.route("erp", to={"webhook": receiver.url})["secret"]
        archive.add(page("invoice"))
        until(lambda: archive.get("/routes/erp")["disabled_at"])
        assert [(d["status"], d["next_try"]) for d in deliveries(archive)] == [("pending", None)]

        archive.call("POST", "/routes/erp/rotate-secret", 422, json={"overlap_seconds": -1})
        archive.call("POST", "/routes/other/rotate-secret", 404)
        rotated = archive.call("POST", "/routes/erp/rotate-secret")
        assert (rotated["pending"], bool(rotated["old_secret_expires_at"])) == (1, True)
        assert "whsec_" not in json.dumps(archive.get("/routes"))

        receiver.answer = 429, {"retry-after": "900"}
        assert archive.call("POST", "/routes/erp/enable")["disabled_at"] is None
        paused_until = until(lambda: archive.get("/routes/erp")["paused_until"])
        assert deliveries(archive)[0]["next_try"] == paused_until
        assert receiver.requests[-1].signers(old, rotated["secret"]) == [old, rotated["secret"]]


def test_a_route_to_an_address_that_is_not_allowed_is_refused(archive):
    refusal = archive.route("inside", 422, to={"webhook": "http://127.0.0.2/"})
    assert refusal["code"] == "forbidden_address"
    assert "PAGEHOUND_WEBHOOK_ALLOW" in refusal["detail"]
    archive.route("file", 422, to={"webhook": "file:///etc/hostname"})


def test_routes_are_tried_in_order_until_one_stops(mailroom):
    mailroom.teach("invoice", "claim")
    mailroom.route("rest", priority=9)
    mailroom.route("overdue", when={"label": ["invoice"], "text": "overdue"}, stop=True)
    mailroom.route("urgent", when={"metadata": {"days": {"lte": 3}}}, priority=-1)
    mailroom.route("unknown", when={"unknown": True})
    overdue = page("invoice", text="Reference 123456 overdue")

    dry_run = mailroom.ask("/routes/test", overdue)
    assert [route["name"] for route in dry_run["routes"]] == ["overdue"]
    assert "stopped" in dry_run["passed_over"][-1]["why"]
    assert deliveries(mailroom) == []

    late = mailroom.add(overdue, metadata={"days": 2})["id"]
    plain, stranger = mailroom.add(page("invoice"))["id"], mailroom.add(page("stranger"))["id"]
    assert {
        name: [event["data"]["document"]["id"] for event in mailroom.events(name)]
        for name in ("urgent", "overdue", "unknown", "rest")
    } == {"urgent": [late], "overdue": [late], "unknown": [stranger], "rest": [plain, stranger]}


def test_a_correction_reaches_the_new_route_and_the_old(archive):
    for label in ("invoice", "claim"):
        archive.route(label, when={"label": label})
    archive.teach("invoice", "claim")
    assert deliveries(archive) == []
    confirmed, corrected = archive.add(page("invoice", 1)), archive.add(page("invoice", 2))
    archive.patch(confirmed, label="invoice")
    archive.patch(corrected, label="claim")

    assert len(archive.events("invoice")) == 3
    for event in (archive.events("invoice")[-1], *archive.events("claim")):
        assert (event["type"], event["data"]["previous_label"]) == ("document.labelled", "invoice")
        assert event["data"]["document"]["label"] == "claim"


def test_a_document_that_no_route_takes_waits_until_one_does(archive):
    archive.teach("invoice", "claim")
    archive.route("claim", when={"label": "claim"})
    document = archive.add(page("invoice"))
    assert document["review"] == "no_route"
    archive.route("invoice", when={"label": "invoice"})
    for _ in range(2):
        archive.call("POST", f"/documents/{document['id']}/retry")
        assert archive.service.settle(archive.name)["review"] == 0
    assert len(archive.events("invoice")) == 1


def test_a_new_class_is_routed_once_its_route_exists(archive):
    archive.teach("invoice", "claim")
    archive.route("claim", when={"label": "claim"})
    document = archive.patch(archive.add(page("order")), label="order")
    assert document["review"] == "no_route"
    archive.route("order", when={"label": "order"})
    archive.call("POST", "/documents/retry", 202)
    assert archive.service.settle(archive.name)["review"] == 0
    assert [event["type"] for event in archive.events("order")] == ["document.labelled"]


def test_moving_the_threshold_sends_nothing_twice(archive):
    archive.teach("invoice", "claim")
    archive.route("all")
    archive.add(page("invoice"))
    assert [archive.configure(min_confidence=limit)["review"] for limit in (1, 0.9)] == [1, 0]
    assert len(archive.events("all")) == 1


def test_a_removed_label_is_withdrawn_and_the_document_routed_afresh(archive):
    archive.teach("invoice", "claim")
    for label in ("invoice", "claim"):
        archive.route(label, when={"label": label})
    archive.patch(archive.patch(archive.add(page("invoice")), label="claim"), label=None)
    example = archive.add(page("invoice", 1), label="claim")
    archive.patch(example, label=None)
    archive.service.settle(archive.name)
    withdrawal = archive.events("claim")[1]["data"]
    assert (withdrawal["previous_label"], withdrawal["document"]["label"]) == ("claim", None)
    assert example["id"] in [e["data"]["document"]["id"] for e in archive.events("invoice")]


def test_routes_of_equal_priority_keep_the_order_of_their_creation(archive):
    for name, priority in (("a", 5), ("b", 0), ("a", 0)):
        archive.route(name, priority=priority)
    first = archive.get("/routes", limit=1)
    rest = archive.get("/routes", cursor=first["next_cursor"])
    assert [route["name"] for route in first["routes"] + rest["routes"]] == ["a", "b"]


def test_a_failed_document_is_an_event(archive):
    archive.route("failures", when={"failed": True})
    archive.send(b"not a scan", b"not a scan", saved(page("invoice")))
    assert [event["type"] for event in archive.events("failures")] == ["document.failed"]


def test_a_stream_is_read_by_cursor_and_waited_on(archive):
    archive.route("all")
    archive.add(page("invoice"))
    cursor = archive.get("/streams/all")["next_cursor"]
    assert archive.get("/streams/all", cursor=cursor) == {"events": [], "next_cursor": cursor}
    later = threading.Thread(target=lambda: (time.sleep(0.2), archive.add(page("claim"))))
    later.start()
    assert len(archive.get("/streams/all", cursor=cursor, wait=60)["events"]) == 1
    later.join()
    archive.get("/streams/other", 404)
    first = archive.get("/deliveries", limit=1)
    rest = archive.get("/deliveries", cursor=first["next_cursor"])
    assert len({json.dumps(d) for d in first["deliveries"] + rest["deliveries"]}) == 2
