"""The `ingest` command."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli import options
from pagehound.errors import BadInput, Conflict, DamagedFile, EmptyFile, Forbidden, NotFound

if TYPE_CHECKING:
    from app.cli.client import Client
    from app.cli.spreadsheet import Spreadsheet
    from app.cli.uploading import Uploader
    from app.cli.walking import Item

_PATIENCE_SECONDS = 60
_REPEAT_NOTICE_SECONDS = 60
_INTERRUPTED = 130


def ingest(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Files and folders.")
    ] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    label: Annotated[str | None, typer.Option(help="Make the files examples of this.")] = None,
    label_from_folder: Annotated[
        bool,
        typer.Option("--label-from-folder", help="Label each file by the folder that holds it."),
    ] = False,
    metadata: Annotated[str, typer.Option(metavar="JSON", help="An object for every file.")] = "{}",
    csv: Annotated[
        Path | None,
        typer.Option(help="A table with the columns file, label and any metadata.", metavar="FILE"),
    ] = None,
    csv_encoding: Annotated[str | None, typer.Option(help="Such as cp1252.")] = None,
    csv_number: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Store it as numbers. May repeat.")
    ] = None,
    kind: Annotated[
        Literal["page", "word"], typer.Option(help="`word` for images of single words.")
    ] = "page",
    split: options.Split = "none",
    read_text: Annotated[
        bool | None,
        typer.Option(help="Whether a new collection reads its pages. It does by default."),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Whether to stay until the files are ready.")] = True,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep sending files as they come.")
    ] = False,
    settle: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long a watched file must rest.")
    ] = 5,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Upload files and folders.

    Creates the collection if need be, and skips what is already there, so running it again resumes.
    """
    from app.cli.client import Client
    from app.cli.uploading import Uploader
    from app.cli.walking import check_paths, find_files
    from pagehound.metadata import parse_object
    from pagehound.service.labels import normal_label

    if not paths and not csv:
        raise BadInput("Name the files or folders to upload: pagehound ingest scans/")
    if label and label_from_folder:
        raise BadInput("Give either --label or --label-from-folder.")
    if csv and watch:
        raise BadInput("A CSV names files that exist already, so it does not go with --watch.")
    if kind == "word" and split != "none":
        raise BadInput("Word images cannot be split. Leave --split out.")
    check_paths(paths or [])
    label, shared = normal_label(label or ""), parse_object(metadata, "--metadata")
    table = _read_table(csv, csv_encoding, csv_number or []) if csv else None

    def find() -> "list[Item]":
        items = find_files(paths or [], label_from_folder=label_from_folder)
        if table:
            items = table.describe(items if paths else None)
        return [replace(i, label=i.label or label, metadata=shared | i.metadata) for i in items]

    items = [] if watch else find()
    if not items and not watch:
        raise BadInput("There are no files to upload. Hidden and temporary ones are passed over.")
    with Client(url, collection) as client:
        may_read = _prepare(client, read_text)
        client.patience, client.on_delay = math.inf if watch else _PATIENCE_SECONDS, _notifier()
        with Uploader(client, kind=kind, split=split, wait=wait and may_read) as uploader:
            status = (
                _watch(uploader, find, settle, as_json)
                if watch
                else _upload(uploader, items, client, as_json)
            )
    raise typer.Exit(status)


def _read_table(path: Path, encoding: str | None, numbers: list[str]) -> "Spreadsheet":
    from app.cli.spreadsheet import Spreadsheet
    from app.cli.terminal import note

    table = Spreadsheet(path, encoding, numbers)
    if not table.has_labels:
        note(f"{path} has no column `label`, so it gives only metadata.")
    return table


def _prepare(client: "Client", read_text: bool | None) -> bool:
    """Make sure of the collection. Returns whether the key may look into it."""
    from app.cli.terminal import note

    try:
        stored = client.call("GET")
    except Forbidden:
        return False
    except NotFound:
        client.call("PUT", json={} if read_text is None else {"read_text": read_text})
        without = ", which does not read text" if read_text is False else ""
        note(f"Created the collection `{client.collection}`{without}.")
        return True
    if read_text not in (None, stored["read_text"]):
        raise Conflict(
            f"The collection `{client.collection}` exists, and "
            f"{'reads' if stored['read_text'] else 'does not read'} text. Name a new one with "
            f"--collection, or change its `read_text`: PUT /v1/collections/{client.collection}"
        )
    return True


def _notifier() -> Callable[[str], None]:
    from app.cli.terminal import note

    last = -math.inf

    def notify(reason: str) -> None:
        nonlocal last
        if time.monotonic() - last > _REPEAT_NOTICE_SECONDS:
            last = time.monotonic()
            note(f"{reason} Waiting, and trying again.", "yellow")

    return notify


def _upload(uploader: "Uploader", items: "list[Item]", client: "Client", as_json: bool) -> int:
    from app.cli.progress import upload_all
    from app.cli.report import Report
    from app.cli.terminal import count, note

    report, started, interrupted = Report(), time.monotonic(), False
    try:
        upload_all(uploader, items, report)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        if as_json:
            report.print_json(client.collection, time.monotonic() - started)
        elif len(report):
            report.print(client.url, time.monotonic() - started)
        if (left := len(items) - len(report)) and (interrupted or uploader.sent):
            note(f"Stopped with {count(left, 'file')} to go. Run the same command to resume.")
    return _INTERRUPTED if interrupted else int(bool(report.failures))


def _watch(
    uploader: "Uploader", find: "Callable[[], list[Item]]", settle: float, as_json: bool
) -> int:
    from app.cli import report
    from app.cli.terminal import count, note, print_json, say
    from app.cli.watching import watch

    failures: dict[Path, str] = {}
    note("Watching for files. Ctrl+C stops.")
    try:
        for outcome in watch(uploader, find, settle):
            entry = report.as_json(outcome)
            line = report.as_line(entry)
            failures.pop(outcome.item.path, None)
            if outcome.error:
                failures[outcome.item.path] = line
            if isinstance(outcome.error, DamagedFile | EmptyFile):
                line = f"{entry['file']}: unfinished or damaged. It is tried again if it changes."
            if as_json:
                print_json(entry)
            else:
                say(f"{time.strftime('%H:%M:%S')} {line}", "red" if outcome.error else None)
    except KeyboardInterrupt:
        pass
    # A file that has gone was renamed or withdrawn by its writer.
    if lines := [line for path, line in failures.items() if path.exists()]:
        note(f"{count(len(lines), 'file')} did not go through:")
        for line in lines:
            note(line, "red")
    return int(bool(lines))
