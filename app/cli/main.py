"""The `pagehound` command."""

import os
import sys
from typing import Annotated

import typer

from app.cli import backup, changes, documents, ingest, labels, queries, serve
from pagehound import __version__
from pagehound.errors import Misconfigured, PagehoundError

commands = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    serve.serve,
    serve.demo,
    ingest.ingest,
    queries.classify,
    queries.similar,
    queries.search,
    queries.evaluate,
    labels.labels,
    labels.rename_label,
    changes.changes,
    changes.history,
    documents.retry,
    documents.delete,
    serve.api,
    serve.worker,
    backup.backup,
    backup.restore,
):
    commands.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"Pagehound {__version__}")
        raise typer.Exit


@commands.callback()
def pagehound(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Sort, route and search piles of scanned documents."""


def main() -> None:
    try:
        commands(prog_name="pagehound")
    except Misconfigured as error:
        typer.echo(error, err=True)
        sys.exit(os.EX_CONFIG)
    except PagehoundError as error:
        from app.cli.terminal import note

        note(str(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
