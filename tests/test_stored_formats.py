"""What was stored by any released version opens, whole."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

from pagehound.store.formats import FORMAT_VERSION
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
        for document in get(f"{url}/documents")["documents"]:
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


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_every_format_opens_and_goes_on_working(tmp_path, version):
    with tarfile.open(FIXTURES / f"store-{version}.tar.xz") as archive:
        archive.extractall(tmp_path / "data", filter="data")
    expected = json.loads((FIXTURES / f"store-{version}.json").read_text())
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
