"""A real `pagehound serve`, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

PAGEHOUND = [sys.executable, "-P", "-m", "app.cli.main"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**settings):
    """This process's, with `settings` as its only PAGEHOUND_* variables but the model cache."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PAGEHOUND_") or name == "PAGEHOUND_CACHE_DIR"
    }
    return kept | {f"PAGEHOUND_{name.upper()}": str(value) for name, value in settings.items()}


def until(condition, seconds=120, pause=0.05):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(pause)
    return result


@dataclass
class Service:
    url: str
    client: httpx.Client
    process: subprocess.Popen
    folder: Path
    log: Path

    @property
    def redis_url(self):
        return (self.folder / "redis.url").read_text()

    def child(self, role):
        """The process of `api`, `descriptor`, `crf`, `delivery` or `redis`, once it is running."""

        def find():
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.Error):
                    if role in child.cmdline() or (role == "redis" and "-server" in child.name()):
                        return child
            return None

        return until(find)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def settle(self, collection, seconds=300):
        """Wait until nothing is pending, and return the counts."""

        def counts():
            with suppress(httpx.TransportError):
                found = self.client.get(f"/v1/collections/{collection}").json().get("counts")
                return found if found and found["pending"] == 0 else None

        return until(counts, seconds)


@contextmanager
def serve(folder, *, command=(*PAGEHOUND, "serve"), cwd=None, **settings):
    """Serve `folder` until it is ready. `settings` are PAGEHOUND_* variables, in lower case."""
    folder, port = Path(folder), settings.pop("port", None) or free_port()
    url, log = f"http://127.0.0.1:{port}", folder.with_name(folder.name + ".log")
    headers = {"authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}
    arguments = [*command, "--data-dir", folder, "--port", str(port)]
    with (
        log.open("a") as output,
        subprocess.Popen(
            arguments, env=environment(**settings), cwd=cwd, stdout=output, stderr=output
        ) as process,
        httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client,
    ):
        try:
            service = Service(url, client, process, folder, log)
            until(service.is_ready, 300)
            yield service
        finally:
            process.terminate()
