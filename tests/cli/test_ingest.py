import json
import os
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from app.cli.client import Client
from app.cli.progress import upload_all
from app.cli.report import Report, as_line
from app.cli.sender import Outcome, Sender
from app.cli.uploader import Uploader
from app.cli.walk import Item, find_files
from tests.console.driving import scan, stack_of
from tests.imaging.samples import saved, sheet
from tests.layout.drawing import form
from tests.serving import PAGEHOUND, environment, until


def write(folder, *names, first_seed=0):
    for seed, name in enumerate(names, first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(saved(sheet(seed), "PNG"))


def totals(result):
    report = json.loads(result.stdout)
    results = "added", "updated", "skipped", "conflict", "failed"
    return {name: report[name] for name in results if report[name]}


@pytest.fixture
def ingest(service, name, monkeypatch):
    """Ingests a folder of classes in this process. Returns the report, and the names sent."""

    def ingest(folder, metadata=None, **options):
        items = find_files([folder], label_from_folder=True)
        report, sent = Report(), []
        with Client(service.url, name) as client:
            send = client.send

            def noting_send(path, files, **request):
                sent.extend(filename for filename, _ in files)
                return send(path, files, **request)

            monkeypatch.setattr(client, "send", noting_send)
            client.call("PUT", json={"read_text": False})
            with Uploader(Sender(client, **options)) as uploader:
                upload_all(uploader, [replace(i, metadata=metadata or {}) for i in items], report)
        return report, sent

    return ingest


@pytest.fixture
def stored(service, name):
    def stored():
        answer = service.client.get(f"/v1/collections/{name}/documents").json()
        return {document["filename"]: document for document in answer.get("documents", [])}

    return stored


def test_a_folder_is_taught_sorted_and_then_skipped(pagehound, stored, tmp_path, service, name):
    write(tmp_path / "post", "a new one.png", "bill/1.png", "bill/2.png", "memo/3.png")
    (tmp_path / "post/Thumbs.db").write_bytes(b"\xd0\xcf")
    first = pagehound("ingest", "post", "--label-from-folder", "--no-read-text")
    assert first.returncode == 0
    assert f"Created the collection `{name}`" in first.stderr
    assert "4 added" in first.stdout
    assert service.client.get(f"/v1/collections/{name}").json()["read_text"] is False
    assert {name: (d["status"], d["label"]) for name, d in stored().items()} == {
        "post/a new one.png": ("ready", None),
        "post/bill/1.png": ("ready", "bill"),
        "post/bill/2.png": ("ready", "bill"),
        "post/memo/3.png": ("ready", "memo"),
    }
    assert stored()["post/a new one.png"]["prediction"]["candidates"]

    (tmp_path / "post/bill/2.png").rename(tmp_path / "post/memo/2.png")
    write(tmp_path / "post", "memo/4.png", first_seed=9)
    command = "ingest", "post", "--label-from-folder", "--json"
    assert totals(pagehound(*command)) == {"added": 1, "conflict": 1, "skipped": 3}
    assert stored()["post/bill/2.png"]["label"] == "bill"
    assert totals(pagehound(*command, "--overwrite")) == {"updated": 1, "skipped": 4}
    assert stored()["post/bill/2.png"]["label"] == "memo"
    assert "does not read text" in pagehound("ingest", "post", "--read-text").stderr


def test_corrections_outlast_a_second_run(pagehound, stored, tmp_path, service, name):
    write(tmp_path / "in", *(f"bill/{number}.png" for number in range(4)))
    command = "ingest", "in", "--label-from-folder", "--no-read-text", "--metadata"
    pagehound(*command, '{"box": 1}')
    edits = {"label": "memo"}, {"label": None}, {"metadata": {"box": 9}}
    for number, edit in enumerate(edits):
        document = stored()[f"in/bill/{number}.png"]
        service.client.patch(f"/v1/collections/{name}/documents/{document['id']}", json=edit)

    def held():
        return [(d["label"], d["metadata"]) for _, d in sorted(stored().items())]

    again = pagehound(*command, '{"box": 1}')
    assert "4 already there" in again.stdout
    assert "of 3 files, such as in/bill/0.png" in again.stderr
    pagehound(*command, '{"box": 2, "shelf": 5}')
    assert held() == [
        (label, {"box": box, "shelf": 5})
        for label, box in (("memo", 1), (None, 1), ("bill", 9), ("bill", 1))
    ]
    pagehound(*command, '{"box": 3}', "--overwrite")
    assert held() == [("bill", {"box": 3, "shelf": 5})] * 4


def test_failures_are_listed_and_stop_nothing(pagehound, stored, tmp_path):
    write(tmp_path / "in", "a/good.png")
    (tmp_path / "in/b").mkdir()
    (tmp_path / "in/a/cut.png").write_bytes(saved(sheet(5), "PNG")[:500])
    (tmp_path / "in/b/empty.pdf").touch()
    for _ in range(2):
        result = pagehound("ingest", "in", "--label-from-folder", "--no-read-text")
        assert result.returncode == 1
        assert "2 failed" in result.stdout
        cut, empty = result.stderr.splitlines()[-2:]
        assert cut.startswith("in/a/cut.png: The PNG file is cut off")
        assert empty.startswith("in/b/empty.pdf: The file is empty")
    assert stored()["in/a/good.png"]["label"] == "a"


def test_labels_and_metadata_from_a_table(pagehound, stored, tmp_path):
    write(tmp_path, "1.png", "2.png", "unlisted.png")
    rows = "File;Label;External ID;Sum\r\n1.png;Reçu;A-1;12,50\r\n2.png;;;7\r\n"
    (tmp_path / "list.csv").write_text(rows, "utf-8-sig")
    command = "ingest", "--csv", "list.csv", "--csv-number", "sum", "--metadata", '{"box": 7}'
    assert "2 added" in pagehound(*command, "--no-read-text").stdout
    assert {
        name: (d["label"], d["external_id"], d["metadata"]) for name, d in stored().items()
    } == {
        "1.png": ("Reçu", "A-1", {"box": 7, "Sum": 12.5}),
        "2.png": (None, None, {"box": 7, "Sum": 7}),
    }
    assert "2 already there" in pagehound(*command).stdout
    write(tmp_path, "1.png", first_seed=7)
    assert "other bytes" in pagehound(*command).stderr


def test_copies_with_other_metadata_do_not_replace_each_other(pagehound, stored, tmp_path):
    write(tmp_path, "1.png")
    shutil.copy(tmp_path / "1.png", tmp_path / "2.png")
    (tmp_path / "list.csv").write_text("file,box\n1.png,7\n2.png,8\n")
    result = pagehound("ingest", "--csv", "list.csv", "--no-read-text")
    assert "1 added, 1 in conflict" in result.stdout
    assert '2.png: It is stored as 1.png, with metadata.box "7", not "8".' in result.stderr
    assert stored()["1.png"]["metadata"] == {"box": "7"}
    assert stored()["1.png"]["copies"] == [
        {"filename": "2.png", "label": None, "metadata": {"box": "8"}}
    ]


def test_copies_under_one_external_id_do_not_replace_each_other(pagehound, stored, tmp_path):
    write(tmp_path, "1.png")
    shutil.copy(tmp_path / "1.png", tmp_path / "2.png")
    (tmp_path / "list.csv").write_text("file,external_id,box\n1.png,A,7\n2.png,A,8\n")
    result = pagehound("ingest", "--csv", "list.csv", "--no-read-text")
    assert "2.png: It has the external id of 1.png" in result.stderr
    assert stored()["1.png"]["metadata"] == {"box": "7"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_every_place_of_a_file_is_kept_and_sent_once(
    ingest, stored, tmp_path, monkeypatch, capsys, overwrite
):
    monkeypatch.setattr("app.cli.uploader._FILES_A_REQUEST", 1)
    names = ["in/bill/1.png", 'in/bill/a "b" \\ 50%25\x07.png', "in/memo/1.png", "in/order/1.png"]
    for one in names:
        write(tmp_path, one)
    for expected in (names, []):
        report, sent = ingest(tmp_path / "in", overwrite=overwrite)
        assert sorted(sent) == expected
        (document,) = stored().values()
        assert (document["filename"], document["label"]) == (names[0], "bill")
        assert {copy["label"] for copy in document["copies"]} == {None, "memo", "order"}
        report.print_json("", 0)
        assert [entry["conflicts"] for entry in json.loads(capsys.readouterr().out)["files"]] == [
            [],
            [],
            [{"field": "label", "stored": "bill", "sent": "memo"}],
            [{"field": "label", "stored": "bill", "sent": "order"}],
        ]
    assert ingest(tmp_path / "in/bill")[1] == []


def test_labels_that_differ_in_case_are_no_reason_to_send_again(ingest, stored, tmp_path):
    write(tmp_path, "old/Bill/1.png", "new/BILL/2.png")
    ingest(tmp_path / "old")
    ingest(tmp_path / "new")
    assert [document["label"] for document in stored().values()] == ["Bill", "Bill"]
    assert ingest(tmp_path / "new", overwrite=True)[1] == []


def test_a_labelled_stack_is_waited_for_and_then_left_alone(ingest, tmp_path, service, name):
    (tmp_path / "order").mkdir()
    (tmp_path / "order/1.tif").write_bytes(stack_of(form(1), form(2)))
    assert ingest(tmp_path / "order", {"box": 1}, split="page")[1] == ["order/1.tif"]
    counts = service.client.get(f"/v1/collections/{name}").json()["counts"]
    assert (counts["documents"], counts["pending"]) == (2, 0)
    assert ingest(tmp_path / "order", {"box": 1}, split="page")[1] == []


def test_odd_names_stay_text(pagehound, stored, tmp_path):
    odd = "[bold red]\x1b]0;owned\x07 :smile: \u202egnp.png"
    write(tmp_path / "in", odd, os.fsdecode(b"caf\xe9.png"))
    (tmp_path / "in" / f"{odd}.bad").touch()
    results = pagehound("ingest", "in", "--no-read-text"), pagehound("similar", f"in/{odd}")
    assert "in/caf\ufffd.png" in stored()
    for shown in (results[0].stderr, results[1].stdout):
        assert "[bold red]" in shown
        assert ":smile:" in shown
        assert not set(shown) & set("\x1b\x07\u202e")


def started(service, name, folder, *arguments):
    return subprocess.Popen(
        [*PAGEHOUND, "ingest", *arguments, "--no-read-text", "--json"],
        env=environment(url=service.url, collection=name),
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
        # A test run in the background would hand down its deafness to Ctrl+C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_an_interrupted_run_resumes(pagehound, service, name, stored, tmp_path):
    write(tmp_path / "in", *(f"{number}.png" for number in range(40)))
    worker = service.child("descriptor")
    worker.suspend()
    try:
        with started(service, name, tmp_path, "in") as process:
            until(stored)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
    finally:
        worker.resume()
    resumed = json.loads(pagehound("ingest", "in", "--json").stdout)
    assert resumed["skipped"] > 0
    assert [document["status"] for document in stored().values()] == ["ready"] * 40


def test_a_watched_file_is_stored_once_it_is_whole(service, name, stored, tmp_path):
    (tmp_path / "drop").mkdir()
    data = saved(sheet(), "PNG")
    with started(service, name, tmp_path, "drop", "--watch", "--settle", "0") as process:
        try:
            for content, result in ((data[:500], "failed"), (data, "added")):
                (tmp_path / "scan.tmp").write_bytes(content)
                (tmp_path / "scan.tmp").rename(tmp_path / "drop/scan.png")
                assert json.loads(process.stdout.readline())["result"] == result
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert {name: d["status"] for name, d in stored().items()} == {"drop/scan.png": "ready"}
    assert service.settle(name)["documents"] == 1


def test_a_watched_copy_in_another_folder_is_a_conflict(service, name, stored, tmp_path):
    write(tmp_path, "drop/bill/1.png")
    arguments = "drop", "--watch", "--settle", "0", "--label-from-folder"
    with started(service, name, tmp_path, *arguments) as process:
        try:
            assert json.loads(process.stdout.readline())["result"] == "added"
            write(tmp_path, "memo/1.png")
            (tmp_path / "memo").rename(tmp_path / "drop/memo")
            entry = json.loads(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGINT)
    assert (entry["result"], entry["label"]) == ("conflict", "bill")
    assert stored()["drop/bill/1.png"]["copies"][0]["filename"] == "drop/memo/1.png"


def test_a_stack_is_reported_with_what_became_of_its_parts(pagehound, service, name, tmp_path):
    for path, data in {
        "known/order/1.png": scan(1),
        "drop/1.tif": stack_of(form(1), form(4), form(1)),
    }.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_bytes(data)
    pagehound("ingest", "known", "--label-from-folder", "--no-read-text")
    assert "1 stack cut into 3 documents." in pagehound("ingest", "drop", "--split", "page").stdout
    (stack,) = service.client.get(f"/v1/collections/{name}/documents?stack=true").json()[
        "documents"
    ]
    assert as_line(Outcome(Item(Path("1.tif"), "1.tif"), "added", stack)) == (
        "1.tif: added, cut into 3 documents (2 order, 1 to review)."
    )
