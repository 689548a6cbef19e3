"""Building and running the image where there is no container engine and no registry.

A minimal Debian with its own Python stands in for the base image. See docs/deployment.md for the
programs that this needs.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trial import ROOT, Command, run

DOCKERFILE = ROOT / "docker" / "Dockerfile"
IMAGE = "pagehound-check"
_ALSO_NEEDED = "hatchling", "async-timeout"
"""The build backend, and what redis-py needs on Debian's Python, which is older than 3.11.3."""

# Runs in new namespaces. Its arguments are the image's files, the volume, and a command.
_ENTER = """
root=$1 volume=$2; shift 2
ip link set lo up
mount --bind "$root" "$root"
mount --bind "$volume" "$root/data"
for folder in dev proc sys; do mount --rbind "/$folder" "$root/$folder"; done
mount -o remount,bind,ro "$root"
exec "$@"
"""


@contextmanager
def _one_core() -> Iterator[Command]:
    """Gives the start of a command that runs in a new control group with that CPU quota."""
    groups, name = Path("/sys/fs/cgroup"), f"{IMAGE}-{os.getpid()}"
    if (groups / "cgroup.controllers").exists():
        group, quota_file = groups / name, "cpu.max"
    else:
        group, quota_file = groups / "cpu" / name, "cpu.cfs_quota_us"
    group.mkdir()
    try:
        (group / quota_file).write_text("100000")  # Microseconds, which is the default period.
        yield ["sh", "-ec", 'echo $$ > "$0"; exec "$@"', group / "cgroup.procs"]
    finally:
        # A group cannot be removed until its last process has ended.
        for _ in range(100):
            with suppress(OSError):
                group.rmdir()
                break
            time.sleep(0.1)


class Buildah:
    def __init__(self, folder: Path) -> None:
        self._base, python, self._debian = re.findall(
            r"^FROM (python:([\d.]+)-slim-(\w+))", DOCKERFILE.read_text(), re.MULTILINE
        )[0]
        lacking = [name for name in ("buildah", "debootstrap", "ip") if not shutil.which(name)]
        lacking += ["root"] * (os.geteuid() != 0)
        lacking += [f"Python {python}"] * (not sys.version.startswith(f"{python}."))
        if lacking:
            sys.exit(f"Without a working Docker or Podman, this needs: {', '.join(lacking)}.")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._identity: Command = []
        self._quota: Command = []

    def _buildah(self, *arguments: str | Path) -> str:
        """A storage of its own keeps the stand-in from being taken for the real base image."""
        storage = "--root", self._folder / "storage", "--runroot", self._folder / "state"
        return run("buildah", *storage, "--storage-driver", "vfs", *arguments)

    def build(self) -> None:
        if self._base not in self._buildah("images", "--format", "{{.Name}}:{{.Tag}}"):
            self._make_base()
        # The stand-in knows nothing of this machine's package index, so it is handed the wheels.
        wheels, configuration = self._folder / "wheels", self._folder / "pip.conf"
        pip = sys.executable, "-m", "pip", "wheel", "--quiet", "--find-links", wheels
        run(*pip, "--wheel-dir", wheels, "-c", ROOT / "constraints.txt", *_ALSO_NEEDED, ROOT)
        configuration.write_text("[global]\nno-index = true\nfind-links = /wheels\n")
        # Buildah's own limits may be higher than this process is allowed to set.
        limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        self._buildah(
            *("build", "--isolation", "chroot", "--pull=never", "--format", "docker"),
            *(f"--ulimit={name}={resource.getrlimit(limit)[1]}" for name, limit in limits.items()),
            *("--volume", f"{wheels}:/wheels:ro", "--volume", f"{configuration}:/etc/pip.conf:ro"),
            *("--file", DOCKERFILE, "--tag", IMAGE, ROOT),
        )
        self._buildah("rmi", "--prune")

    def _make_base(self) -> None:
        # Buildah comes first, because a fault in its setup shows at once, and debootstrap is slow.
        container = self._buildah("from", "scratch")
        files, packages = self._folder / "base", "--include=python3-venv,python-is-python3"
        shutil.rmtree(files, ignore_errors=True)
        run("debootstrap", "--variant=minbase", packages, self._debian, files)
        self._buildah("add", container, files, "/")
        self._buildah("config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", container)
        self._buildah("commit", "--rm", container, f"docker.io/library/{self._base}")
        shutil.rmtree(files)

    @contextmanager
    def container(self, user_id: int, variables: dict[str, str]) -> Iterator[Command]:
        """Gives the command that runs the image's own. Buildah's `run` has no read-only root."""
        image = json.loads(self._buildah("inspect", "--type", "image", IMAGE))["OCIv1"]["config"]
        container, volume = self._buildah("from", "--pull=never", IMAGE), self._folder / "volume"
        try:
            root = Path(self._buildah("mount", container))
            # An engine gives a new volume the owner and mode of the folder that it covers.
            run("cp", "--archive", root / "data", volume)
            self._identity = [
                *("unshare", f"--root={root}", f"--wd={image['WorkingDir']}"),
                *(f"--setuid={user_id}", f"--setgid={user_id}", "env", "-i", "HOME=/"),
                *image["Env"],
                *(f"{name}={value}" for name, value in variables.items()),
            ]
            enter = "unshare", "--mount", "--net", "sh", "-ec", _ENTER, "enter", root, volume
            with _one_core() as self._quota:
                yield [*self._quota, *enter, *self._identity, *image["Cmd"]]
        finally:
            self._buildah("rm", container)
            shutil.rmtree(volume, ignore_errors=True)

    def inside(self, server: "subprocess.Popen[bytes]") -> Command:
        """The start of a command that runs in the container."""
        # Until the server has changed its root, its namespaces may still be this machine's.
        with suppress(FileNotFoundError):
            while Path(f"/proc/{server.pid}/root").readlink() == Path("/"):
                time.sleep(0.05)
        enter = "nsenter", f"--target={server.pid}", "--mount", "--net"
        return [*self._quota, *enter, *self._identity]
