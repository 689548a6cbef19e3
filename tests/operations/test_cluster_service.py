"""A service on a Redis Cluster with replicas, under load, while slots move and a primary dies."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from threading import Event
from types import SimpleNamespace

import pytest

from pagehound.store.documents import original_name
from pagehound.store.slots import SHARED
from tests.operations.mailroom import call, upload
from tests.operations.redis_cluster import redis_cluster
from tests.operations.scans import form, letter, tiff
from tests.operations.states import files
from tests.serving import serve, until

_SETTINGS = {"worker_processes": 1, "query_processes": 1, "erase_seconds": 3, "lease_seconds": 3}
_seeds = count()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """It has a collection on each primary."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        cluster = stack.enter_context(redis_cluster(folder, replicas=True))
        service = stack.enter_context(serve(folder / "data", redis_url=cluster.url, **_SETTINGS))
        by_primary = {}
        while len(by_primary) < 3:
            path = f"/v1/collections/c{next(_seeds)}"
            call(service.client, "PUT", path, json={"read_text": False})
            (first,) = upload(service.client, path, tiff(form(path)))
            home = first["id"].partition("-")[0]
            by_primary.setdefault(cluster.owner(home).port, (path, home))
        homes = dict(by_primary.values())
        yield SimpleNamespace(cluster=cluster, service=service, client=service.client, homes=homes)
        assert "Traceback" not in service.log.read_text()
        assert cluster.refused_commands() == set()


@contextmanager
def load(site):
    """Uploads go on throughout. Afterwards each that was acknowledged must be stored, and ready."""
    stopped, seen = Event(), SimpleNamespace(refused=0, sent={path: {} for path in site.homes})

    def send(path):
        while not stopped.wait(0.05):
            content = tiff(form(next(_seeds)))
            reply = site.client.post(f"{path}/documents", files={"file": content})
            if reply.status_code == 503:
                seen.refused += 1
            else:
                assert reply.status_code == 202, reply.text
                seen.sent[path][reply.json()["documents"][0]["id"]] = content

    def await_more():
        before = {path: len(sent) for path, sent in seen.sent.items()}

        def has_more():
            assert [sender.result() for sender in senders if sender.done()] == []
            return all(len(seen.sent[path]) > number + 2 for path, number in before.items())

        until(has_more, 60)

    seen.await_more = await_more
    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, path) for path in site.homes]
        try:
            await_more()
            yield seen
            await_more()
        finally:
            stopped.set()
    for path, sent in seen.sent.items():
        counts = site.service.settle(path.rpartition("/")[2], 60)
        listed = call(site.client, "GET", f"{path}/documents?limit=500").json()["documents"]
        assert {document["status"] for document in listed} == {"ready"}
        assert counts["documents"] == counts["pages"] == len(listed)
        for document, content in sent.items():
            assert call(site.client, "GET", f"{path}/documents/{document}/file").content == content


def test_text_is_found_and_then_erased_from_the_files_of_primary_and_replica(site):
    def holders():
        folders = (server.folder / "appendonlydir" for server in site.cluster.servers)
        try:
            return sum(b"Quillfeather" in b"".join(files(one).values()) for one in folders)
        except FileNotFoundError:  # A rewrite has just ended.
            return None

    mail = "/v1/collections/mail"
    call(site.client, "PUT", "/v1/lexicons/trade", content="invoice\nharbour\n")
    call(site.client, "PUT", mail, json={"lexicon": "trade"})
    call(site.client, "PUT", f"{mail}/routes/all", json={"to": {"stream": "everything"}})
    (document,) = upload(site.client, mail, tiff(letter("Harbour 40417")), label="Quillfeather")
    hits = call(site.client, "GET", f"{mail}/search?q=40417").json()["hits"]
    assert [hit["document_id"] for hit in hits] == [document["id"]]
    assert 'pagehound_documents{collection="mail"} 1' in call(site.client, "GET", "/metrics").text
    until(lambda: holders() == 2, 30)
    call(site.client, "DELETE", mail)
    until(lambda: holders() == 0, 30)


def test_slots_move_under_load_and_nothing_is_lost(site):
    with load(site) as seen:
        for home in (*site.homes.values(), SHARED):
            before, refused = site.cluster.owner(home), seen.refused
            with site.cluster.moving(home):
                until(lambda: seen.refused > refused, 30)  # noqa: B023
            seen.await_more()
            assert site.cluster.owner(home) is not before


def test_a_file_outlasts_its_deletion_until_the_replica_has_heard_of_that(site):
    path, home = min(site.homes.items())
    (document,) = upload(site.client, path, tiff(form("doomed")))
    file = site.service.folder / "blobs" / original_name(home, int(document["id"].split("-")[1]))
    port = site.cluster.owner(home).client.info("replication")["slave0"]["port"]
    replica = next(one.process for one in site.cluster.servers if one.port == port)
    replica.send_signal(signal.SIGSTOP)
    try:
        call(site.client, "DELETE", f"{path}/documents/{document['id']}")
        assert file.exists()
    finally:
        replica.send_signal(signal.SIGCONT)
    until(lambda: not file.exists(), 30)


def test_a_replica_takes_over_from_a_killed_primary_with_all_that_had_reached_it(site):
    """The primary holds the shared keys and a collection, and the URL names it."""
    cluster, doomed = site.cluster, site.cluster.servers[0]
    for home in (SHARED, min(site.homes.values())):
        if cluster.owner(home) is not doomed:
            with cluster.moving(home, doomed):
                pass
    with load(site) as seen:
        # Replication is asynchronous, so what is acknowledged is first let reach the replica.
        doomed.client.client_pause(10_000, all=False)
        until(lambda: cluster.is_replicated(doomed))
        cluster.kill(doomed)
        until(lambda: seen.refused, 30)
    assert len(cluster.primaries()) == 3
    until(site.service.is_ready)
