"""The `ingest` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import options
from pagehound.errors import BadInput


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
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace stored labels and metadata, even edited.")
    ] = False,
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
    from app.cli import ingestion, terminal
    from app.cli.client import Client
    from app.cli.sender import Sender
    from app.cli.spreadsheet import Spreadsheet
    from app.cli.table_rows import describe_files
    from app.cli.uploader import Uploader
    from app.cli.walk import Item, check_paths, find_files
    from pagehound.labels import normal_label
    from pagehound.metadata import parse_object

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
    table = Spreadsheet(csv, csv_encoding, csv_number or []) if csv else None
    if table and not table.has_labels:
        terminal.note(f"{csv} has no column `label`, so it gives only metadata.")

    def find() -> list[Item]:
        items = find_files(paths or [], label_from_folder=label_from_folder)
        if table:
            items = describe_files(table, items if paths else None)
        return [replace(i, label=i.label or label, metadata=shared | i.metadata) for i in items]

    items = [] if watch else find()
    if table and not (items or paths):
        raise table.fault("it has no rows under its header.")
    if not items and not watch:
        raise BadInput("There are no files to upload. Hidden and temporary ones are passed over.")
    with Client(url, collection) as client:
        wait = ingestion.prepare_collection(client, read_text) and wait
        sender = Sender(client, kind=kind, split=split, overwrite=overwrite)
        with Uploader(sender, wait=wait) as uploader:
            if watch:
                raise typer.Exit(
                    ingestion.ingest_until_stopped(client, uploader, find, settle, as_json)
                )
            raise typer.Exit(ingestion.ingest_once(client, uploader, items, as_json))
