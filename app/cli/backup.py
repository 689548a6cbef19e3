"""Commands that copy a whole installation to and from one file."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.serve import DataDir
from pagehound.errors import BadInput, Misconfigured, Unavailable

if TYPE_CHECKING:
    from pagehound.store.backup.create import Contents
    from pagehound.store.store import Store


def backup(
    file: Annotated[
        Path,
        typer.Argument(allow_dash=True, help="Replaced if it exists; - for standard output."),
    ],
    data_dir: DataDir = None,
) -> None:
    """Write everything to one archive. The service may keep running.

    Reads PAGEHOUND_REDIS_URL and PAGEHOUND_BLOB_URL if they are set, and else the data folder.
    """
    from pagehound.store.backup.create import back_up, replacing
    from pagehound.store.formats import FORMAT_KEY

    piped = file == Path("-")
    if piped and sys.stdout.isatty():
        raise BadInput("An archive is not for a terminal. Name a file, or redirect the output.")
    if file.exists() and not file.is_file():
        raise BadInput(f"{file} is not a plain file. Name one that the archive may replace.")
    with _reporting(file), _open_store(data_dir, create=False) as store:
        if not store.redis.exists(FORMAT_KEY):
            raise Misconfigured("This Redis holds nothing of Pagehound. Check PAGEHOUND_REDIS_URL.")
        store.refuse_half_restored()
        with nullcontext(sys.stdout.buffer) if piped else replacing(file.resolve()) as archive:
            contents = back_up(store, archive)
            archive.flush()
    typer.echo(f"Backed up {_in_words(contents)}.", err=True)


def restore(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(help="Written by `pagehound backup`; - for standard input."),
    ],
    data_dir: DataDir = None,
) -> None:
    """Fill an empty store from an archive.

    Writes to PAGEHOUND_REDIS_URL and PAGEHOUND_BLOB_URL if they are set, and else to the data
    folder.
    """
    from pagehound.store.backup import restore
    from pagehound.store.requirements import check_server

    with _reporting(file.name), _open_store(data_dir, create=True) as store:
        check_server(store.redis, allow_unsafe=store.settings.allow_unsafe_redis)
        contents = restore.restore(store, file)
    typer.echo(f"Restored {_in_words(contents)}.", err=True)


@contextmanager
def _open_store(data_dir: Path | None, *, create: bool) -> Iterator["Store"]:
    """The store that `serve` would use with these settings."""
    from pydantic import SecretStr

    from app.supervisor import embedded_server_alone
    from pagehound.settings import load_settings
    from pagehound.store.connection import await_server
    from pagehound.store.embedded import DataFolder
    from pagehound.store.store import Store

    settings = load_settings(data_dir=data_dir)
    folder = DataFolder(settings.data_dir)
    # Ending by an exception removes a partial archive, and undoes a partial restore.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with ExitStack() as stack:
        if settings.redis_url is None:
            if not (create or folder.has_store()):
                raise Misconfigured(
                    f"{folder.path} holds nothing of Pagehound. Name the folder with --data-dir, "
                    "or set PAGEHOUND_REDIS_URL and PAGEHOUND_BLOB_URL."
                )
            url = folder.running_url() or stack.enter_context(embedded_server_alone(folder))
            settings.redis_url = SecretStr(url)
        elif settings.blob_url is None and "data_dir" not in settings.model_fields_set:
            raise Misconfigured("Say where the files are kept: PAGEHOUND_BLOB_URL, or --data-dir.")
        settings.blob_url = settings.blob_url or folder.blobs.as_uri()
        store = Store(settings)
        stack.callback(store.redis.close)
        await_server(store.redis)
        store.check_blobs()
        yield store


@contextmanager
def _reporting(file: Path | str) -> Iterator[None]:
    from redis import RedisError

    try:
        yield
    except RedisError as error:
        raise Unavailable(f"Redis failed: {error} Try again.") from None
    except OSError as error:
        raise Unavailable(f"Cannot use {file}: {error.strerror or error}.") from None


def _in_words(contents: "Contents") -> str:
    from app.cli.terminal import count

    return f"{count(contents.documents, 'document')} in {count(contents.collections, 'collection')}"
