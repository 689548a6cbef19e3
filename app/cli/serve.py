"""Commands that run the service."""

import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pagehound.errors import PagehoundError
from pagehound.threads import ONE_THREAD

if TYPE_CHECKING:
    from pagehound.settings import Settings

DataDir = Annotated[
    Path | None, typer.Option(help="Where everything is stored.", show_default="./pagehound-data")
]
Host = Annotated[
    str | None,
    typer.Option(help="Any but loopback needs PAGEHOUND_API_KEY.", show_default="127.0.0.1"),
]
Port = Annotated[int | None, typer.Option(show_default="8000")]


def serve(data_dir: DataDir = None, host: Host = None, port: Port = None) -> None:
    """Run everything on this machine: store, workers, API and console."""
    _supervise(_start("serve", data_dir=data_dir, host=host, port=port), lambda url, key: None)


def demo(
    data_dir: Annotated[
        Path | None,
        typer.Option(help="Where everything is stored.", show_default="./pagehound-demo"),
    ] = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Serve a sample mailroom, and print calls to try."""

    def seed(url: str, key: str | None) -> None:
        from app.demo.seed import seed_demo

        seed_demo(url, key, settings.data_dir / "samples")

    os.environ.setdefault("PAGEHOUND_LOG_LEVEL", "warning")
    settings = _start("serve", data_dir=data_dir or "pagehound-demo", host=host, port=port)
    _supervise(settings, seed)


def api(
    host: Host = None,
    port: Port = None,
    listener: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run a front end, against PAGEHOUND_REDIS_URL and PAGEHOUND_BLOB_URL."""
    settings = _start("api", host=host, port=port)
    from app.exposure import check_exposure, listen

    check_exposure(settings)
    # `serve` hands down its socket, so that requests wait through a restart and are not refused.
    bound = listen(settings) if listener is None else socket.socket(fileno=listener)
    with _own_folders(settings):
        from app.server import run_api

        run_api(settings, bound, await_workers=listener is not None)


def worker(role: Literal["descriptor", "crf", "delivery"]) -> None:
    """Run one kind of worker, against PAGEHOUND_REDIS_URL and PAGEHOUND_BLOB_URL."""
    settings = _start(role)
    with _own_folders(settings):
        from workers.loop import run_worker

        run_worker(role, settings)


def _start(role: str, **flags: object) -> "Settings":
    os.environ.update(ONE_THREAD)
    from pagehound.logs import start_logging
    from pagehound.settings import load_settings

    settings = load_settings(**flags)
    start_logging(role, settings)
    return settings


@contextmanager
def _own_folders(settings: "Settings") -> Iterator[None]:
    """Choose the temporary and cache folders. Enter this before any kernel is imported."""
    from app.scratch import scratch_folder
    from pagehound.cache_folder import cache_variables

    with scratch_folder(settings.data_dir) as scratch:
        os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
        os.environ.update(cache_variables(scratch / "cache"))
        yield


def _supervise(settings: "Settings", when_ready: Callable[[str, str | None], None]) -> None:
    from app.exposure import check_exposure, local_url
    from app.supervisor import supervise

    def announce() -> None:
        typer.echo("Starting Pagehound. The first start compiles code, and takes longer.")
        _await_ready(url := local_url(settings))
        typer.echo(f"Pagehound is ready at {url} (API reference: {url}/docs). Ctrl+C stops it.")
        try:
            when_ready(url, settings.api_key.get_secret_value() if settings.api_key else None)
        except PagehoundError as error:
            typer.echo(error, err=True)
        sys.stdout.flush()

    check_exposure(settings)
    supervise(settings, announce)


def _await_ready(url: str) -> None:
    import httpx

    with httpx.Client(trust_env=False) as client:
        while True:
            try:
                if client.get(f"{url}/readyz").is_success:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.1)
