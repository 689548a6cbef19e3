"""A `pagehound serve` to inject faults into: on a small disk, in a mount namespace of its own."""

import os
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from pagehound.settings import Settings
from pagehound.store.store import Store
from tests.operations.programs import program, unshared
from tests.serving import PAGEHOUND, free_port, serve

_MOUNT = 'mount -t tmpfs -o size=200m,mode=700 pagehound "$0" && echo mounted && read _'
_SETTINGS = {
    "worker_processes": 1,
    "query_processes": 1,
    "webhook_allow": "127.0.0.1",
    "page_seconds": 5,
    "lease_seconds": 2,
    "erase_seconds": 6,
    "orphan_seconds": 8,
    "log_level": "warning",
}


class Installation:
    def __init__(self, folder, holder, stack):
        self.folder = folder
        self.disk = Path(f"/proc/{holder}/root{folder}")
        """The data folder, as seen from outside the namespace."""
        self.port = free_port()
        self._holder = holder
        self._serving = stack.enter_context(ExitStack())

    def start(self):
        self.stop()
        enter = [program("nsenter"), f"--target={self._holder}", "-U", "-m"]
        here = Path(__file__).parent
        faulty_decoders = f"PYTHONPATH={here / 'faulty_decoders'}:{here.parents[1]}"
        command = [*enter, "--preserve-credentials", "env", faulty_decoders, *PAGEHOUND, "serve"]
        self.service = self._serving.enter_context(
            serve(
                self.folder,
                command=command,
                port=self.port,
                text_cache_dir=self.folder / "copies",
                **_SETTINGS,
            )
        )
        url = (self.disk / "redis.url").read_text()
        self.store = Store(Settings(redis_url=url, blob_url=str(self.disk / "blobs")))
        self._serving.callback(self.store.redis.close)

    def stop(self):
        self._serving.close()

    def processes(self):
        """All that live in the namespace, whoever their parent has become."""
        namespace, found = Path(f"/proc/{self._holder}/ns/mnt").readlink(), []
        for process in psutil.process_iter():
            with suppress(OSError):
                if Path(f"/proc/{process.pid}/ns/mnt").readlink() == namespace:
                    found.append(process)
        return [process for process in found if process.pid != self._holder]

    def fill_disk(self):
        with (self.disk / "filler").open("ab", buffering=0) as file, suppress(OSError):
            free = os.statvfs(self.disk)
            os.posix_fallocate(file.fileno(), file.tell(), free.f_bavail * free.f_frsize)

    def free_disk(self):
        (self.disk / "filler").unlink()


@contextmanager
def open_installation(folder):
    folder.mkdir()
    command = [*unshared("mount"), "sh", "-c", _MOUNT, folder]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder,
        ExitStack() as stack,
    ):
        assert holder.stdout.readline() == b"mounted\n"
        installation = Installation(folder, holder.pid, stack)
        installation.start()
        yield installation
