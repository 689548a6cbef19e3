"""Uploads as clients really send them, and documents that failed through no fault of theirs."""

import socket
import sys
from pathlib import Path

import pytest

from tests.operations.machines import pagehound
from tests.service.conftest import Mailroom
from tests.service.pages import page, saved
from tests.serving import serve


@pytest.mark.parametrize("letter", ["a", "é", "請", "🐕"])
def test_the_limit_of_a_file_name_counts_characters(archive, letter):
    content, name = saved(page("invoice").reduce(8)), letter * 4096
    assert archive.send(content, filename=name)["documents"][0]["filename"] == name
    assert "4,096" in archive.send(content, filename=name + letter, status=422)["detail"]


def test_a_form_that_is_cut_short_stores_nothing(archive):
    request = archive.service.client.build_request(
        "POST", "/", files={"file": saved(page("claim"))}
    )
    headers = {"content-type": request.headers["content-type"]}
    archive.call("POST", "/documents", 400, content=request.read()[:-60], headers=headers)
    assert archive.ids() == []


def test_large_files_arrive_whole(archive):
    contents = [saved(page("claim", seed).reduce(8)) + bytes(3 * 2**20 * seed) for seed in range(5)]
    for document, content in zip(archive.send(*contents)["documents"], contents, strict=True):
        assert archive.get(f"/documents/{document['id']}/file").content == content


BUG = """
import sys
if "pagehound.sandbox.child" in sys.orig_argv:
    from pathlib import Path
    from pagehound.layout import describe
    sound = describe.describe_page
    def describe_page(page):
        if page.width == 777 and Path(__file__).with_name("broken").exists():
            page.fileno()
        return sound(page)
    describe.describe_page = describe_page
"""


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    """A service that is impatient, and whose decoders have a bug while a file exists."""
    folder = tmp_path_factory.mktemp("fragile")
    (folder / "sitecustomize.py").write_text(BUG)
    path = f"PYTHONPATH={folder}:{Path(__file__).parents[2]}"
    command = ["env", path, sys.executable, "-P", "-m", "app.cli.main", "serve"]
    settings = {"stall_seconds": 0.5, "worker_processes": 1, "query_processes": 1}
    with serve(folder / "data", command=command, **settings) as service:
        room = Mailroom(service, "mail")
        room.configure(read_text=False)
        yield room, folder / "broken"


def test_an_upload_that_stalls_is_closed(fragile):
    room, _ = fragile
    with socket.create_connection(("127.0.0.1", room.service.client.base_url.port), 30) as client:
        client.sendall(
            f"POST {room.url}/documents HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n".encode()
        )
        answer = b"".join(iter(lambda: client.recv(4096), b""))
    assert answer.startswith(b"HTTP/1.1 408")
    assert b'"stalled"' in answer


def test_what_failed_by_our_fault_says_so_and_is_retried_in_one_call(fragile):
    room, broken = fragile
    broken.touch()
    odd = page("claim").resize((777, 1000))
    whole, partly = room.add(odd.copy()), room.add(page("invoice"), odd)
    assert (whole["status"], partly["review"]) == ("failed", "unreadable_page")
    assert "not the file's" in whole["error"]
    assert "has no attribute 'fileno'" in room.service.log.read_text()

    broken.unlink()
    ended = pagehound("retry", "-c", "mail", "--url", room.service.url)
    assert ended.stdout.startswith(b"Failed: 0 (was 1)")
    for document in map(room.again, (whole, partly)):
        assert (document["status"], document["review"]) == ("ready", None)
        assert not any(one["error"] for one in document["pages"])
