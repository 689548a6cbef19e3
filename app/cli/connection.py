"""Opening a collection for a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pagehound.errors import NotFound

if TYPE_CHECKING:
    from app.cli.client import Client

_PATIENCE_SECONDS = 10


@contextmanager
def connected(url: str, collection: str) -> Iterator["Client"]:
    """A client for a collection that exists."""
    from app.cli.client import Client

    with Client(url, collection) as client:
        try:
            client.call("GET")
        except NotFound:
            raise client.explain_absence() from None
        client.patience = _PATIENCE_SECONDS
        yield client
