"""Find the files to send, passing over what operating systems and programs leave about."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pagehound.errors import BadInput

_CLUTTER = re.compile(
    r"[.].*|~\$.*|.*(~|\.(tmp|part|partial|filepart|crdownload|lnk|lock))"
    r"|.*:zone\.identifier|(eh)?thumbs\.db|desktop\.ini|icon\r|__macosx|@eadir|#recycle"
    r"|\$recycle\.bin|system volume information|lost\+found",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Item:
    """A file, and what is to be said of it."""

    path: Path
    name: str
    """As the server will know it: from the folder that was named downward."""
    label: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    external_id: str | None = None
    fault: str | None = None
    """Why it cannot be sent."""


def check_paths(paths: Sequence[Path]) -> None:
    for path in paths:
        if not (os.path.isdir(path) or os.path.isfile(path)):  # noqa: PTH112, PTH113 (never raise)
            raise BadInput(f"There is no file or folder {path}.")


def check_file(path: Path) -> None:
    check_paths([path])
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name one file.")


def find_files(paths: Sequence[Path], *, label_from_folder: bool = False) -> list[Item]:
    """Each once, in the order of their names. A file that is itself named is always taken."""
    found: dict[Path, Item] = {}
    for path in paths:
        whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
        items = (
            _walk(path, _text(whole.name), frozenset())
            if path.is_dir()
            else [(Item(path, _text(whole.name)), _text(whole.parent.name))]
        )
        for item, folder in items:
            label = folder if label_from_folder else None
            found.setdefault(item.path, Item(item.path, item.name, label, fault=item.fault))
    return list(found.values())


def _walk(
    folder: Path, name: str, above: frozenset[tuple[int, int]]
) -> Iterator[tuple[Item, str | None]]:
    """Files, each with the name of the folder that would label it."""
    try:
        status = folder.stat()
        if (identity := (status.st_dev, status.st_ino)) in above:  # a link back up
            return
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not _CLUTTER.fullmatch(entry.name)]
        entries.sort(key=lambda entry: entry.name)
        folders = {entry.name for entry in entries if entry.is_dir()}
    except OSError as error:
        yield Item(folder, name, fault=f"The folder cannot be read: {error.strerror}."), None
        return
    # Files that lie beside the folders of the classes belong to none of them.
    label = None if folders and not above else name.rpartition("/")[2]
    for entry in entries:
        path, below = folder / entry.name, f"{name}/{_text(entry.name)}"
        if entry.name in folders:
            yield from _walk(path, below, above | {identity})
        elif entry.is_file():
            yield Item(path, below), label
        elif entry.is_symlink():
            yield Item(path, below, fault="It is a link to a file that is not there."), None


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
