"""The commands that change stored documents."""

import time

import typer

from app.cli import options
from app.cli.connection import connected


def retry(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    url: options.Url = options.DEFAULT_URL,
) -> None:
    """Process again the documents that failed, or that have no class or route."""
    from app.cli.terminal import count, err

    with connected(url, collection) as client, err.status("Retrying") as status:
        before = client.call("GET")["counts"]
        client.call("POST", "/documents/retry")
        while (counts := client.call("GET")["counts"])["pending"]:
            status.update(f"Retrying: {count(counts['pending'], 'document')} to go")
            time.sleep(0.25)
    typer.echo(
        f"Failed: {counts['failed']:,} (was {before['failed']:,}). "
        f"Waiting for review: {counts['review']:,} (was {before['review']:,})."
    )
