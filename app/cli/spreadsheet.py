"""Labels and metadata from a CSV file, as spreadsheets save it."""

import csv
import io
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from app.cli.terminal import printable
from app.cli.walking import Item
from pagehound.errors import BadInput

_DELIMITERS = ",;\t|"
_FILE_COLUMNS = ("file", "filename", "filepath", "path")
_NUMBER = (
    r"[-+]?\d{{1,15}}([{mark}]\d+)?([eE][-+]?\d\d?)?"
    r"|[-+]?[1-9]\d{{0,2}}([{groups}]\d{{3}}){{1,4}}([{mark}]\d+)?"
)
_NOTATIONS = ((".", ",' "), (",", ".' "))  # the decimal mark, and what may stand between thousands


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    file: str
    label: str | None
    external_id: str | None
    metadata: dict[str, Any]


class Spreadsheet:
    """Values stay the text that was typed, except in the columns named as `numbers`."""

    def __init__(
        self, path: Path, encoding: str | None = None, numbers: Sequence[str] = ()
    ) -> None:
        self._path = path
        self._numbers = {_key(name) for name in numbers}
        records = self._from_header(self._read(encoding))
        line, self._header = next(records)
        self._keys = [_key(name) for name in self._header]
        self._file_column = next(self._keys.index(k) for k in _FILE_COLUMNS if k in self._keys)
        if twice := [n for n in self._header if n and self._keys.count(_key(n)) > 1]:
            raise self._fault(f"two columns are called `{twice[0]}`. Rename one.", line)
        if missing := [name for name in numbers if _key(name) not in self._keys]:
            raise self._fault(f"there is no column `{missing[0]}`.", line)
        self.rows = [self._row(line, cells) for line, cells in records if cells != self._header]
        self.has_labels = "label" in self._keys

    def describe(self, found: Sequence[Item] | None) -> list[Item]:
        """Give the files that were found their rows; without any, take those that the rows name."""
        by_ending: dict[tuple[str, ...], list[Item]] = defaultdict(list)
        for item in found or ():
            parts = _parts(item.path)
            for start in range(len(parts)):
                by_ending[parts[start:]].append(item)

        items = {item.path: item for item in found or ()}
        for itself in by_ending.get(_parts(self._path), ()):
            del items[itself.path]
        taken: dict[Path, Row] = {}
        for row in self.rows:
            named = Item(self._path.parent / row.file, row.file)
            if found is not None:
                named = self._match(row, named, by_ending)
            earlier = taken.setdefault(named.path, row)
            if replace(earlier, line=row.line, file=row.file) != row:
                raise self._fault(f"line {earlier.line} says otherwise of {row.file}.", row.line)
            items[named.path] = replace(
                named,
                label=row.label or named.label,
                external_id=row.external_id,
                metadata=row.metadata,
            )
        return list(items.values())

    def _match(self, row: Row, named: Item, by_ending: dict[tuple[str, ...], list[Item]]) -> Item:
        ending = PurePosixPath(_folded(row.file)).parts
        matches = by_ending.get(_parts(named.path)) or by_ending.get(ending, [])
        if len(matches) > 1:
            matches = [item for item in matches if item.path.name == named.path.name] or matches
        if len(matches) > 1:
            both = f"{matches[0].path} or {matches[1].path}"
            raise self._fault(f"{row.file} could be {both}. Add its folder.", row.line)
        absent = f"Line {row.line} of {self._path.name} names it, but it is not among the files."
        return matches[0] if matches else replace(named, fault=absent)

    def _read(self, encoding: str | None) -> str:
        try:
            data = self._path.read_bytes()
            if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                raise self._fault("this is a workbook. Save it as CSV UTF-8.")
            return data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff")
        except OSError as error:
            raise self._fault(f"{error.strerror}.") from error
        except LookupError as error:
            raise self._fault(f"there is no encoding called {encoding}.") from error
        except UnicodeDecodeError as error:
            raise self._fault(
                f"the text is not {error.encoding.upper()}. Save it as CSV UTF-8, or name its "
                "encoding, such as --csv-encoding cp1252 for Excel in Western languages.",
                data.count(b"\n", 0, error.start) + 1,
            ) from error

    def _from_header(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """The header is the first row with a file column; its delimiter is the file's."""
        lines = io.StringIO(text, newline="").readlines()
        for start, line in enumerate(lines[:50]):
            splits = {d: next(csv.reader([line[:10_000]], delimiter=d), []) for d in _DELIMITERS}
            fitting = [
                delimiter
                for delimiter, cells in splits.items()
                if sum(map(bool, cells)) > 1 and any(_key(cell) in _FILE_COLUMNS for cell in cells)
            ]
            if fitting:
                return self._records(lines, start, fitting[0])
        raise self._fault("it needs a header row with a column `file`, and `label` or others.")

    def _records(
        self, lines: list[str], start: int, delimiter: str
    ) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        line = start + 1
        try:
            for record in reader:
                if any(cells := [_value(cell) for cell in record]):
                    yield line, cells
                line = start + reader.line_num + 1
        except csv.Error as error:
            raise self._fault(f"a quoted value is not closed properly ({error}).", line) from error

    def _row(self, line: int, cells: list[str]) -> Row:
        values: dict[str, str] = {}
        metadata: dict[str, Any] = {}
        for at, cell in enumerate(cells):
            if not cell:
                continue
            if at >= len(self._header) or not self._header[at]:
                raise self._fault(
                    f"`{cell}` stands in a column without a name. Name the column, or put quotes "
                    "around a value that holds the delimiter.",
                    line,
                )
            key = self._keys[at]
            if at == self._file_column or key in ("label", "externalid"):
                values[key] = cell
            else:
                metadata[self._header[at]] = (
                    self._number(cell, line) if key in self._numbers else cell.replace("\xa0", " ")
                )
        file = values.get(self._keys[self._file_column], "").replace("\\", "/")
        if not file or "\0" in file:
            raise self._fault("the row names no file. Fill that in, or delete the row.", line)
        return Row(line, file, values.get("label"), values.get("externalid"), metadata)

    def _number(self, cell: str, line: int) -> float:
        """Read it with either decimal mark, and insist on one meaning."""
        text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
        meanings = {
            float(re.sub(f"[{groups}]", "", text).replace(mark, "."))
            for mark, groups in _NOTATIONS
            if re.fullmatch(_NUMBER.format(mark=mark, groups=groups), text, re.ASCII)
        }
        if len(meanings) != 1:
            doubt = "could have thousands or decimals" if meanings else "is not a number"
            raise self._fault(
                f"`{cell}` {doubt}. Save the column as bare numbers, such as 1250.50.", line
            )
        number = meanings.pop()
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def _fault(self, what: str, line: int | None = None) -> BadInput:
        return BadInput(printable(f"{self._path}{f', line {line}' if line else ''}: {what}"))


def _key(heading: str) -> str:
    return re.sub(r'[\s_"-]', "", heading).casefold()


def _value(cell: str) -> str:
    """Exports write ="007" to keep a spreadsheet from dropping the zeros."""
    cell = unicodedata.normalize("NFC", cell.strip()).replace("\r\n", "\n")
    return cell[2:-1] if re.fullmatch(r'="[^"]*"', cell) else cell


def _folded(name: str) -> str:
    """Spreadsheets come from systems whose file names ignore case and how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


def _parts(path: Path) -> tuple[str, ...]:
    return PurePosixPath(_folded(os.path.abspath(path))).parts  # noqa: PTH100 (keeps links)
