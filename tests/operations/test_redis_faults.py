"""A service on a Redis that fails over, pauses, fills up, or limits its user."""

import signal
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from types import SimpleNamespace

import pytest
from redis import RedisError

from pagehound.errors import Misconfigured, Unavailable
from pagehound.store import append_only_file
from pagehound.store.connection import await_server, connect, is_outage
from pagehound.store.embedded import server_program
from pagehound.store.requirements import COMMANDS, check_server
from tests.operations.machines import running
from tests.operations.scans import form, tiff
from tests.serving import free_port, serve, until

MAIL = "/v1/collections/mail"
NAMES = {command.split()[0] for command in COMMANDS}
LEAST_RIGHTS = ["~ph:*", "+info", "+ping", "+bgrewriteaof", *(f"+{name}" for name in NAMES)]


@contextmanager
def redis_server(folder):
    folder.mkdir()
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", port, "--appendonly", "yes", "--dir", folder]
    options += ["--save", "", "--repl-diskless-sync-delay", 0, "--busy-reply-threshold", 50]
    with (
        running([server_program(), *options], folder.with_suffix(".log")) as process,
        connect(f"redis://127.0.0.1:{port}") as client,
    ):
        await_server(client)
        client.execute_command("ACL", "SETUSER", "least", "on", ">secret", *LEAST_RIGHTS)
        yield SimpleNamespace(port=port, client=client, process=process, folder=folder)


def pour(source, sink):
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)


class Address(socketserver.ThreadingTCPServer):
    """Like a name in DNS: new connections go to `primary`, and old ones stay where they are."""

    daemon_threads, request_queue_size = True, 512

    def finish_request(self, request, _):
        with socket.create_connection(("127.0.0.1", self.primary.port)) as upstream:
            threading.Thread(target=pour, args=[upstream, request], daemon=True).start()
            pour(request, upstream)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """All its tests run as a user with no more rights than the start-up check asks for."""
    folder = tmp_path_factory.mktemp("redis-faults")
    with ExitStack() as stack:
        address = stack.enter_context(Address(("127.0.0.1", 0), None))
        address.primary, address.spare = (
            stack.enter_context(redis_server(folder / name)) for name in ("first", "second")
        )
        threading.Thread(target=address.serve_forever, daemon=True).start()
        stack.callback(address.shutdown)
        url = f"redis://least:secret@127.0.0.1:{address.server_address[1]}"
        settings = {"worker_processes": 1, "query_processes": 1, "erase_seconds": 1}
        address.client = stack.enter_context(
            serve(folder / "data", redis_url=url, **settings)
        ).client
        address.client.put(MAIL, json={"read_text": False}).raise_for_status()
        yield address


def upload(site, seed, collection=MAIL):
    return site.client.post(f"{collection}/documents?wait=true", files={"file": tiff(form(seed))})


def test_writes_and_jobs_follow_a_failover(site):
    assert upload(site, 1).status_code == 200
    old, new = site.primary, site.spare
    new.client.replicaof("127.0.0.1", old.port)
    until(lambda: new.client.info()["master_link_status"] == "up")
    until(
        lambda: new.client.info()["master_repl_offset"] == old.client.info()["master_repl_offset"]
    )
    old.client.replicaof("127.0.0.1", new.port)
    assert site.client.get("/readyz").status_code == 503
    new.client.replicaof("NO", "ONE")
    site.primary, site.spare = new, old
    assert [upload(site, seed).status_code for seed in (2, 3)] == [200, 200]
    assert site.client.get("/readyz").status_code == 200
    assert site.client.get(MAIL).json()["counts"]["documents"] == 3


def test_a_pause_only_delays_many_requests(site):
    site.primary.client.client_pause(1500)
    with ThreadPoolExecutor(150) as pool, ExitStack() as stack:

        def status(_):
            with closing(socket.create_connection(("127.0.0.1", site.client.base_url.port))) as s:
                s.sendall(f"GET {MAIL} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
                return stack.enter_context(s.makefile("rb")).readline().split()[1]

        assert set(pool.map(status, range(150))) == {b"200"}


def test_readiness_answers_while_redis_hangs(site):
    site.primary.process.send_signal(signal.SIGSTOP)
    try:
        assert site.client.get("/readyz", timeout=20).status_code == 503
    finally:
        site.primary.process.send_signal(signal.SIGCONT)
    until(lambda: site.client.get("/readyz").is_success)


def test_too_few_replicas_are_an_outage(site):
    site.primary.client.config_set("min-replicas-to-write", 5)
    try:
        assert upload(site, 4).status_code == site.client.get("/readyz").status_code == 503
        assert site.client.get(MAIL).status_code == 200
    finally:
        site.primary.client.config_set("min-replicas-to-write", 0)


def test_a_full_redis_still_deletes_and_erases(site):
    redis, other = site.primary.client, "/v1/collections/other"
    site.client.put(other, json={"read_text": False})
    kept, gone = (upload(site, seed, other).json()["documents"][0]["id"] for seed in (5, 6))
    redis.config_set("maxmemory", 1)
    try:
        assert upload(site, 7, other).status_code == 503
        assert site.client.delete(f"{other}/documents/{gone}").status_code == 200
        assert site.client.delete(other).status_code == 204
        until(lambda: not redis.keys(f"ph:{{{kept.partition('-')[0]}}}:*"), 30)
        until(lambda: not redis.keys("ph:*:erasing"), 30)
    finally:
        redis.config_set("maxmemory", 0)
    assert redis.acl_log() == []


def test_a_busy_script_is_an_outage_also_in_a_pipeline(tmp_path):
    with redis_server(tmp_path / "redis") as server, ThreadPoolExecutor() as pool:
        pool.submit(server.client.eval, "while true do end", 0)
        time.sleep(0.3)
        try:
            for atomic in (True, False):
                with pytest.raises(RedisError) as caught:
                    server.client.pipeline(transaction=atomic).get("a").get("b").execute()
                assert is_outage(caught.value)
        finally:
            server.client.script_kill()


@pytest.mark.parametrize(
    ("rule", "named"), [("-xread", "XREAD"), ("resetkeys", "HGET"), ("-@scripting", "EVAL")]
)
def test_a_user_who_lacks_a_right_is_refused_at_the_start(tmp_path, rule, named):
    with (
        redis_server(tmp_path / "redis") as server,
        connect(f"redis://least:secret@127.0.0.1:{server.port}") as client,
    ):
        check_server(client, allow_unsafe=False)
        server.client.execute_command("ACL", "SETUSER", "least", rule)
        with pytest.raises(Misconfigured, match=named):
            check_server(client, allow_unsafe=False)


def test_a_rewrite_that_cannot_start_does_not_count_as_done(tmp_path):
    with redis_server(tmp_path / "redis") as server:
        append_only_file.rewrite(server.client)
        files = server.folder / "appendonlydir"
        files.rename(files.with_name("aside"))
        files.touch()
        with pytest.raises(Unavailable, match="rewrite"):
            append_only_file.rewrite(server.client)
