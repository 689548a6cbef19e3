"""Proving, before a process takes work, that this installation can decode every format."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from pagehound.errors import Misconfigured
from pagehound.imaging.page import Page
from pagehound.imaging.specimens import specimens
from pagehound.sandbox import tasks
from pagehound.sandbox.faults import explained
from pagehound.sandbox.pool import Sandbox


def check_formats(sandbox: Sandbox, step: Callable[[Page], object]) -> None:
    """Put a file of each format through `step`, as an upload's pages are, or refuse to start."""
    try:
        failed = sandbox.call(_failed_formats, step)
    except Exception as error:
        raise Misconfigured(f"Pagehound's decoders do not work: {error}") from None
    if failed:
        raise Misconfigured(
            f"This installation cannot decode these formats: {', '.join(failed)}. The log above "
            "says why. Install Pagehound again, with `--constraint constraints.txt` for the "
            "versions of its libraries that it was tested with."
        )


def _failed_formats(step: Callable[[Page], object]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        return [
            name
            for name, content in specimens().items()
            if not _decodes(step, content, Path(folder) / name)
        ]


def _decodes(step: Callable[[Page], object], content: bytes, path: Path) -> bool:
    """Decoders take other ways for a small upload, which is in memory, than for a stored file."""
    path.write_bytes(content)
    try:
        results = [tasks.on_pages(step, source, [0])[1][0] for source in (content, path)]
    except Exception as error:
        explained(error)
        return False
    return not any(
        isinstance(result, Exception)
        or (isinstance(result, tasks.Described) and result.layout.blank)
        for result in results
    )
