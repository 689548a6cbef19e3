"""What the commands do when the server is away, full, or not willing."""

import subprocess
import sys

import pytest

from tests.serving import free_port

DOCUMENT = {"id": "1", "status": "queued", "duplicate": False, "label": None, "parts": []}
ACCEPTED = 202, {"documents": [DOCUMENT | {"prediction": None, "review": None}]}
FORBIDDEN = 403, {"code": "forbidden", "detail": "The key has upload access."}


def only_line(result):
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


def test_a_stopped_server(run):
    assert "pagehound serve" in only_line(run("search", "x", url=f"127.0.0.1:{free_port()}"))


@pytest.mark.parametrize(("key", "advice"), [("", "needs a key"), ("sécret", "does not accept")])
def test_a_missing_or_wrong_key(run, scripted, key, advice):
    scripted.answers = [(401, {"code": "unauthorized", "detail": "Wrong."})]
    line = only_line(run("evaluate", url=scripted.url, api_key=key))
    assert advice in line
    assert "PAGEHOUND_API_KEY" in line
    assert "sécret" not in line


def test_something_else_at_the_address(run, scripted):
    scripted.answers = [(200, b"<html>Printer</html>")]
    assert "Check --url" in only_line(run("evaluate", url=scripted.url))


def test_an_upload_only_key_outlasts_a_full_queue_and_a_restart(run, scripted, tmp_path):
    (tmp_path / "scan.png").write_bytes(b"the scan")
    busy = 429, {"code": "busy", "detail": "Later."}
    scripted.answers = [FORBIDDEN, FORBIDDEN, busy, (None, None), ACCEPTED]
    result = run("ingest", "scan.png", url=scripted.url, api_key="key")
    assert result.returncode == 0
    assert "1 added" in result.stdout
    assert "queue is full" in result.stderr
    for _, authorization, body in scripted.requests[2:]:
        assert authorization == "Bearer key"
        assert b"the scan" in body


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "app.cli.main", "ingest", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"httpx", "numpy", "rich.console", "PIL"}
