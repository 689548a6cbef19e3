"""An installation on several machines, played by processes on loopback that share no folder."""

import json
import os
import secrets
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx

from tests.operations.programs import program
from tests.serving import PAGEHOUND, Service, environment, free_port, until

ROLES = ("descriptor", "crf", "delivery")


@contextmanager
def running(command, log, **options):
    with (
        log.open("a") as output,
        subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, process_group=0, **options
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def without_cloud(variables):
    """No setting of the developer's may lead a test to a real account or through a proxy."""
    return {
        name: value
        for name, value in variables.items()
        if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
    }


def pagehound(*arguments, variables=None, **options):
    """Run a command to its end."""
    command = [*PAGEHOUND, *map(str, arguments)]
    variables = variables or without_cloud(environment())
    return subprocess.run(command, env=variables, capture_output=True, timeout=300, **options)


@contextmanager
def redis_with_tls(folder):
    """Gives the URL of a durable server that wants a password, and speaks only TLS."""
    folder.mkdir()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=redis"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    port, password, log = free_port(), secrets.token_hex(8), folder / "log"
    command = [
        *(program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--tls-port", port),
        *("--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"),
        *("--requirepass", password, "--appendonly", "yes", "--save", "", "--dir", folder),
    ]
    with running(command, log):
        until(lambda: "Ready to accept" in log.read_text())
        yield f"rediss://:{password}@127.0.0.1:{port}?ssl_ca_certs={certificate}"


@contextmanager
def seaweed(folder):
    """Gives the variables that lead to the bucket `scans` of a real S3 server."""
    folder.mkdir()
    keys = {"accessKey": secrets.token_hex(8), "secretKey": secrets.token_hex(16)}
    identity = {
        "name": "test",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 16,
        "volume.minFreeSpace": "10MiB",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def has_bucket():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError), httpx.Client(trust_env=False) as client:
            client.get(endpoint)
            return client.post(f"http://127.0.0.1:{ports['filer.port']}/buckets/scans/").is_success
        return False

    with running(command, folder / "log", cwd=folder, env={"HOME": str(folder)}) as server:
        until(has_bucket, pause=0.3)
        yield {
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
        }


@dataclass
class Machine:
    front_end: Service
    workers: list


def start_machine(stack, folder, variables):
    """A front end and a worker of each kind. It is not ready yet."""
    folder.mkdir()
    own = {"env": variables | {"TMPDIR": str(folder), "HOME": str(folder)}, "cwd": folder}
    port, log = free_port(), folder.with_suffix(".log")
    api, *workers = (
        stack.enter_context(running([*PAGEHOUND, *role], log, **own))
        for role in (("api", "--port", port), *(("worker", role) for role in ROLES))
    )
    url, key = f"http://127.0.0.1:{port}", variables["PAGEHOUND_API_KEY"]
    headers = {"authorization": f"Bearer {key}"}
    client = httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False)
    return Machine(Service(url, stack.enter_context(client), api, folder, log), workers)
