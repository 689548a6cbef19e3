"""The commands that follow, rename and delete what is stored."""

import json
import re
import signal
import subprocess

import pytest

from tests.service.conftest import Mailroom
from tests.service.pages import page
from tests.serving import PAGEHOUND, environment


@pytest.fixture
def archive(service, name):
    room = Mailroom(service, name)
    room.configure(read_text=False)
    return room


def test_labels_are_listed_renamed_and_merged(pagehound, archive):
    archive.add(page("invoice"), label="in/out?")
    archive.add(page("claim"), label="..")
    archive.route("post", when={"label": "in/out?"})
    assert pagehound("rename-label", "in/out?", "bill").stdout.splitlines() == [
        "Renamed `in/out?` to `bill`.",
        "These routes now name `bill`: post.",
    ]
    merged = json.loads(pagehound("rename-label", "..", "BILL", "--json").stdout)
    assert (merged["label"], merged["merged"], merged["done"]) == ("bill", True, True)
    assert pagehound("labels").stdout.splitlines()[-1].split() == ["bill", "2", "0"]
    assert json.loads(pagehound("labels", "--json").stdout) == archive.get("/labels")
    assert "has no label `memo`" in pagehound("rename-label", "memo", "bill").stderr


def test_changes_go_on_from_a_cursor_and_history_tells_what_they_were(pagehound, archive):
    document = archive.add(page("invoice"), label="bill")
    first = json.loads(pagehound("changes", "--json").stdout)
    assert [(c["type"], c["document_id"]) for c in first["changes"]] == [
        ("created", document["id"])
    ]
    archive.patch(document, label="memo")
    later = pagehound("changes", "--cursor", first["next_cursor"])
    assert later.stdout.split()[2:] == ["updated", document["id"]]
    assert pagehound("changes", "--cursor", later.stderr.split()[-1]).stdout == ""
    expired = pagehound("changes", "--cursor", "00000000.1-0")
    assert (expired.returncode, "Start again" in expired.stderr) == (1, True)

    assert re.search(
        'labelled +label: "bill" -> "memo"', pagehound("history", document["id"]).stdout
    )
    archive.delete(document)
    history = json.loads(pagehound("history", document["id"], "--json").stdout)["history"]
    assert history[-1]["action"] == "deleted"
    assert "no such document" in pagehound("history", "..").stderr


def started(archive, *arguments):
    return subprocess.Popen(
        [*PAGEHOUND, *arguments],
        env=environment(url=archive.service.url, collection=archive.name),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_following_prints_changes_as_they_happen(archive):
    with started(archive, "changes", "--follow", "--json") as process:
        try:
            assert json.loads(process.stdout.readline())["changes"] == []
            document = archive.add(page("invoice"))
            change = json.loads(process.stdout.readline())["changes"][0]
            assert (change["type"], change["document_id"]) == ("created", document["id"])
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def test_deleting_asks_first_and_takes_only_what_it_counted(archive):
    archive.add(page("invoice"), page("claim"), split="page", metadata={"box": 1})
    kept = archive.add(page("claim", 1))
    command = "delete", "--filter", '{"metadata.box": 1}'
    for answer in ("n\n", ""):
        with started(archive, *command) as process:
            assert "Nothing was deleted" in process.communicate(answer)[1]
        assert (process.returncode, len(archive.ids())) == (1, 3)
    with started(archive, *command) as process:
        assert process.stderr.read(len("Delete 2 documents")) == "Delete 2 documents"
        late = archive.add(page("claim", 2), metadata={"box": 1})
        assert process.communicate("y\n")[0] == "Deleted 2 documents.\n"
    assert archive.ids() == [late["id"], kept["id"]]


def test_deleting_by_id_counts_a_stack_by_its_parts(pagehound, archive):
    stack = archive.add(page("invoice"), page("claim"), split="page", metadata={"box": 1})
    kept = archive.add(page("claim", 1))
    for nothing in ([], ["--filter", "{}"]):
        assert "Name the documents" in pagehound("delete", *nothing, "--yes").stderr
    only = "--filter", '{"metadata.box": 1}'
    result = pagehound("delete", stack["id"], kept["id"], "gone", *only, "--yes", "--json")
    assert (result.returncode, json.loads(result.stdout)) == (
        1,
        {"deleted": 2, "not_found": ["gone"]},
    )
    assert archive.ids() == [kept["id"]]
    assert pagehound("delete", kept["id"], "--yes").stdout == "Deleted 1 document.\n"
