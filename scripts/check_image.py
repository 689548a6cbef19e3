"""Build the image, serve from it as a strict cluster would, and run each format to a search hit.

The container has a read-only root, no /tmp, no network, a quota of one core, a user whom the image
does not know, and the PAGEHOUND_PORT that Kubernetes sets. Docker or Podman is used if it works.
Otherwise see buildah_containers.py, which keeps its downloads in the folder given as the argument.
"""

import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from buildah_containers import IMAGE, Buildah
from trial import CHECK_FORMATS, ROOT, Command, check, run, serving

USER_ID = 54321
VARIABLES = {"PAGEHOUND_API_KEY": secrets.token_hex(16), "PAGEHOUND_PORT": "tcp://192.0.2.1:8000"}
HEALTH_CHECK = "python", "/opt/pagehound/check_health.py"
CHECK_MISSING_FONTS = ROOT / "scripts" / "check_missing_fonts.py"
START_SECONDS = 600


class Engine:
    """Docker or Podman."""

    def __init__(self, program: str) -> None:
        self._program, self._container = program, f"pagehound-check-{secrets.token_hex(4)}"

    def build(self) -> None:
        run(self._program, "build", "--file", "docker/Dockerfile", "--tag", IMAGE, ".", cwd=ROOT)

    @contextmanager
    def container(self, user_id: int, variables: dict[str, str]) -> Iterator[Command]:
        """Gives the command that runs the image's own."""
        options = [
            *("--name", self._container, "--user", f"{user_id}:{user_id}", "--volume", "/data"),
            *("--read-only", "--network", "none", "--cap-drop", "ALL", "--cpus", "1"),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        run(self._program, "create", *options, IMAGE)
        try:
            yield [self._program, "start", "--attach", self._container]
        finally:
            run(self._program, "rm", "--force", "--volumes", self._container)

    def inside(self, server: "subprocess.Popen[bytes]") -> Command:
        """The start of a command that runs in the container."""
        return [self._program, "exec", "--interactive", self._container]


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def wait_until_healthy(server: "subprocess.Popen[bytes]", inside: Command) -> None:
    started = time.monotonic()
    while not succeeds(*inside, *HEALTH_CHECK):
        if server.poll() is not None or time.monotonic() > started + START_SECONDS:
            sys.exit("The container did not become healthy.")
        time.sleep(1)
    print(f"Healthy after {time.monotonic() - started:.0f} seconds.")


def check_confinement(inside: Command) -> None:
    def count_kernels(folder: str) -> int:
        return len(run(*inside, "find", folder, "-name", "*.nbc").splitlines())

    if not 0 < count_kernels("/opt/venv") == count_kernels("/data/cache"):
        sys.exit("The container did not start from the kernels that were built into it.")
    if succeeds(*inside, "touch", "/blobs/file"):
        sys.exit("The container's root is not read-only.")
    ask = "from pagehound.settings import Settings; print(Settings().worker_processes)"
    if run(*inside, "python", "-c", ask) != "1":
        sys.exit("The container does not respect its CPU quota.")


def clean_temporary_folder(inside: Command) -> None:
    """Renaming comes first, because the service makes the folder again as soon as it goes."""
    # Podman gives a read-only container a /tmp. Elsewhere the folder is in /data.
    folder = run(*inside, "find", "/tmp", "/data", "-maxdepth", "1", "-name", "pagehound-scratch-*")
    run(*inside, "mv", folder, f"{folder}.cleaned")
    run(*inside, "rm", "-r", f"{folder}.cleaned")


def try_out(containers: Engine | Buildah) -> None:
    with containers.container(USER_ID, VARIABLES) as command, serving(command) as server:
        inside = containers.inside(server)

        def run_script(path: Path) -> None:
            with path.open() as script:
                check(server, [*inside, "python", "-", "http://127.0.0.1:8000"], stdin=script)

        wait_until_healthy(server, inside)
        check_confinement(inside)
        run_script(CHECK_MISSING_FONTS)
        print("Removing the temporary folder.")
        clean_temporary_folder(inside)
        wait_until_healthy(server, inside)
        run_script(CHECK_FORMATS)
        run(*inside, "pagehound", "search", "--collection", "formats", "harbour")
        run(*inside, "pagehound", "backup", "/data/backup.tar")
    if server.returncode:
        sys.exit(f"Asked to stop, the container ended with status {server.returncode}.")


def main(folder: str | None = None) -> None:
    with ExitStack() as stack:
        containers: Engine | Buildah
        for program in ("docker", "podman"):
            if shutil.which(program) and succeeds(program, "info"):
                containers = Engine(program)
                break
        else:
            folder = folder or stack.enter_context(tempfile.TemporaryDirectory())
            containers = Buildah(Path(folder).resolve())
        containers.build()
        try_out(containers)
    print("The image works.")


if __name__ == "__main__":
    main(*sys.argv[1:])
