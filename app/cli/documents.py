"""The commands that change stored documents: `retry` and `delete`."""

import json
import time
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import options
from app.cli.connection import connected
from pagehound.errors import BadInput

if TYPE_CHECKING:
    from app.cli.client import Client

_DOCUMENTS_A_REQUEST = 1000


def retry(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Process again the documents that failed, or that have no class or route."""
    from app.cli.terminal import count, err, print_json

    with connected(url, collection) as client, err.status("Retrying") as status:
        before = client.call("GET")["counts"]
        client.call("POST", "/documents/retry")
        while (counts := client.call("GET")["counts"])["pending"]:
            status.update(f"Retrying: {count(counts['pending'], 'document')} to go")
            time.sleep(0.25)
    if as_json:
        print_json({"before": before, "after": counts})
    else:
        typer.echo(
            f"Failed: {counts['failed']:,} (was {before['failed']:,}). "
            f"Waiting for review: {counts['review']:,} (was {before['review']:,})."
        )


def delete(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="A stack's id means all its parts.")
    ] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    filter: options.Filter = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Erase documents for good, by their ids or by a filter.

    With both, it erases those of the ids that pass the filter.
    """
    from app.cli.terminal import confirm, count, note, print_json, say
    from pagehound.metadata import parse_object

    conditions = {} if filter is None else parse_object(filter, "--filter")
    if not (ids or conditions):
        raise BadInput("Name the documents to delete, by their ids or a --filter with a condition.")
    ids, query = (
        [one.encode(errors="replace").decode() for one in ids or ()],
        json.dumps(conditions),
    )
    with connected(url, collection) as client:
        named = client.documents(ids)
        if missing := [one for one in ids if one not in named]:
            note(f"`{collection}` has no document {', '.join(missing)}.", "red")
        if ids:
            parts = (part["id"] for one in named.values() for part in one["parts"] or [one])
            chosen = list(client.documents(parts, filter=query))
        else:
            chosen = _passing(client, query)
        question = f"Delete {count(len(chosen), 'document')} from `{collection}` for good?"
        if chosen and not (yes or confirm(question)):
            raise BadInput("Nothing was deleted. To delete without being asked, add --yes.")
        # By id, so that a document that has arrived since the question is spared.
        deleted = 0
        for start in range(0, len(chosen), _DOCUMENTS_A_REQUEST):
            body = {"ids": chosen[start : start + _DOCUMENTS_A_REQUEST], "filter": conditions}
            deleted += client.call("DELETE", "/documents", json=body)["deleted"]
    if as_json:
        print_json({"deleted": deleted, "not_found": missing})
    else:
        say(f"Deleted {count(deleted, 'document')}.")
    raise typer.Exit(int(bool(missing)))


def _passing(client: "Client", filter: str) -> list[str]:
    params = {"filter": filter, "limit": _DOCUMENTS_A_REQUEST}
    ids: list[str] = []
    while True:
        answer = client.call("GET", "/documents", params=params)
        ids += (document["id"] for document in answer["documents"])
        if not answer["next_cursor"]:
            return ids
        params["cursor"] = answer["next_cursor"]
