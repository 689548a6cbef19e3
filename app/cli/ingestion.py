"""The two ways in which `ingest` runs: through a list of files, or beside a drop folder."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from app.cli.client import Client
from app.cli.drop_folder import watch
from app.cli.progress import upload_all
from app.cli.report import Report, as_entry, as_line
from app.cli.terminal import count, note, print_json, say
from app.cli.uploader import Uploader
from app.cli.walk import Item
from pagehound.errors import Conflict, DamagedFile, EmptyFile, Forbidden, NotFound

_PATIENCE_SECONDS = 60
_INTERRUPTED = 130
_STYLES = {"failed": "red", "conflict": "yellow"}


def prepare_collection(client: Client, read_text: bool | None) -> bool:
    """Create it if need be. Returns whether the key may look into it."""
    try:
        stored = client.call("GET")
    except Forbidden:
        return False
    except NotFound:
        client.call("PUT", json={} if read_text is None else {"read_text": read_text})
        without = ", which does not read text" if read_text is False else ""
        note(f"Created the collection `{client.collection}`{without}.")
        return True
    if read_text not in (None, stored["read_text"]):
        raise Conflict(
            f"The collection `{client.collection}` exists, and "
            f"{'reads' if stored['read_text'] else 'does not read'} text. Name a new one with "
            f"--collection, or change its `read_text`: PUT /v1/collections/{client.collection}"
        )
    return True


def ingest_once(client: Client, uploader: Uploader, items: Sequence[Item], as_json: bool) -> int:
    """Returns the exit status, as does the next."""
    client.patience = _PATIENCE_SECONDS
    report, started, interrupted = Report(), time.monotonic(), False
    try:
        upload_all(uploader, items, report)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        if as_json:
            report.print_json(client.collection, time.monotonic() - started)
        elif len(report):
            report.print(client.console_url, time.monotonic() - started)
        if (left := len(items) - len(report)) and (interrupted or uploader.sent):
            note(f"Stopped with {count(left, 'file')} to go. Run the same command to resume.")
    return _INTERRUPTED if interrupted else int(bool(report.failures))


def ingest_until_stopped(
    client: Client,
    uploader: Uploader,
    find: Callable[[], Sequence[Item]],
    settle_seconds: float,
    as_json: bool,
) -> int:
    client.patience = math.inf
    failures: dict[Path, str] = {}
    note("Watching for files. Ctrl+C stops.")
    try:
        for outcome in watch(uploader, find, settle_seconds):
            entry, line = as_entry(outcome), as_line(outcome)
            failures.pop(outcome.item.path, None)
            if outcome.error:
                failures[outcome.item.path] = line
            if isinstance(outcome.error, DamagedFile | EmptyFile):
                line = f"{entry['file']}: unfinished or damaged. It is tried again if it changes."
            if as_json:
                print_json(entry)
            else:
                say(f"{time.strftime('%H:%M:%S')} {line}", _STYLES.get(outcome.result))
    except KeyboardInterrupt:
        pass
    # A file that has gone was renamed or withdrawn by its writer.
    if lines := [line for path, line in failures.items() if path.exists()]:
        note(f"{count(len(lines), 'file')} did not go through:")
        for line in lines:
            note(line, "red")
    return int(bool(lines))
