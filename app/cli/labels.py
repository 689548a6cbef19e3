"""The commands for a collection's labels: `labels` and `rename-label`."""

from typing import Annotated

import typer

from app.cli import options
from app.cli.connection import connected
from pagehound.errors import BadInput


def labels(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """List the labels, and how many documents have each."""
    from app.cli.terminal import note, print_json, print_table

    with connected(url, collection) as client:
        answer = client.call("GET", "/labels")
    if as_json:
        print_json(answer)
    elif found := answer["labels"]:
        rows = ([one["label"], f"{one['labelled']:,}", f"{one['predicted']:,}"] for one in found)
        print_table(["Label", "Labelled", "Predicted"], rows)
    else:
        note("No labels yet. Add examples with `pagehound ingest FOLDER --label-from-folder`.")


def rename_label(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The label as it is now.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="If it exists, the two are merged.")],
    collection: options.Collection = options.DEFAULT_COLLECTION,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Rename a label, or merge it into another."""
    from app.cli.client import path_segment
    from app.cli.terminal import note, print_json, say
    from pagehound.labels import normal_label

    label, name = normal_label(old), normal_label(new)
    if not (label and name):
        raise BadInput("A label may not be empty.")
    with connected(url, collection) as client:
        status, answer = client.request(
            "PATCH", f"/labels/{path_segment(label)}", json={"name": name}
        )
    done = status == 200
    if as_json:
        print_json(answer | {"done": done})
        return
    verb, preposition = ("Merged", "into") if answer["merged"] else ("Renamed", "to")
    say(f"{verb} `{label}` {preposition} `{answer['label']}`.")
    if answer["routes"]:
        say(f"These routes now name `{answer['label']}`: {', '.join(answer['routes'])}.")
    if answer["unchanged_routes"]:
        note(
            f"These routes still name `{label}`, because `{answer['label']}` has routes of its "
            f"own: {', '.join(answer['unchanged_routes'])}.",
            "yellow",
        )
    if not done:
        note("The server is still changing the remaining documents, and finishes by itself.")
