import random
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from pagehound.store.blobs import SMALL_FILE_BYTES
from tests.service.pages import page, saved
from tests.serving import PAGEHOUND, environment, free_port, serve, until


def refusal(folder, port):
    command = [*PAGEHOUND, "serve", "--data-dir", folder, "--port", str(port)]
    ended = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    (line,) = ended.stderr.splitlines()
    return line


def test_a_second_serve_on_one_folder_or_port_refuses(service, tmp_path):
    assert "already using" in refusal(service.folder, free_port())
    assert "--port" in refusal(tmp_path, service.client.base_url.port)
    assert service.is_ready()


def carries_on_after_cleaning(service, temporary):
    (scratch,) = temporary.iterdir()
    names = {path.name for path in scratch.iterdir()}
    assert "redis.sock" in names
    shutil.rmtree(scratch.rename(temporary / "cleaned away"))
    until(lambda: all((scratch / name).exists() for name in names) and service.is_ready())
    # A large upload passes through temporary files.
    large = saved(page("order")) + random.Random(0).randbytes(2 * SMALL_FILE_BYTES)
    answer = service.client.post("/v1/collections/mail/documents", files={"file": large})
    assert answer.status_code == 202
    assert service.settle("mail")["documents"] == 2
    assert len(service.client.get("/v1/collections/mail/search?q=kettle").json()["hits"]) == 2


def all_gone(processes):
    def running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, processes))


@pytest.fixture
def temporary(monkeypatch):
    """The service's TMPDIR. The folders of pytest are too long for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


def test_children_are_restarted_none_is_left_and_uploads_survive(tmp_path, temporary):
    documents = "/v1/collections/mail/documents"
    with serve(tmp_path / "data", worker_processes=1, lease_seconds=2) as service:
        service.client.put("/v1/collections/mail")
        service.child("redis").kill()
        service.child("api").kill()
        until(service.is_ready)
        assert (
            service.client.post(documents, files={"file": saved(page("order"))}).status_code == 202
        )
        children = psutil.Process(service.process.pid).children(recursive=True)
        service.process.kill()
        until(lambda: all_gone(children))
        assert list(temporary.iterdir()) == []

    with serve(tmp_path / "data", worker_processes=1, lease_seconds=2) as service:
        assert service.settle("mail")["documents"] == 1
        assert len(service.client.get("/v1/collections/mail/search?q=kettle").json()["hits"]) == 1
        carries_on_after_cleaning(service, temporary)
        children = psutil.Process(service.process.pid).children(recursive=True)
        for number in (signal.SIGINT, signal.SIGTERM) * 500:  # one may come while one is handled
            service.process.send_signal(number)
        service.process.wait(60)
    assert service.process.returncode == 0
    until(lambda: all_gone(children))
