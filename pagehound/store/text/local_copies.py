"""The segment files that a front end maps. Those in S3 are copied to a local folder first."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from pagehound.store.store import Store
from pagehound.store.text.segments import Content, SegmentFile, mapped

log = logging.getLogger(__name__)

_CHECKED = 946_684_800
"""The time of modification that a copy is given once it has passed its checksum. Any later write
changes it, so a start need not read every copy to trust it."""


class LocalCopies:
    def __init__(self, store: Store) -> None:
        settings, self._blobs = store.settings, store.blobs
        self._folder: Path | None = None
        if store.blobs.is_remote or settings.text_cache_dir:
            installation = hashlib.sha256(str(settings.blob_url).encode()).hexdigest()[:12]
            self._folder = (settings.text_cache_dir or settings.data_dir / "text") / installation

    def open(self, file: SegmentFile) -> Content:
        if self._folder:
            try:
                if self._modified_at(file) != _CHECKED:
                    self._fetch(file, self._folder / file.name)
                return mapped(self._folder / file.name)
            except OSError as error:
                log.warning("Text cannot be kept in PAGEHOUND_TEXT_CACHE_DIR: %s", error)
        with self._blobs.source(file.name) as source:
            return mapped(source)

    def is_damaged(self, file: SegmentFile) -> bool:
        """Whether its copy has been written to. One that was only deleted stays mapped."""
        return self._folder is not None and self._modified_at(file) not in (_CHECKED, None)

    def discard(self, file: SegmentFile) -> bool:
        """False if there is no copy, because the blob itself is mapped."""
        if self._folder:
            (self._folder / file.name).unlink(missing_ok=True)
        return self._folder is not None

    def keep_only(self, collection_id: str, files: Iterable[SegmentFile]) -> None:
        """Delete the collection's other copies, and what interrupted downloads left of them."""
        names = {Path(file.name).name for file in files}
        for path in (self._folder / collection_id).glob("*/*") if self._folder else ():
            if path.name.partition(".")[0] not in names:
                path.unlink(missing_ok=True)

    def keep_collections(self, collection_ids: Container[str]) -> None:
        for path in self._folder.glob("*") if self._folder else ():
            if path.name not in collection_ids:
                shutil.rmtree(path, ignore_errors=True)

    def _modified_at(self, file: SegmentFile) -> float | None:
        try:
            return os.stat(f"{self._folder}/{file.name}").st_mtime  # noqa: PTH116
        except OSError:
            return None

    def _fetch(self, file: SegmentFile, path: Path) -> None:
        path.parents[2].mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(prefix=f"{path.name}.", dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as copy:
                copy.writelines(self._blobs.stream(file.name)[1])
                copy.flush()
                os.fsync(descriptor)
            if not file.is_intact(mapped(Path(name))):
                raise file.damaged()
            os.utime(name, (_CHECKED, _CHECKED))
            Path(name).replace(path)
        finally:
            with suppress(FileNotFoundError):
                Path(name).unlink()
