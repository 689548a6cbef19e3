import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from pagehound.errors import Misconfigured, NotFound, Unavailable
from pagehound.imaging.redaction import redact
from pagehound.settings import Settings
from pagehound.store.blobs import open_blobs
from pagehound.store.store import Store
from tests.operations.machines import pagehound
from tests.operations.mailroom import ARCHIVE, MAIL, answers, call, populate, upload
from tests.operations.scans import form, letter, tiff
from tests.serving import environment, free_port, until


def nearest(client, seed):
    hits = call(client, "POST", f"{ARCHIVE}/similar", files={"file": tiff(form(seed))}).json()
    return hits["hits"][0]["document_id"], hits["hits"][0]["page"]


def test_two_machines_give_the_same_answers_through_a_refit(cluster):
    east, west = clients = [machine.front_end.client for machine in cluster.machines]
    populate(east, west)
    before = answers(east)
    assert before == answers(west)
    assert b"40417" in before["GET", f"{MAIL}/search?q=4041*"]
    page = nearest(east, "archive 77")
    assert page[1] == 28

    def add_pages():
        for seed in range(8):
            (document,) = upload(clients[seed % 2], ARCHIVE, tiff(form(seed)))
            assert nearest(clients[1 - seed % 2], seed) == (document["id"], 1)

    def refitted():
        assert nearest(east, "archive 77") == nearest(west, "archive 77") == page
        return call(west, "GET", ARCHIVE).json()["code_bits"] == 128

    with ThreadPoolExecutor() as pool:
        call(east, "PUT", ARCHIVE, json={"bits": 128})
        adding = pool.submit(add_pages)
        until(refitted)
        adding.result()
    after = answers(west)
    assert after == answers(east)
    assert after != before
    assert all(nearest(east, seed) == nearest(west, seed) for seed in range(8))


def test_either_machines_workers_finish_what_the_other_took_in(cluster):
    call(cluster.machines[0].front_end.client, "PUT", MAIL)
    for number, machine in enumerate(cluster.machines):
        client = machine.front_end.client
        for worker in machine.workers:
            worker.send_signal(signal.SIGSTOP)
        try:
            (document,) = upload(client, MAIL, tiff(letter(f"Delivery 7300{number}")))
        finally:
            for worker in machine.workers:
                worker.send_signal(signal.SIGCONT)
        hits = call(client, "GET", f"{MAIL}/search?q=7300{number}").json()["hits"]
        assert [hit["document_id"] for hit in hits] == [document["id"]]


def test_sealed_text_is_found_through_either_machine_and_erased_from_their_copies(cluster):
    east, west = clients = [machine.front_end.client for machine in cluster.machines]
    call(east, "PUT", MAIL)
    gone, kept = upload(east, MAIL, tiff(letter("Quixotic zymurgy")), tiff(letter("Harbour")))

    def holders():
        """Whether a file holds the word: in the bucket, and among each machine's copies."""
        with suppress(NotFound, FileNotFoundError):
            blobs = cluster.store.blobs
            places = [map(blobs.read, blobs.names(""))]
            for machine in cluster.machines:
                places.append(map(Path.read_bytes, machine.front_end.folder.rglob("segments/*")))
            return [any(b"zymurgy" in content for content in place) for place in places]

    def found(word):
        answers = (call(client, "GET", f"{MAIL}/search?q={word}").json() for client in clients)
        return [[hit["document_id"] for hit in answer["hits"]] for answer in answers]

    until(lambda: holders() == [True] * 3, pause=0.2)
    assert found("zymurgy") == [[gone["id"]]] * 2
    call(west, "DELETE", f"{MAIL}/documents/{gone['id']}")
    assert found("zymurgy") == [[], []]
    until(lambda: holders() == [False] * 3, pause=0.2)
    assert found("harbour") == [[kept["id"]]] * 2


def test_machines_talk_to_loopback_alone(cluster):
    connections = [
        connection
        for process in psutil.Process().children()
        if process.name() == "weed" or "app.cli.main" in process.cmdline()
        for connection in process.net_connections()
    ]
    addresses = {end.ip for one in connections for end in (one.laddr, one.raddr) if end}
    assert addresses == {"127.0.0.1"}


@pytest.mark.parametrize("role", [["api"], ["worker", "delivery"]])
def test_a_redis_without_an_append_only_file_is_refused(role, redis_url, tmp_path):
    variables = environment(redis_url=redis_url, blob_url=tmp_path, port=free_port())
    ended = pagehound(*role, variables=variables)
    assert ended.returncode
    assert b"appendonly yes" in ended.stderr
    assert b"PAGEHOUND_ALLOW_UNSAFE_REDIS" in ended.stderr


def test_an_evicting_redis_is_refused_unless_allowed(cluster, tmp_path):
    redis, url = cluster.store.redis, cluster.store.redis_url

    def check(**settings):
        store = Store(Settings(redis_url=url, blob_url=str(tmp_path), **settings))
        with store.redis:
            store.check()

    redis.config_set("maxmemory", "10gb", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(Misconfigured, match="would evict keys"):
            check()
        check(allow_unsafe_redis=True)
    finally:
        redis.config_set("maxmemory", "0", "maxmemory-policy", "noeviction")
    check()


def test_a_wrong_password_is_named_and_not_shown(cluster):
    url = cluster.store.redis_url.replace("@", "-mistyped@")
    ended = pagehound("worker", "crf", variables=cluster.variables | {"PAGEHOUND_REDIS_URL": url})
    assert ended.returncode
    assert b"password" in ended.stderr
    assert b"mistyped" not in ended.stderr
    assert b"Traceback" not in ended.stderr


@pytest.mark.parametrize(
    "mistake", [{"PAGEHOUND_BLOB_URL": "s3://scnas/pagehound"}, {"AWS_SECRET_ACCESS_KEY": "wrong"}]
)
def test_a_wrong_bucket_or_key_is_refused_at_the_start(cluster, mistake):
    with patch.dict(os.environ, cluster.variables | mistake, clear=True):
        store = Store(Settings())
    with store.redis, pytest.raises(Unavailable, match="bucket exists"):
        store.check()


def test_s3_without_keys_is_refused_before_anything_is_asked(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID", raising=False)
    with pytest.raises(Misconfigured, match=r"AWS_ACCESS_KEY_ID.*PAGEHOUND_S3_MACHINE_ROLE"):
        open_blobs("s3://scans")


def test_a_deleted_part_goes_from_its_original_in_the_bucket(cluster):
    east, west = (machine.front_end.client for machine in cluster.machines)
    call(east, "PUT", ARCHIVE, json={"read_text": False})
    sent = tiff(form(1), form(2))
    (stack,) = upload(east, ARCHIVE, sent, split="page")
    gone, kept = (f"{ARCHIVE}/documents/{part['id']}" for part in stack["parts"])
    picture = call(east, "GET", f"{kept}/pages/1/image").content
    (name,) = (name for name in cluster.store.blobs.names("") if "/originals/" in name)
    call(west, "DELETE", gone)
    until(lambda: cluster.store.blobs.read(name) == redact(sent, {1}), pause=0.2)
    assert call(west, "GET", f"{kept}/pages/1/image").content == picture
