"""Which file each row of a spreadsheet means."""

import functools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from app.cli.spreadsheet import Row, Spreadsheet
from app.cli.walk import Item

_ByEnding = dict[tuple[str, ...], list[Item]]
_Listing = dict[str, list[Path]]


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
    listing = functools.cache(_listing)
    for row in table.rows:
        item = _locate(table, row, listing) if found is None else _match(table, row, by_ending)
        earlier = taken.setdefault(item.path, row)
        if replace(earlier, line=row.line, file=row.file) != row:
            raise table.fault(f"line {earlier.line} says otherwise of {row.file}.", row.line)
        items[item.path] = replace(
            item, label=row.label or item.label, external_id=row.external_id, metadata=row.metadata
        )
    return list(items.values())


def _locate(table: Spreadsheet, row: Row, listing: Callable[[Path], _Listing]) -> Item:
    named = table.path.parent / row.file
    if os.path.exists(named):  # noqa: PTH110 (never raises)
        return Item(named, row.file)
    matches = [table.path.parent / Path(row.file).anchor]
    for name in _parts(row.file.lstrip("/")):
        matches = [path for folder in matches for path in listing(folder).get(name, ())]
    if only := _only(table, row, [Item(path, row.file) for path in matches]):
        return only
    return Item(named, row.file, fault=f"{_naming(table, row)}, but there is no such file.")


def _listing(folder: Path) -> _Listing:
    by_name: _Listing = defaultdict(list, {"..": [folder / ".."]})
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            by_name[_folded(path.name)].append(path)
    return by_name


def _match(table: Spreadsheet, row: Row, by_ending: _ByEnding) -> Item:
    named = table.path.parent / row.file
    matches = by_ending.get(_absolute_parts(named)) or by_ending.get(_parts(row.file), [])
    if only := _only(table, row, matches):
        return only
    return Item(named, row.file, fault=f"{_naming(table, row)}, but it is not among the files.")


def _only(table: Spreadsheet, row: Row, matches: list[Item]) -> Item | None:
    matches = [item for item in matches if item.path.name == Path(row.file).name] or matches
    if len(matches) > 1:
        both = f"{matches[0].path} or {matches[1].path}"
        raise table.fault(f"{row.file} could be {both}. Give its exact path.", row.line)
    return matches[0] if matches else None


def _naming(table: Spreadsheet, row: Row) -> str:
    return f"Line {row.line} of {table.path.name} names it"


def _folded(name: str) -> str:
    """Spreadsheets come from systems whose file names ignore case and how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(_folded(path)).parts


def _absolute_parts(path: Path) -> tuple[str, ...]:
    return _parts(os.path.abspath(path))  # noqa: PTH100 (keeps links)
