"""Printing. File names, labels and recognised text are data, never markup or escape codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

# Control codes, line separators, marks that reorder a line, and undecodable bytes of file names.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"[\d.,%-]*")

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def printable(text: str) -> str:
    shown = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str = "", style: str | None = None) -> None:
    out.print(printable(text), style=style, soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    """On standard error, which leaves standard output to results."""
    err.print(printable(text), style=style, soft_wrap=True)


def confirm(question: str) -> bool:
    """Anything but yes is no, and so is the end of the input."""
    err.print(printable(f"{question} [y/N] "), end="", soft_wrap=True)
    answer = sys.stdin.readline()
    if not (answer.endswith("\n") and sys.stdin.isatty()):
        err.print()
    return answer.strip().lower() in ("y", "yes")


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    """Cells wrap on a terminal, and are never cut short. In a pipe, a row is one line."""
    cells = [[c if isinstance(c, Text) else Text(printable(c)) for c in row] for row in rows]
    columns = (
        Column(
            title,
            justify="right" if all(_NUMERIC.fullmatch(row[at].plain) for row in cells) else "left",
            overflow="fold",
        )
        for at, title in enumerate(header)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells:
        table.add_row(*row)
    (out if out.is_terminal else Console(width=100_000)).print(table)


def literal(value: object) -> str:
    """A label or a metadata value, written so that 7 and "7" can be told apart."""
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
