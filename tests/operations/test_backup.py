"""`pagehound backup` and `pagehound restore`, on a real installation."""

import io
import shutil
import stat
import subprocess
import tarfile
from types import SimpleNamespace

import msgspec
import pytest

from app.supervisor import embedded_server_alone
from pagehound.settings import Settings
from pagehound.store.backup.create import back_up
from pagehound.store.backup.restore import restore
from pagehound.store.embedded import DataFolder
from pagehound.store.formats import stored_format
from pagehound.store.journal import JOURNAL, LEASE
from pagehound.store.store import GENERATION, RESTORING, Store
from tests.operations.machines import pagehound
from tests.operations.mailroom import ARCHIVE, MAIL, answers, call, populate, upload
from tests.operations.scans import form, letter, tiff
from tests.operations.states import enqueued_jobs, files, keys
from tests.serving import PAGEHOUND, environment, serve, until

_SETTINGS = {"worker_processes": 1, "query_processes": 1, "erase_seconds": 1, "api_key": "root"}


def await_rest(store, but=("Forget", "Compact", "Erase", "Drop", "Discard")):
    """Until no job is left but those that wait for next month, or for a backup to end."""

    until(lambda: all(type(job).__name__.startswith(but) for job in enqueued_jobs(store.redis)))


def lasting(found):
    """Without what a restore notes in each collection's record."""
    kept = dict(found)
    for key, value in found.items():
        if key.endswith(b"}:record"):
            kept[key] = msgspec.msgpack.decode(value) | {"restores": None}
        if key.endswith(b"}:state"):
            kept[key] = value | {b"revision": None}
    return kept


class Meddler(io.BytesIO):
    """An archive's file, whose writes give their turn to `actions`."""

    def __init__(self, actions):
        super().__init__()
        self.actions = actions

    def write(self, data):
        for prefix in [prefix for prefix in self.actions if data.startswith(prefix)]:
            self.actions.pop(prefix)()
        return super().write(data)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """An installation, by now stopped, and backups that were taken while it ran."""
    folder = tmp_path_factory.mktemp("source")
    with serve(folder / "data", **_SETTINGS) as service:
        client, blobs = service.client, folder / "data" / "blobs"
        store = Store(Settings(redis_url=service.redis_url, blob_url=str(blobs)))
        populate(client)
        key = call(client, "PUT", "/v1/keys/reader", json={"access": "read"}).json()["key"]
        call(client, "PUT", "/v1/collections/doomed", json={"read_text": False})
        upload(client, "/v1/collections/doomed", tiff(form("doomed")))
        stock = call(client, "GET", f"{ARCHIVE}/documents?order=oldest").json()["documents"]
        busy = SimpleNamespace()

        def before_the_instant():
            assert store.redis.exists(JOURNAL)
            upload(client, MAIL, tiff(letter("Late invoice 88214")))
            call(client, "DELETE", f"{ARCHIVE}/documents/{stock[5]['id']}")
            call(client, "DELETE", "/v1/collections/doomed")
            call(client, "PUT", ARCHIVE, json={"bits": 64})
            await_rest(store)
            busy.answers = answers(client)

        def after_the_instant():
            assert not store.redis.exists(JOURNAL)
            upload(client, ARCHIVE, tiff(form("too late")))
            for document in (stock[6], stock[-1]):
                call(client, "DELETE", f"{ARCHIVE}/documents/{document['id']}")
            await_rest(store)
            busy.blobs_held = set(files(blobs))

        meddler = Meddler({b"redis/00000000": before_the_instant, b"blobs/": after_the_instant})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("pagehound.store.backup.create._MEMBER_BYTES", 4096)
            back_up(store, meddler)
        assert not meddler.actions
        busy.archive = meddler.getvalue()

        await_rest(store, but=("Forget",))
        archive = folder / "backup.tar"
        ended = pagehound("backup", archive, "--data-dir", folder / "data")
        assert ended.returncode == 0, ended.stderr
        found = SimpleNamespace(
            folder=folder / "data",
            archive=archive,
            said=ended.stderr.decode(),
            answers=answers(client),
            keys=keys(store.redis),
            files=files(blobs),
            reader_key=key,
            busy=busy,
        )
        store.redis.close()
    return found


def test_the_archive_is_a_private_tar_without_the_queues(source):
    assert stat.S_IMODE(source.archive.stat().st_mode) == 0o600
    assert not list(source.archive.parent.glob("*.partial"))
    assert "in 2 collections" in source.said
    with tarfile.open(source.archive) as archive:
        blobs = {name[6:] for name in archive.getnames() if name.startswith("blobs/")}
    assert blobs == set(source.files)
    assert b"pagehound-descriptor" not in source.archive.read_bytes()


def test_running_machines_answer_alike_after_a_restore_from_the_embedded_server(source, cluster):
    generation = cluster.store.redis.get(GENERATION)
    ended = pagehound("restore", source.archive, variables=cluster.variables)
    assert ended.returncode == 0, ended.stderr
    assert cluster.store.redis.get(GENERATION) != generation
    east, west = (machine.front_end.client for machine in cluster.machines)
    assert answers(east) == answers(west) == source.answers
    call(east, "GET", MAIL, headers={"authorization": f"Bearer {source.reader_key}"})

    piped = pagehound("backup", "-", variables=cluster.variables).stdout
    with tarfile.open(fileobj=io.BytesIO(piped)) as archive:
        assert {n: archive.extractfile(f"blobs/{n}").read() for n in source.files} == source.files

    (new,) = upload(west, MAIL, tiff(letter("Fresh invoice 90555")))
    hits = call(east, "GET", f"{MAIL}/search?q=90555").json()["hits"]
    assert [hit["document_id"] for hit in hits] == [new["id"]]
    assert new["id"].encode() not in source.answers["GET", f"{MAIL}/documents"]


def test_a_backup_is_of_one_instant_whatever_happens_around_it(source, cluster):
    restore(cluster.store, io.BytesIO(source.busy.archive))
    assert answers(cluster.machines[0].front_end.client) == source.busy.answers
    assert source.busy.answers != source.answers


def test_ids_that_a_restore_has_lost_are_not_given_again(source, cluster):
    client = cluster.machines[0].front_end.client

    def restore_and_carry_on():
        """Correct an old document and add a new one. Returns the document of each event."""
        restore(cluster.store, io.BytesIO(source.archive.read_bytes()))
        old = call(client, "GET", f"{MAIL}/documents").json()["documents"][0]
        call(client, "PATCH", f"{MAIL}/documents/{old['id']}", json={"label": "corrected"})
        upload(client, MAIL, tiff(letter("Fresh invoice 90555")))
        events = call(client, "GET", f"{MAIL}/deliveries?limit=2").json()["deliveries"]
        return {event["id"]: event["document_id"] for event in events}

    lost = restore_and_carry_on()
    cluster.clear()
    events = restore_and_carry_on()
    assert not lost.keys() & events.keys()
    (lost_document, old), (new, same_old) = lost.values(), events.values()
    assert old == same_old
    ids = lost_document, new.partition("_")[0], new
    assert [client.get(f"{MAIL}/documents/{id}").status_code for id in ids] == [404, 404, 200]

    for document in (old, new):
        call(client, "DELETE", f"{MAIL}/documents/{document}")
    left = call(client, "GET", f"{MAIL}/deliveries").json()["deliveries"]
    theirs = [event for event in left if event["document_id"] in (old, new)]
    assert {event["id"] for event in theirs if event["erased"]} >= events.keys()
    assert all(event["erased"] or event["type"] == "document.withdrawn" for event in theirs)


def test_erasure_waits_for_a_backup_and_no_longer(source):
    erased = source.busy.blobs_held - set(source.files)
    assert sum("/originals/" in name for name in erased) == 4
    assert any("/packs/" in name for name in erased)


def test_a_stopped_folder_moves_to_the_other_kind_of_server(source, tmp_path, monkeypatch):
    archive = pagehound("backup", "-", "--data-dir", source.folder).stdout
    # With no server on PATH, the Valkey that comes with Pagehound is used.
    (tmp_path / "rm").symlink_to(shutil.which("rm"))
    monkeypatch.setenv("PATH", str(tmp_path))
    ended = pagehound("restore", "-", "--data-dir", tmp_path / "new", input=archive)
    assert ended.returncode == 0, ended.stderr
    assert files(tmp_path / "new" / "blobs") == source.files
    with embedded_server_alone(DataFolder(tmp_path / "new")) as url:
        store = Store(Settings(redis_url=url, blob_url=str(tmp_path / "new" / "blobs")))
        with store.redis:
            store.check()
            assert "valkey_version" in store.redis.info()
            assert lasting(keys(store.redis)) == lasting(source.keys)


def test_a_store_that_is_not_empty_is_left_as_it_is(source):
    ended = pagehound("restore", source.archive, "--data-dir", source.folder)
    assert ended.returncode
    assert b"not empty" in ended.stderr
    assert files(source.folder / "blobs") == source.files


def test_a_killed_restore_is_not_served_and_can_be_repeated(source, empty, tmp_path):
    variables = environment(
        redis_url=empty.redis_url, blob_url=tmp_path / "blobs", allow_unsafe_redis=True
    )
    command = [*PAGEHOUND, "restore", "-"]
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE) as restoring:
        restoring.stdin.write(source.archive.read_bytes()[:-2000])
        restoring.stdin.flush()
        until(lambda: files(tmp_path / "blobs"))
        restoring.kill()
    assert empty.redis.exists(RESTORING)
    assert empty.collection_ids() == {}
    assert b"has not finished" in pagehound("worker", "delivery", variables=variables).stderr

    assert b"try again in" in pagehound("restore", source.archive, variables=variables).stderr
    empty.redis.pexpire(LEASE, 1)
    assert pagehound("restore", source.archive, variables=variables).returncode == 0
    assert lasting(keys(empty.redis)) == lasting(source.keys)
    assert files(tmp_path / "blobs") == source.files


def test_a_failed_backup_leaves_the_last_one(source, empty, tmp_path):
    with source.archive.open("rb") as archive:
        restore(empty, archive)
    stored_format(empty.redis)
    (tmp_path / "out").mkdir()
    (target := tmp_path / "out" / "backup.tar").write_bytes(b"the last one")
    variables = environment(redis_url=empty.redis_url, blob_url=tmp_path / "elsewhere")
    ended = pagehound("backup", target, variables=variables)
    assert ended.returncode
    assert b"PAGEHOUND_BLOB_URL" in ended.stderr
    assert files(tmp_path / "out") == {"backup.tar": b"the last one"}
    assert not empty.redis.exists(LEASE, JOURNAL)


def test_a_folder_that_was_never_served_is_not_backed_up(tmp_path):
    ended = pagehound("backup", tmp_path / "backup.tar", "--data-dir", tmp_path / "mistyped")
    assert ended.returncode
    assert b"holds nothing of Pagehound" in ended.stderr
    assert list(tmp_path.iterdir()) == []
