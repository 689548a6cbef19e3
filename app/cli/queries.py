"""The commands that ask a collection: `classify`, `similar`, `search` and `evaluate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli import options
from app.cli.connection import connected
from pagehound.errors import BadInput

if TYPE_CHECKING:
    from app.cli.client import Client, Json
    from app.cli.walk import Item

_FILES_AT_ONCE = 4
_HITS_A_REQUEST = 1000


def classify(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE", help="Files or folders.")],
    collection: options.Collection = options.DEFAULT_COLLECTION,
    read: Annotated[
        Literal["auto", "never", "always"],
        typer.Option(help="`auto` reads the text only if the layout leaves doubt."),
    ] = "auto",
    split: options.Split = "none",
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Say what files are, without storing them."""
    from multiprocessing.pool import ThreadPool

    from rich.progress import track

    from app.cli import answers, terminal
    from app.cli.walk import check_paths, find_files

    check_paths(paths)
    if not (items := find_files(paths)):
        raise BadInput("There are no files to classify. Hidden and temporary ones are passed over.")
    params = {"read": read, "split": split}
    hidden = len(items) == 1 or not terminal.err.is_terminal
    with connected(url, collection) as client, ThreadPool(_FILES_AT_ONCE) as pool:
        asked = pool.imap(partial(_classify_one, client, params), items)
        results = list(
            track(
                asked,
                "Classifying",
                len(items),
                console=terminal.err,
                transient=True,
                disable=hidden,
            )
        )
    (terminal.print_json if as_json else answers.print_classifications)(results)
    raise typer.Exit(int(any("error" in result for result in results)))


def _classify_one(client: "Client", params: "Json", item: "Item") -> "Json":
    try:
        if item.fault:
            raise BadInput(item.fault)
        answer = client.send("/classify", [(item.name, item.path)], params=params)
    except BadInput as error:
        answer = {"error": str(error)}
    return {"file": str(item.path), **answer}


def similar(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A PDF or an image.")],
    collection: options.Collection = options.DEFAULT_COLLECTION,
    page: Annotated[int, typer.Option(min=1, help="The page to compare.")] = 1,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to list.")] = 10,
    filter: options.Filter = None,
    distance: Annotated[
        Literal["asymmetric", "hamming"], typer.Option(help="How codes are compared.")
    ] = "asymmetric",
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """List the stored pages that look most like a page."""
    from app.cli import answers, terminal
    from app.cli.walk import check_file

    check_file(file)
    params = {"page": page, "limit": limit, "filter": filter, "distance": distance}
    with connected(url, collection) as client:
        answer = client.send("/similar", [("query", file)], params=params)
        if as_json:
            terminal.print_json(answer)
        else:
            answers.print_neighbours(_placed(client, answer["hits"]))


def search(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="TEXT", help="Words, '\"a phrase\"' or 'prefix*'."),
    ] = None,
    collection: options.Collection = options.DEFAULT_COLLECTION,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Find the word that this image shows.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many hits to list.")] = 20,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="0 shows doubtful hits too.")
    ] = None,
    filter: options.Filter = None,
    match: Annotated[
        Literal["auto", "lexicon", "exact"],
        typer.Option(help="`lexicon` for reduced lexicons alone, `exact` for best readings."),
    ] = "auto",
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Find words on the stored pages, even misread ones."""
    from app.cli import answers, terminal
    from app.cli.walk import check_file

    if bool(words) == bool(image):
        raise BadInput("Give either the text to find, or --image.")
    if image:
        check_file(image)
    text = " ".join(words or ()).encode(errors="replace").decode()
    params: Json = {"min_score": min_score, "filter": filter, "match": match, "cursor": None}
    hits: list[Json] = []
    with connected(url, collection) as client:
        while True:
            params["limit"] = min(limit - len(hits), _HITS_A_REQUEST)
            answer = (
                client.send("/search", [("query", image)], params=params)
                if image
                else client.call("GET", "/search", params=params | {"q": text})
            )
            hits += answer["hits"]
            params["cursor"] = answer["next_cursor"]
            if len(hits) >= limit or not params["cursor"]:
                break
        if as_json:
            terminal.print_json(answer | {"hits": hits})
        else:
            answers.print_hits(answer | {"hits": _placed(client, hits)}, client.console_url)


def _placed(client: "Client", hits: list["Json"]) -> list["Json"]:
    """Each with its `document` and its `page_of_file`, since a part counts its pages from 1."""
    documents = client.documents(hit["document_id"] for hit in hits)
    return [
        hit | {"document": document, "page_of_file": document["first_page"] + hit["page"] - 1}
        for hit in hits
        if (document := documents.get(hit["document_id"]))
    ]


def evaluate(
    collection: options.Collection = options.DEFAULT_COLLECTION,
    url: options.Url = options.DEFAULT_URL,
    as_json: options.AsJson = False,
) -> None:
    """Tell from the examples how well it will classify."""
    from app.cli import answers, terminal

    with connected(url, collection) as client:
        answer = client.call("GET", "/evaluation")
        if as_json:
            terminal.print_json(answer)
        else:
            suspects = client.documents(one["document_id"] for one in answer["suspects"])
            answers.print_evaluation(answer, suspects)
