"""Options that every client command takes."""

from typing import Annotated, Literal

import typer

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_COLLECTION = "documents"

Url = Annotated[
    str,
    typer.Option(envvar="PAGEHOUND_URL", help="The server. A key is taken from PAGEHOUND_API_KEY."),
]
Collection = Annotated[
    str,
    typer.Option(
        "--collection", "-c", envvar="PAGEHOUND_COLLECTION", help="The collection's name."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Filter = Annotated[
    str | None, typer.Option(metavar="JSON", help='Such as \'{"label": "invoice"}\'.')
]
Split = Annotated[
    Literal["none", "page", "auto"], typer.Option(help="How to cut a stack into documents.")
]
