"""Which file each row of a spreadsheet means."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from app.cli.spreadsheet import Row, Spreadsheet
from app.cli.walking import Item

_ByEnding = dict[tuple[str, ...], list[Item]]


def describe_files(table: Spreadsheet, found: Sequence[Item] | None) -> list[Item]:
    """Give the files that were found their rows. With None, take those that the rows name."""
    by_ending: _ByEnding = defaultdict(list)
    for item in found or ():
        parts = _absolute_parts(item.path)
        for start in range(len(parts)):
            by_ending[parts[start:]].append(item)

    items = {item.path: item for item in found or ()}
    for itself in by_ending.get(_absolute_parts(table.path), ()):
        del items[itself.path]
    taken: dict[Path, Row] = {}
    for row in table.rows:
        item = Item(table.path.parent / row.file, row.file)
        if found is not None:
            item = _match(table, row, item, by_ending)
        earlier = taken.setdefault(item.path, row)
        if replace(earlier, line=row.line, file=row.file) != row:
            raise table.fault(f"line {earlier.line} says otherwise of {row.file}.", row.line)
        items[item.path] = replace(
            item, label=row.label or item.label, external_id=row.external_id, metadata=row.metadata
        )
    return list(items.values())


def _match(table: Spreadsheet, row: Row, named: Item, by_ending: _ByEnding) -> Item:
    matches = by_ending.get(_absolute_parts(named.path)) or by_ending.get(_parts(row.file), [])
    if len(matches) > 1:
        matches = [item for item in matches if item.path.name == named.path.name] or matches
    if len(matches) > 1:
        both = f"{matches[0].path} or {matches[1].path}"
        raise table.fault(f"{row.file} could be {both}. Add its folder.", row.line)
    absent = f"Line {row.line} of {table.path.name} names it, but it is not among the files."
    return matches[0] if matches else replace(named, fault=absent)


def _parts(path: str) -> tuple[str, ...]:
    """Spreadsheets come from systems whose file names ignore case and how accents are stored."""
    return PurePosixPath(unicodedata.normalize("NFC", path).casefold()).parts


def _absolute_parts(path: Path) -> tuple[str, ...]:
    return _parts(os.path.abspath(path))  # noqa: PTH100 (keeps links)
