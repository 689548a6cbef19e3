"""The commands that tell what happened to documents: `changes` and `history`."""

import math
from typing import Annotated

import typer

from app.cli import options
from app.cli.connection import connected

_WAIT_SECONDS = 30


def changes(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    cursor: Annotated[
        str | None, typer.Option(help="Where an earlier run ended.", show_default="all documents")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep printing changes as they happen.")
    ] = False,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """List the documents that were created, updated or deleted."""
    from app.cli.answers import print_changes
    from app.cli.terminal import note, print_json

    gathered, reached = [], None
    with connected(url, collection) as client:
        if follow:
            client.patience = math.inf
        try:
            while True:
                wait = _WAIT_SECONDS if follow and reached else 0
                params = {"cursor": reached or cursor, "wait": wait}
                answer = client.call("GET", "/changes", params=params)
                if not as_json:
                    print_changes(answer["changes"])
                elif not follow:
                    gathered += answer["changes"]
                elif answer["changes"] or not reached:
                    print_json(answer)
                reached = answer["next_cursor"]
                if not (follow or answer["changes"]):
                    break
        finally:
            if reached and not as_json:
                note(f"To go on from here: --cursor {reached}")
    if as_json:
        print_json({"changes": gathered, "next_cursor": reached})


def history(
    document_id: Annotated[str, typer.Argument(metavar="ID", help="A document's id.")],
    collection: options.Collection = options.DEFAULT_COLLECTION,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Show who changed a document, what they changed, and when."""
    from app.cli.answers import print_history
    from app.cli.client import path_segment
    from app.cli.terminal import print_json

    with connected(url, collection) as client:
        answer = client.call("GET", f"/documents/{path_segment(document_id)}/history")
    if as_json:
        print_json(answer)
    else:
        print_history(answer["history"])
