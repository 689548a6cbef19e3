"""What the checks of the wheel and of the image share. It needs only the standard library."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CHECK_FORMATS = ROOT / "scripts" / "check_formats.py"

Command = Sequence[str | Path]


def run(*command: str | Path, **options: Any) -> str:
    """The command's output. Its failure ends the program."""
    ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, **options)
    if ended.returncode:
        sys.exit(f"{ended.stdout}Failed: {' '.join(map(str, command))}")
    return ended.stdout.strip()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def own_environment() -> dict[str, str]:
    """This process's variables, without those that would lead to another store or other code."""
    foreign = ("PAGEHOUND_", "NUMBA_", "PYTHON")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)}


@contextmanager
def serving(command: Command, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a server, and show its log if anything fails."""
    with (
        tempfile.TemporaryFile("a+") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as server,
    ):
        try:
            yield server
        except BaseException:
            log.seek(0)
            print(log.read(), file=sys.stderr)
            raise
        finally:
            server.terminate()


def check(server: "subprocess.Popen[bytes]", command: Command, **options: Any) -> None:
    """Run a command that must succeed, and give up at once if the server ends."""
    with subprocess.Popen(command, **options) as checking:
        while server.poll() is None:
            try:
                if checking.wait(0.2):
                    sys.exit(f"Failed: {' '.join(map(str, command))}")
                return
            except subprocess.TimeoutExpired:
                continue
        checking.kill()
    sys.exit(f"The service ended with status {server.returncode}.")
