"""The demo, and the commands that ask, on its collection."""

import contextlib
import io
import json
import re
import subprocess

import pytest

from app.demo.mailroom import CLASSES, INVOICE_NUMBER, draw_mailroom
from app.demo.seed import COLLECTION, seed_demo
from tests.serving import environment

API = f"/v1/collections/{COLLECTION}"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return tmp_path_factory.mktemp("sample files")


@pytest.fixture(scope="module")
def printed(service, samples):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        seed_demo(service.url, None, samples)
    yield output.getvalue()
    service.client.delete(API)


@pytest.fixture
def ask(run, service, printed):
    return lambda *arguments: run(*arguments, url=service.url, collection=COLLECTION)


def test_the_inbox_is_sorted_and_routed(service, printed, samples, tmp_path):
    truth = draw_mailroom(tmp_path)
    documents = service.client.get(f"{API}/documents").json()["documents"]
    by_name = {document["filename"]: document for document in documents}
    for path, label in truth.items():
        assert path.read_bytes() == (samples / "inbox" / path.name).read_bytes()
        document = by_name[f"inbox/{path.name}"]
        assert document["prediction"]["label"] == label, path.name
        assert bool(document["review"]) == (label is None)
    assert len(service.client.get(f"{API}/streams/overdue").json()["events"]) == 1


def test_every_suggested_call_works(printed):
    calls = [line for line in printed.splitlines() if line.startswith("  ")]
    assert len(calls) == 7
    for call in calls:
        result = subprocess.run(call, shell=True, env=environment(), capture_output=True, text=True)
        assert result.returncode == 0, (call, result.stderr)
        assert re.search(r"inbox/scan|invoice-fennimoor", result.stdout), (call, result.stdout)


def test_search(ask):
    assert re.search(rf"inbox/scan-004.jpg +1 .*{INVOICE_NUMBER}", ask("search", "0042").stdout)
    answer = json.loads(ask("search", "payment", "due", "--limit", 3, "--json").stdout)
    assert len(answer["hits"]) == 3
    nothing = ask("search", "zeppelin")
    assert (nothing.returncode, nothing.stdout) == (0, "")
    assert "No hits" in nothing.stderr


def test_classify_goes_on_after_a_bad_file(ask, samples, tmp_path):
    (tmp_path / "empty.pdf").touch()
    result = ask("classify", "empty.pdf", samples / "invoice.pdf", "--json")
    assert result.returncode == 1
    bad, good = json.loads(result.stdout)
    assert "empty" in bad["error"]
    assert good["label"] == "invoice-fennimoor"


def test_evaluate_lists_every_class(ask):
    assert {one["label"] for one in json.loads(ask("evaluate", "--json").stdout)["classes"]} == {
        *CLASSES
    }


def test_a_mistyped_collection_gets_the_right_names(ask):
    result = ask("evaluate", "--collection", "mailrom")
    assert result.returncode == 1
    assert re.search(f"--collection: .*{COLLECTION}", result.stderr)
