"""Originals and descriptor packs, in a folder or in S3."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from pagehound.errors import Misconfigured, NotFound, Unavailable
from pagehound.imaging.sources import Source

SMALL_FILE_BYTES = 4 * 2**20
"""Up to this size a file is passed on as bytes, and beyond it as a path."""
_PIECE_BYTES = 2**20
_DRAFT = ".new"
_DOWNLOAD_KEPT_SECONDS = 30
_S3_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


class Blobs(Protocol):
    def put(self, blobs: Mapping[str, Source]) -> None:
        """Returns once all of them would survive a power cut."""

    def replace(self, name: str, content: bytes) -> None:
        """For a blob that is in use. Readers get the old content or the new."""

    def read(self, name: str, span: range | None = None) -> bytes: ...

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        """The blob's size, and its content in pieces, which agree although it may be replaced."""

    def source(self, name: str) -> AbstractContextManager[Source]: ...

    def names(self, folder: str) -> Iterator[str]: ...

    def delete(self, names: Iterable[str]) -> None: ...

    def delete_folder(self, folder: str) -> None: ...


def open_blobs(url: str, *, machine_role: bool = False) -> Blobs:
    parts = urlsplit(url)
    if parts.scheme == "s3":
        # Without keys, obstore would ask the cloud's metadata address for some.
        if not (machine_role or all(map(os.environ.get, _S3_KEYS))):
            raise Misconfigured(
                f"For S3, set {' and '.join(_S3_KEYS)}. To ask the cloud for this machine's "
                "or pod's own credentials instead, set PAGEHOUND_S3_MACHINE_ROLE=true."
            )
        return S3Blobs(url)
    if parts.scheme == "file":
        return FolderBlobs(Path(url2pathname(parts.path)))
    if parts.scheme:
        raise Misconfigured(
            "PAGEHOUND_BLOB_URL must be a folder, file:///path or s3://bucket/path."
        )
    return FolderBlobs(Path(url))


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise NotFound("The stored file is gone.") from error
    except OSError as error:
        raise Unavailable(f"The blob store failed: {error.strerror or error}.") from error
    except BaseError as error:
        raise Unavailable(f"The blob store failed: {type(error).__name__}.") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        with _own_errors():
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, blobs: Mapping[str, Source]) -> None:
        paths = {self._root / name: source for name, source in blobs.items()}
        folders = {path.parent for path in paths}
        with _own_errors():
            for folder in [folder for folder in folders if not folder.exists()]:
                folder.mkdir(parents=True, exist_ok=True)
                folders.update(up for up in folder.parents if up.is_relative_to(self._root))
            for path, source in paths.items():
                if isinstance(source, Path):
                    shutil.copyfile(source, path)
                else:
                    path.write_bytes(source)
            # Syncing only after all are written lets them share a journal commit.
            for path in (*paths, *folders):
                _sync(path)

    def replace(self, name: str, content: bytes) -> None:
        self.put({name + _DRAFT: content})
        with _own_errors():
            _sync((self._root / (name + _DRAFT)).replace(self._root / name).parent)

    def read(self, name: str, span: range | None = None) -> bytes:
        with _own_errors(), (self._root / name).open("rb") as file:
            file.seek(span.start if span else 0)
            return file.read(len(span) if span else -1)

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        size = 0

        def pieces() -> Iterator[bytes]:
            nonlocal size
            with _own_errors(), (self._root / name).open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                yield b""
                yield from iter(lambda: file.read(_PIECE_BYTES), b"")

        next(opened := pieces())  # Once begun, it closes the file even if it is dropped unread.
        return size, opened

    @contextmanager
    def source(self, name: str) -> Iterator[Source]:
        with _own_errors():
            (self._root / name).stat()
        yield self._root / name

    def names(self, folder: str) -> Iterator[str]:
        paths = (self._root / folder).rglob("*")
        return (path.relative_to(self._root).as_posix() for path in paths if path.is_file())

    def delete(self, names: Iterable[str]) -> None:
        with _own_errors():
            for name in names:
                (self._root / name).unlink(missing_ok=True)
                (self._root / (name + _DRAFT)).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        with _own_errors():
            if (self._root / folder).exists():
                shutil.rmtree(self._root / folder)


class S3Blobs:
    """Credentials, region and endpoint come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        with _own_errors():
            self._store = S3Store.from_url(url)
        self._downloads: dict[str, IO[bytes]] = {}

    def put(self, blobs: Mapping[str, Source]) -> None:
        with _own_errors():
            for name, source in blobs.items():
                obstore.put(self._store, name, source)

    def replace(self, name: str, content: bytes) -> None:
        self.put({name: content})

    def read(self, name: str, span: range | None = None) -> bytes:
        with _own_errors():
            if span:
                return bytes(obstore.get_range(self._store, name, start=span.start, end=span.stop))
            return bytes(obstore.get(self._store, name).bytes())

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        with _own_errors():
            reply = obstore.get(self._store, name)

        def pieces() -> Iterator[bytes]:
            with _own_errors():
                yield from map(bytes, reply.stream(_PIECE_BYTES))

        return reply.meta["size"], pieces()

    @contextmanager
    def source(self, name: str) -> Iterator[Source]:
        """A long file is asked for page by page, so its download is kept for a while."""
        download = self._downloads.get(name) or self._download(name)
        yield download if isinstance(download, bytes) else Path(download.name)

    def _download(self, name: str) -> bytes | IO[bytes]:
        size, pieces = self.stream(name)
        with _own_errors():
            if size <= SMALL_FILE_BYTES:
                return b"".join(pieces)
            file = tempfile.NamedTemporaryFile()  # noqa: SIM115  (goes with its last reference)
            file.writelines(pieces)
            file.flush()
        self._downloads[name] = file
        timer = threading.Timer(_DOWNLOAD_KEPT_SECONDS, self._downloads.pop, (name, None))
        timer.daemon = True
        timer.start()
        return file

    def names(self, folder: str) -> Iterator[str]:
        with _own_errors():
            for page in obstore.list(self._store, folder or None, chunk_size=1000):
                yield from (blob["path"] for blob in page)

    def delete(self, names: Iterable[str]) -> None:
        with _own_errors():
            obstore.delete(self._store, list(names))

    def delete_folder(self, folder: str) -> None:
        with _own_errors():
            for page in obstore.list(self._store, folder, chunk_size=1000):
                self.delete(blob["path"] for blob in page)
