"""A backup's file: a plain tar, written and read in one pass.

| Member           | Holds                                                   |
| ---------------- | ------------------------------------------------------- |
| `pagehound.json` | the store's format, and when the backup began           |
| `redis/N`        | commands, in Redis's protocol                           |
| `blobs/NAME`     | an original, a pack or a segment                        |
| `sha256`         | the digest of the names, sizes and contents before it   |
"""

import hashlib
import io
import json
import re
import tarfile
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import IO, NamedTuple, get_args

from pagehound import __version__
from pagehound.errors import DamagedArchive, Unavailable
from pagehound.jobs.types import FileKind
from pagehound.store.formats import FORMAT_VERSION, readable_format

_MANIFEST, _DIGEST = "pagehound.json", "sha256"
_SEALED = rf"({'|'.join(get_args(FileKind))})/\d+-[0-9a-f_]+"
_NAME = re.compile(rf"redis/\d+|blobs/[0-9a-f]+/(originals/\d+/\d+|{_SEALED})", re.ASCII)
_PIECE_BYTES = 2**20
_NOT_AN_ARCHIVE = "This file was not written by `pagehound backup`, or its start is damaged."
_CUT_OFF = "The archive is cut off or damaged. Copy it again, or use another backup."


class Member(NamedTuple):
    name: str
    size: int
    pieces: Iterable[bytes]


def write_archive(
    file: IO[bytes], members: Iterable[Member], version: int = FORMAT_VERSION
) -> None:
    digest, now = hashlib.sha256(), int(time.time())

    # `tarfile.TarFile` would keep every header in memory, and wants files rather than pieces.
    def write(name: str, size: int, pieces: Iterable[bytes]) -> None:
        header = tarfile.TarInfo(name)
        header.size, header.mtime, header.mode = size, now, 0o600
        file.write(header.tobuf(tarfile.USTAR_FORMAT))
        digest.update(f"{name} {size}\n".encode())
        written = 0
        for piece in pieces:
            digest.update(piece)
            written += file.write(piece)
        if written != size:
            raise Unavailable(f"The blob store gave only a part of {name}. Try again.")
        file.write(bytes(-size % tarfile.BLOCKSIZE))

    began = datetime.fromtimestamp(now, UTC).isoformat()
    manifest = json.dumps({"format": version, "version": __version__, "time": began})
    write(_MANIFEST, len(manifest), [manifest.encode()])
    for member in members:
        write(*member)
    write(_DIGEST, 2 * digest.digest_size, [digest.hexdigest().encode()])
    file.write(bytes(2 * tarfile.BLOCKSIZE))


def read_archive(file: IO[bytes]) -> tuple[int, Iterator[Member]]:
    """The format of its store, and its members.

    Each member must be read before the next. They are known to be whole only at the end.
    """
    digest = hashlib.sha256()

    def content(size: int) -> Iterator[bytes]:
        for start in range(0, size, _PIECE_BYTES):
            piece = _read(file, min(_PIECE_BYTES, size - start))
            digest.update(piece)
            yield piece
        _read(file, -size % tarfile.BLOCKSIZE)

    def next_member(fault: str) -> Member:
        try:
            header = tarfile.TarInfo.frombuf(file.read(tarfile.BLOCKSIZE), "utf-8", "replace")
        except tarfile.HeaderError:
            raise DamagedArchive(fault) from None
        if not header.isreg():
            raise DamagedArchive(fault)
        if header.name != _DIGEST:
            digest.update(f"{header.name} {header.size}\n".encode())
        return Member(header.name, header.size, content(header.size))

    def members() -> Iterator[Member]:
        while (member := next_member(_CUT_OFF)).name != _DIGEST:
            if not _NAME.fullmatch(member.name):
                raise DamagedArchive(
                    f"The archive has a member with the unsafe name {member.name!r}."
                )
            yield member
        if _read(file, 2 * digest.digest_size) != digest.hexdigest().encode():
            raise DamagedArchive(
                "The archive is damaged: its checksum is wrong. Use another backup."
            )

    return _format_in(next_member(_NOT_AN_ARCHIVE)), members()


def whole(member: Member) -> io.BytesIO:
    return io.BytesIO(b"".join(member.pieces))


def _read(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise DamagedArchive(_CUT_OFF)
    return data


def _format_in(member: Member) -> int:
    if member.name != _MANIFEST or member.size > _PIECE_BYTES:
        raise DamagedArchive(_NOT_AN_ARCHIVE)
    try:
        found = json.load(whole(member))["format"]
    except (ValueError, KeyError, TypeError):
        raise DamagedArchive(_NOT_AN_ARCHIVE) from None
    return readable_format(found, "archive")
