"""Fill a running server with the sample mailroom, and suggest what to try."""

import shlex
import shutil
import sys
from pathlib import Path

from app.cli import options
from app.cli.client import Client
from app.cli.progress import upload_all
from app.cli.report import Report
from app.cli.sender import Sender
from app.cli.terminal import count, note, say
from app.cli.uploader import Uploader
from app.cli.walk import find_files
from app.demo.mailroom import CLASSES, INVOICE_NUMBER, draw_document, draw_mailroom, save

COLLECTION = "mailroom"
_ROUTES = {
    "invoices": {"label": [label for label in CLASSES if label.startswith("invoice-")]},
    "personnel": {"label": ["expense-claim", "leave-request"]},
    "letters": {"label": "letter"},
    "overdue": {"text": "overdue"},
}
"""Each leads to a stream of its own name."""


def seed_demo(url: str, api_key: str | None, folder: Path) -> None:
    """The sample files are left in `folder`. A second run finds them there, and adds nothing."""
    say("Drawing a sample mailroom, and reading it.")
    folder, report = folder.absolute(), Report()
    if not (folder / "invoice.pdf").exists():
        draw_mailroom(folder)
        save(draw_document("invoice-fennimoor"), folder / "invoice.pdf")
    with Client(url, COLLECTION, api_key) as client, Uploader(Sender(client)) as uploader:
        client.patience = 30
        client.call("PUT")
        for name, when in _ROUTES.items():
            client.call("PUT", f"/routes/{name}", json={"when": when, "to": {"stream": name}})
        examples = find_files([folder / "examples"], label_from_folder=True)
        inbox = find_files([folder / "inbox"])
        upload_all(uploader, examples + inbox, report)
        in_review = client.call("GET")["counts"]["review"]
    for failure in report.failures:
        note(f"{failure['file']}: {failure['error']}", "red")

    say()
    say(
        f"The collection `{COLLECTION}` has learnt {len(CLASSES)} classes from {len(examples)} "
        f"examples, and sorted an inbox of {len(inbox)}."
    )
    say(f"Open the console at {url} ({count(in_review, 'document')} to review).", "bold")
    say(f"The sample files are in {folder}. In another terminal, try:")
    say()
    for call in _calls_to_try(url, folder, needs_key=bool(api_key)):
        say(f"  {call}", "cyan")
    say()


def _calls_to_try(url: str, folder: Path, *, needs_key: bool) -> list[str]:
    # A virtual environment that has not been activated is not on the path.
    beside_python = shutil.which("pagehound", path=Path(sys.executable).parent)
    on_path = shutil.which("pagehound")
    program = shlex.quote(beside_python if beside_python not in (None, on_path) else "pagehound")
    where = f"-c {COLLECTION}" + (
        "" if url == options.DEFAULT_URL else f" --url {shlex.quote(url)}"
    )
    curl = 'curl -H "Authorization: Bearer $PAGEHOUND_API_KEY"' if needs_key else "curl"
    api, invoice = f"{url}/v1/collections/{COLLECTION}", shlex.quote(str(folder / "invoice.pdf"))
    return [
        f"{program} search {INVOICE_NUMBER} {where}",
        f"{program} classify {shlex.quote(str(folder / 'inbox'))} {where}",
        f"{program} similar {invoice} {where}",
        f"{program} evaluate {where}",
        f"{curl} -F file=@{invoice} {shlex.quote(f'{api}/classify')}",
        f"{curl} {shlex.quote(f'{api}/search?q=overdue')}",
        f"{curl} {shlex.quote(f'{api}/streams/invoices?limit=1')}",
    ]
