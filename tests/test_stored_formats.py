"""What was stored by any released version opens, whole."""

import hashlib
import io
import json
import tarfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from app.supervisor import embedded_server_alone
from pagehound.errors import Unavailable
from pagehound.queries.collections import collection_info
from pagehound.settings import Settings
from pagehound.store.backup.create import back_up
from pagehound.store.backup.restore import restore
from pagehound.store.collection import Collection, all_collections
from pagehound.store.connection import await_server
from pagehound.store.embedded import DataFolder
from pagehound.store.formats import FORMAT_VERSION, MIGRATION
from pagehound.store.migration.runner import open_store
from pagehound.store.slots import SHARED
from pagehound.store.store import Store
from pagehound.store.transaction import Transaction
from tests.service.pages import page, saved
from tests.serving import serve

FIXTURES = Path(__file__).parent / "fixtures"


def answers(client):
    """Everything that the fixture holds, by the address that shows it."""
    found = {}

    def get(path):
        found[path] = client.get(path).raise_for_status().json()
        return found[path]

    for path in ("/v1/lexicons", "/v1/keys"):
        get(path)
    for collection in get("/v1/collections")["collections"]:
        url = f"/v1/collections/{collection['name']}"
        for path in ("/routes", "/deliveries", "/labels"):
            get(url + path)
        get(f'{url}/documents?filter={{"metadata.year":2024}}')
        listed = (
            get(f"{url}/documents")["documents"] + get(f"{url}/documents?stack=true")["documents"]
        )
        for document in listed:
            one = f"{url}/documents/{document['id']}"
            del document["pages"][3:]
            if not document["parent_id"]:
                found[f"{one}/file"] = hashlib.sha256(client.get(f"{one}/file").content).hexdigest()
            if collection["read_text"] and document["pages"]:
                get(f"{one}/pages/1/text")
    return found


def holds(now, then):
    """Later versions may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def expected_answers(version):
    """Those of format 1 listed and counted stacks, and kept failed documents out of review."""
    answers = json.loads((FIXTURES / f"store-{version}.json").read_text())
    for collection in answers["/v1/collections"]["collections"] if version == 1 else ():
        path = f"/v1/collections/{collection['name']}/documents"
        everything, counts = answers[path]["documents"], collection["counts"]
        for where, is_stack in ((path, False), (f"{path}?stack=true", True)):
            documents = [one for one in everything if bool(one["parts"]) == is_stack]
            answers[where] = {"documents": documents, "total": len(documents)}
        for failed in (one for one in everything if one["status"] == "failed"):
            failed["review"] = "failed"
        counts["documents"] = answers[path]["total"]
        counts["review"] += counts["failed"]
    return answers


def unpack(version, folder):
    with tarfile.open(FIXTURES / f"store-{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def backup_of_format_1(folder):
    unpack(1, folder)
    with embedded_server_alone(DataFolder(folder)) as url:
        old = Store(Settings(redis_url=url, blob_url=str(folder / "blobs")))
        with old.redis:
            await_server(old.redis)
            back_up(old, archive := io.BytesIO())
    return io.BytesIO(archive.getvalue())


def test_a_backup_of_format_1_is_migrated_and_the_migration_outlives_kills(
    tmp_path, redis, redis_url, monkeypatch
):
    archive = backup_of_format_1(tmp_path / "old")

    class Killed(BaseException):
        pass

    commits = count()

    def commit_and_die(transaction, commit=Transaction.commit):
        commit(transaction)
        if redis.exists(MIGRATION) and transaction.home != SHARED and next(commits) < 6:
            raise Killed

    monkeypatch.setattr(Transaction, "commit", commit_and_die)
    settings = {"redis_url": redis_url, "blob_url": str(tmp_path / "blobs")}
    store = Store(Settings(**settings, allow_unsafe_redis=True))
    with store.redis:
        with pytest.raises(Killed):
            restore(store, archive)
        with pytest.raises(Unavailable, match="migrated"):
            Collection(store, name="mail")
        while redis.exists(MIGRATION):
            with suppress(Killed):
                open_store(store)
        found = [collection_info(one).model_dump(mode="json") for one in all_collections(store)]
    assert holds(found, expected_answers(1)["/v1/collections"]["collections"])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_every_format_opens_and_goes_on_working(tmp_path, version):
    unpack(version, tmp_path / "data")
    expected = expected_answers(version)
    with serve(tmp_path / "data", api_key="fixture") as service:
        client, mail = service.client, "/v1/collections/mail"
        found = answers(client)
        assert [path for path in expected if not holds(found[path], expected[path])] == []
        assert len(client.get(f"{mail}/search?q=kettle").json()["hits"]) == 2

        files = {"file": saved(page("claim", 5))}
        answer = client.post(f"{mail}/documents?wait=true", files=files).json()
        assert answer["documents"][0]["prediction"]["suggested_metadata"] == {"centre": "4100"}
        assert len(client.get(f"{mail}/streams/claims").json()["events"]) == 1

        archive = "/v1/collections/archive/documents"
        (long,) = client.get(archive).json()["documents"]
        hits = client.get(f"{archive}/{long['id']}/similar?page=2").json()["hits"]
        assert [hit["page"] % 3 for hit in hits] == [2] * 10
