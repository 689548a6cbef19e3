"""Originals and sealed files, in a folder or in S3."""

import mmap
import os
import shutil
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from pagehound.errors import Misconfigured, NotFound, Unavailable
from pagehound.imaging.sources import Source
from pagehound.store.download_cache import Download, DownloadCache

if TYPE_CHECKING:
    from obstore import GetOptions
    from obstore.store import RetryConfig

SMALL_FILE_BYTES = 4 * 2**20
"""Up to this size a file is passed on as bytes, and beyond it as a path."""
_PIECE_BYTES = 2**20
_DRAFT = ".new"
_S3_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_S3_CLIENT_OPTIONS = (
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "http1_only",
    "http2_only",
    "pool_idle_timeout",
    "pool_max_idle_per_host",
    "proxy_ca_certificate",
    "proxy_excludes",
    "proxy_url",
    "user_agent",
)
_UNLIMITED = timedelta(days=365)
_UPLOAD_SIZES = [2**power for power in range(19, 31)]
"""From 512 KiB to 1 GiB. Each has a client with a time limit in proportion to it."""


class Blobs(Hashable, Protocol):
    is_remote: bool
    """Each read is a request over the network."""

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


def open_blobs(
    url: str, *, machine_role: bool = False, stall_seconds: float = 60, erase_seconds: float = 60
) -> Blobs:
    parts = urlsplit(url)
    if parts.scheme == "s3":
        # Without keys, obstore would ask the cloud's metadata address for some.
        if not (machine_role or all(map(os.environ.get, _S3_KEYS))):
            raise Misconfigured(
                f"For S3, set {' and '.join(_S3_KEYS)}. To ask the cloud for this machine's "
                "or pod's own credentials instead, set PAGEHOUND_S3_MACHINE_ROLE=true."
            )
        return S3Blobs(url, stall_seconds=stall_seconds, erase_seconds=erase_seconds)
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
    is_remote = False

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


def _s3_client(url: str, retry_timeout: timedelta, **limits: timedelta) -> S3Store:
    # Once it is given any client option, obstore reads none of them from the environment.
    variables = {key: os.environ.get(f"AWS_{key.upper()}") for key in _S3_CLIENT_OPTIONS}
    options: Any = {key: value for key, value in variables.items() if value} | limits
    retries: RetryConfig = {"retry_timeout": retry_timeout}
    return S3Store.from_url(url, client_options=options, retry_config=retries)


def _mapped(path: Path) -> bytes | memoryview:
    """A file's content, which for a large one is not read into this process's own memory."""
    if path.stat().st_size <= SMALL_FILE_BYTES:
        return path.read_bytes()
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class S3Blobs:
    """Credentials, region and endpoint come from the usual `AWS_*` variables.

    A request that stalls for half of `stall_seconds` gets a second try, and then fails.
    """

    is_remote = True

    def __init__(self, url: str, *, stall_seconds: float, erase_seconds: float) -> None:
        patience = timedelta(seconds=stall_seconds / 2)
        client = partial(_s3_client, url, 2 * patience)
        with _own_errors():
            # obstore's `timeout` covers the whole body, however well it is flowing.
            self._store = client(timeout=_UNLIMITED, read_timeout=patience)
            # `read_timeout` also runs while a body is being sent, so uploads cannot use it. They
            # get a time limit by their size instead. On Linux the client also closes a connection
            # that has taken no data for 30 seconds.
            self._uploaders = [
                client(timeout=patience * size / _UPLOAD_SIZES[0]) for size in _UPLOAD_SIZES
            ]
        # A blob is erased within a third of `erase_seconds`, and its copies within another third.
        self._cache = DownloadCache(
            self._download,
            self._version,
            small_bytes=SMALL_FILE_BYTES,
            keep_seconds=erase_seconds / 3,
        )

    def put(self, blobs: Mapping[str, Source]) -> None:
        """Each goes in one request, of which S3 keeps nothing unless it is completed.

        The parts of a multipart upload outlive a killed process, and obstore cannot list them.
        """
        with _own_errors():
            for name, source in blobs.items():
                content = _mapped(source) if isinstance(source, Path) else source
                uploader = self._uploaders[bisect_left(_UPLOAD_SIZES[:-1], len(content))]
                obstore.put(uploader, name, content, use_multipart=False)
                self._cache.discard(name)

    def replace(self, name: str, content: bytes) -> None:
        self.put({name: content})

    def read(self, name: str, span: range | None = None) -> bytes:
        if not span:
            return b"".join(self._download(name).pieces)
        with _own_errors():
            return bytes(obstore.get_range(self._store, name, start=span.start, end=span.stop))

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        size, _, pieces = self._download(name)
        return size, pieces

    @contextmanager
    def source(self, name: str) -> Iterator[Source]:
        with ExitStack() as stack:
            with _own_errors():
                source = stack.enter_context(self._cache.source(name))
            yield source

    def _version(self, name: str) -> str | None:
        with _own_errors():
            return obstore.head(self._store, name)["e_tag"]

    def _download(self, name: str) -> Download:
        with _own_errors():
            first = obstore.get(self._store, name)
        size, version = first.meta["size"], first.meta["e_tag"]

        def pieces() -> Iterator[bytes]:
            """obstore resumes a broken download only within `retry_timeout` of its start. This
            resumes it for as long as each connection brings something new."""
            reply, received = first, 0
            with _own_errors():
                while received < size:
                    if start := received:
                        rest: GetOptions = {"range": (start, size), "if_match": version}
                        reply = obstore.get(self._store, name, options=rest)
                    try:
                        for piece in reply.stream(_PIECE_BYTES):
                            received += len(piece)
                            yield bytes(piece)
                        return
                    except BaseError:
                        if received == start or version is None:
                            raise

        return Download(size, version, pieces())

    def names(self, folder: str) -> Iterator[str]:
        with _own_errors():
            for page in obstore.list(self._store, folder or None, chunk_size=1000):
                yield from (blob["path"] for blob in page)

    def delete(self, names: Iterable[str]) -> None:
        names = list(names)
        with _own_errors():
            obstore.delete(self._store, names)
        for name in names:
            self._cache.discard(name)

    def delete_folder(self, folder: str) -> None:
        with _own_errors():
            for page in obstore.list(self._store, folder, chunk_size=1000):
                self.delete(blob["path"] for blob in page)
