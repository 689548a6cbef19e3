"""Where compiled kernels and quantised networks are kept from one start to the next."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pagehound import __version__

_PACKAGE = Path(__file__).parent


def cache_folder(last_resort: Path | None = None) -> Path | None:
    """A writable folder: NUMBA_CACHE_DIR or else the package's own, if that can be written.

    Numba cannot use a cache that it may only read, such as the one in a container image. Such a
    cache is copied into the user's cache folder, or else into `last_resort`.
    """
    # Numba notices a change only in a kernel's own file, and not in those of the kernels that it
    # calls. So an upgrade must not find the cache of the version before it.
    preferred = Path(os.environ.get("NUMBA_CACHE_DIR") or _PACKAGE / "__pycache__" / __version__)
    if _can_write(preferred):
        return preferred
    for parent in filter(_can_write, _alternatives(last_resort)):
        folder = parent / _source_digest()
        if not folder.exists():
            # This fails if there is nothing to copy, or if another process was quicker.
            with suppress(OSError), TemporaryDirectory(dir=parent) as drafts:
                _copy_contents(preferred, draft := Path(drafts) / folder.name)
                draft.rename(folder)
        if _can_write(folder):
            return folder
    return None


def cache_variables(last_resort: Path) -> dict[str, str]:
    """For the environment, so that processes which know no `last_resort` use the same folder."""
    folder = cache_folder(last_resort)
    return {"NUMBA_CACHE_DIR": str(folder)} if folder else {}


def _alternatives(last_resort: Path | None) -> Iterator[Path]:
    with suppress(RuntimeError):  # A container's user may have no home.
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pagehound"
    if last_resort:
        yield last_resort


def _can_write(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK | os.X_OK)


def _source_digest() -> str:
    """Tells apart the installations and images that have used one folder."""
    digest = hashlib.sha256(os.fsencode(_PACKAGE))
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _copy_contents(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, this does not make the copy of a read-only folder read-only."""
    target.mkdir()
    for path in source.iterdir():
        (_copy_contents if path.is_dir() else shutil.copyfile)(path, target / path.name)
