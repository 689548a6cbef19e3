"""Labels and metadata from a CSV file, as spreadsheets save it."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
        self.path = path
        self._numbers = {_key(name) for name in numbers}
        records = self._from_header(self._read(encoding))
        line, self._header = next(records)
        self._keys = [_key(name) for name in self._header]
        self._file_column = next(self._keys.index(k) for k in _FILE_COLUMNS if k in self._keys)
        if twice := [n for n in self._header if n and self._keys.count(_key(n)) > 1]:
            raise self.fault(f"two columns are called `{twice[0]}`. Rename one.", line)
        if missing := [name for name in numbers if _key(name) not in self._keys]:
            raise self.fault(f"there is no column `{missing[0]}`.", line)
        self.rows = [self._row(line, cells) for line, cells in records if cells != self._header]
        self.has_labels = "label" in self._keys

    def fault(self, what: str, line: int | None = None) -> BadInput:
        return BadInput(f"{self.path}{f', line {line}' if line else ''}: {what}")

    def _read(self, encoding: str | None) -> str:
        try:
            data = self.path.read_bytes()
            return data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff")
        except (OSError, LookupError) as error:
            raise self.fault(f"it cannot be read ({error}).") from error
        except UnicodeError as error:
            raise self.fault(
                f"it is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its "
                "encoding, such as --csv-encoding cp1252 for Excel in Western languages."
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
        raise self.fault("it needs a header row with a column `file`, and `label` or others.")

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
            raise self.fault(f"a quoted value is not closed properly ({error}).", line) from error

    def _row(self, line: int, cells: list[str]) -> Row:
        values: dict[str, str] = {}
        metadata: dict[str, Any] = {}
        for at, cell in enumerate(cells):
            if not cell:
                continue
            if at >= len(self._header) or not self._header[at]:
                raise self.fault(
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
            raise self.fault("the row names no file. Fill that in, or delete the row.", line)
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
            raise self.fault(
                f"`{cell}` {doubt}. Save the column as bare numbers, such as 1250.50.", line
            )
        number = meanings.pop()
        return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _key(heading: str) -> str:
    return re.sub(r'[\s_"-]', "", heading).casefold()


def _value(cell: str) -> str:
    """Exports write ="007" to keep a spreadsheet from dropping the zeros."""
    cell = unicodedata.normalize("NFC", cell.strip()).replace("\r\n", "\n")
    return cell[2:-1] if re.fullmatch(r'="[^"]*"', cell) else cell
