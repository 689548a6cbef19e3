"""The Compose file, checked by Compose itself and run as plain processes. No image is built."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from redis import AuthenticationError, Redis

from tests.operations.machines import running, without_cloud
from tests.operations.mailroom import MAIL, call, upload
from tests.operations.programs import program
from tests.operations.scans import letter, tiff
from tests.serving import Service, environment, free_port, until

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def services():
    command = [program("docker-compose"), "config", "--format", "json"]
    ended = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    return json.loads(ended.stdout)["services"]


def test_only_the_front_end_is_published_and_only_on_loopback(services):
    published = {name: found["ports"] for name, found in services.items() if "ports" in found}
    assert list(published) == ["api"]
    assert [(port["host_ip"], port["target"]) for port in published["api"]] == [("127.0.0.1", 8000)]
    for found in services.values():
        assert found["user"] == re.search(r"^USER (.*)", DOCKERFILE, re.M)[1] != "0:0"
        assert found["read_only"]
        assert "container_name" not in found  # which would rule out --scale


def test_the_build_is_given_all_that_it_uses():
    given = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    assert [name for name in given if not (ROOT / name).exists()] == []
    assert re.search(r"--constraint (\S+)", DOCKERFILE)[1] in given
    for script in re.findall(r"/opt/pagehound/(\w+\.py)", DOCKERFILE):
        assert (ROOT / "docker" / script).exists()


class Containers:
    """Stands in for Docker: volumes become folders, and names and ports move to loopback."""

    def __init__(self, services, folder):
        self.services, self.folder = services, folder
        self.port, redis_port = free_port(), free_port()
        self._moved = {
            "/opt/pagehound": ROOT / "docker",
            "redis:6379": f"127.0.0.1:{redis_port}",
            "6379": redis_port,
            "0.0.0.0": "127.0.0.1",
            "8000": self.port,
        }

    def process(self, name, command=None):
        service = self.services[name]
        moved = dict(self._moved)
        for volume in service["volumes"]:
            moved[volume["target"]] = self.folder / volume["source"]
            moved[volume["target"]].mkdir(exist_ok=True)

        def move(text):
            old = next((old for old in moved if f"{text}/".startswith(f"{old}/")), None)
            return f"{moved[old]}{text.removeprefix(old)}" if old else text

        image = re.findall(r"^ENV (PAGEHOUND_\w+)=(.*)", DOCKERFILE, re.M) * ("build" in service)
        own = {key: move(text) for key, text in (*image, *service.get("environment", {}).items())}
        variables = without_cloud(environment()) | own
        variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
        return [move(part) for part in command or service["command"]], variables

    def run(self, name, command=None):
        command, variables = self.process(name, command)
        return subprocess.run(command, env=variables, cwd=self.folder, capture_output=True)

    def start(self, stack, name):
        command, variables = self.process(name)
        command += ["--bind", "127.0.0.1"] * (name == "redis")
        log = self.folder / f"{name}.log"
        return stack.enter_context(running(command, log, env=variables, cwd=self.folder))


def test_its_commands_and_environment_make_a_working_service(services, tmp_path):
    program("redis-server")
    containers, secrets = Containers(services, tmp_path), tmp_path / "secrets"
    health, compiling = (
        json.loads(re.search(rf"^{instruction} .*?(\[.*\])", DOCKERFILE, re.M)[1])
        for instruction in ("HEALTHCHECK", "RUN --network=none")
    )
    assert containers.run("api", compiling).returncode == 0
    assert containers.run("init").returncode == 0
    first = {path.name: path.read_text() for path in secrets.iterdir()}
    key = first["PAGEHOUND_API_KEY"].strip()
    assert key.encode() not in containers.run("init").stdout
    assert {path.name: path.read_text() for path in secrets.iterdir()} == first
    assert all(path.stat().st_mode & 0o077 == 0 for path in secrets.iterdir())
    assert containers.run("api", health).returncode

    url, headers = f"http://127.0.0.1:{containers.port}", {"authorization": f"Bearer {key}"}
    with ExitStack() as stack:
        started = {name: containers.start(stack, name) for name in services if name != "init"}
        started["a second worker"] = containers.start(stack, "delivery")
        client = httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False)
        stack.enter_context(client)
        until(Service(url, client, started["api"], tmp_path, tmp_path / "api.log").is_ready, 300)
        assert containers.run("api", health).returncode == 0
        assert client.get("/v1/collections", headers={"authorization": ""}).status_code == 401
        call(client, "PUT", MAIL)
        upload(client, MAIL, tiff(letter("Harbour invoice")))
        assert call(client, "GET", f"{MAIL}/search?q=harbour").json()["hits"]
        assert b"blobs/" in containers.run("api", ["pagehound", "backup", "-"]).stdout

        open_url = re.sub("//.*@", "//", first["PAGEHOUND_REDIS_URL"].strip())
        with Redis.from_url(open_url) as stranger, pytest.raises(AuthenticationError):
            stranger.ping()
        assert list((tmp_path / "redis").rglob("*.aof"))
        assert [name for name, process in started.items() if process.poll() is not None] == []
        del started["redis"]
        for process in started.values():
            process.terminate()
        assert {process.wait(120) for process in started.values()} == {0}
