import secrets
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from pagehound.store.connection import connect
from pagehound.store.embedded import server_program
from tests.serving import serve, until

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def redis_url():
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "redis.sock"
        options = ["--port", "0", "--unixsocket", socket, "--save", "", "--dir", folder]
        with subprocess.Popen([server_program(), *options], stdout=subprocess.DEVNULL) as server:
            until(socket.exists)
            yield f"unix://{socket}"
            server.terminate()


@pytest.fixture
def redis(redis_url):
    """A client of a real, empty server."""
    with connect(redis_url) as client:
        client.flushall()
        yield client


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One `pagehound serve` for all tests that leave its processes alone."""
    folder = tmp_path_factory.mktemp("service") / "data"
    with serve(folder, webhook_allow="127.0.0.1", webhook_seconds=3, erase_seconds=3) as running:
        yield running


@pytest.fixture
def name(service):
    """A collection name that no other test uses. The collection is deleted afterwards."""
    chosen = f"test-{secrets.token_hex(4)}"
    yield chosen
    service.client.delete(f"/v1/collections/{chosen}")
