"""The server's answers as tables for people."""

from datetime import datetime

from rich.text import Text

from app.cli.client import Json
from app.cli.terminal import count, literal, note, percent, print_table, printable, say


def print_classifications(results: list[Json]) -> None:
    answers = [result for result in results if "error" not in result]
    if any(len(answer["segments"]) > 1 for answer in answers):
        print_table(
            ["File", "Pages", "Label", "Confidence"],
            (
                [answer["file"], _pages(part), _label(part), percent(part["confidence"])]
                for answer in answers
                for part in answer["segments"]
            ),
        )
    elif answers:
        print_table(
            ["File", "Label", "Confidence", "Evidence"],
            ([a["file"], _label(a), percent(a["confidence"]), a["evidence"]] for a in answers),
        )
    if answers and not any(answer["candidates"] for answer in answers):
        note(
            "Either the pages are blank, or the collection has no examples. "
            "Add some with `pagehound ingest FOLDER --label-from-folder`."
        )
    for result in results:
        if "error" in result:
            note(f"{result['file']}: {result['error']}", "red")


def _label(verdict: Json) -> Text:
    if verdict["label"]:
        return Text(printable(verdict["label"]), "bold")
    nearest = "".join(f", nearest {one['label']}" for one in verdict.get("candidates", [])[:1])
    return Text(printable(f"(unknown{nearest})"), "yellow")


def _pages(segment: Json) -> str:
    first, last = segment["first_page"], segment["last_page"]
    return str(first) if first == last else f"{first}-{last}"


def print_neighbours(hits: list[Json]) -> None:
    if not hits:
        note("No similar pages: this one is blank, or there are none to compare it with.")
        return
    print_table(
        ["Distance", "File", "Page", "Label"],
        ([f"{hit['distance']:.4f}", *_place(hit), _sorted_as(hit["document"])] for hit in hits),
    )


def _place(hit: Json) -> tuple[str, str]:
    return hit["filename"], str(hit["page_of_file"])


def label_of(document: Json) -> str:
    """The one that a person gave, else the predicted one, else nothing."""
    return document["label"] or (document["prediction"] or {}).get("label") or ""


def _sorted_as(document: Json) -> str:
    label = label_of(document)
    return f"{label} (predicted)" if label and not document["label"] else label


def print_hits(answer: Json, console_url: str) -> None:
    rows: dict[tuple[str, int, str], tuple[str, str, str, Text]] = {}
    for hit in answer["hits"]:  # several on one line share a row
        row = percent(hit["score"]), *_place(hit), Text(printable(hit["line"]))
        *_, line = rows.setdefault((hit["document_id"], hit["page"], hit["line"]), row)
        line.highlight_words([printable(hit["text"])], "bold yellow")
    if rows:
        print_table(["Score", "File", "Page", "Line"], rows.values())
    else:
        note("No hits." + (" --min-score 0 shows doubtful ones." if answer["read_text"] else ""))
    if answer["next_cursor"]:
        note("There are more hits. Raise --limit to see them.")
    if not answer["read_text"]:
        note("This collection does not read the text of its pages.")
    if answer["pending"]:
        note(f"{count(answer['pending'], 'document')} cannot be searched yet.")
    if answer["hardly_read"]:
        note(
            f"{count(answer['hardly_read'], 'page')} could hardly be read, and may hide hits: "
            f"{console_url}/browse?show=hardly-read"
        )


def _name(document: Json) -> str:
    """The parts of a stack share their file's name, so their pages tell them apart."""
    pages = f", p. {_pages(document)}" if document["parent_id"] else ""
    return f"{document['filename']}{pages}"


def print_evaluation(answer: Json, documents: dict[str, Json]) -> None:
    if answer["tested"]:
        say(f"Each of {count(answer['tested'], 'example')} was classified from the others.")
        say()
        for key, meaning in (
            ("accuracy", "have the right first candidate"),
            ("review_share", "would wait for review"),
            ("automatic_accuracy", "of those labelled without review are right"),
            ("layout_share", "are answered from layout alone"),
        ):
            say(f"{percent(answer[key]):>6}  {meaning}")
        say()
        print_table(
            ["Label", "Examples", "Right", "To review", "Precision"],
            (
                [one["label"], f"{one['examples']:,}"]
                + [percent(one[key]) for key in ("accuracy", "review_share", "precision")]
                for one in answer["classes"]
            ),
        )
    if answer["confusions"]:
        say()
        print_table(
            ["Label", "Taken for", "Times"],
            ([one["label"], one["predicted"], str(one["count"])] for one in answer["confusions"]),
        )
    if answer["suspects"]:
        say()
        print_table(
            ["Perhaps mislabelled", "Label", "Looks like", "Confidence"],
            (
                [_name(document), one["label"], one["predicted"], percent(one["confidence"])]
                for one in answer["suspects"]
                if (document := documents.get(one["document_id"]))
            ),
        )
    if answer["note"]:
        if answer["tested"]:
            say()
        say(answer["note"])


def print_changes(changes: list[Json]) -> None:
    """As lines, since a table's columns would shift while the feed is followed."""
    for change in changes:
        say(f"{_local_time(change['at'])}  {change['type']}  {change['document_id']}")


def print_history(history: list[Json]) -> None:
    print_table(
        ["When", "Who", "Action", "Changes"],
        (
            [
                _local_time(entry["at"]),
                entry["actor"] or "(Pagehound)",
                entry["action"].replace("_", " "),
                _changed_fields(entry["before"] or {}, entry["after"] or {}),
            ]
            for entry in history
        ),
    )


def _changed_fields(before: Json, after: Json) -> str:
    return "; ".join(
        f"{field}: {literal(before.get(field))} -> {literal(after.get(field))}"
        for field in before | after
    )


def _local_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S}"
