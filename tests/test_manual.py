"""The commands in the README, the tutorial and the routing page are run as they are written."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from pagehound.settings import Settings
from tests.serving import environment, free_port, until

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language="sh"):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


class Desk:
    """A folder like a checkout after `make demo` has installed, with ports of its own."""

    def __init__(self, folder):
        self.folder, self.ports = folder, {"8000": str(free_port()), "9000": str(free_port())}
        self.url = f"http://127.0.0.1:{self.ports['8000']}"
        self.environment = environment(port=self.ports["8000"], url=self.url) | {
            "MAKEFLAGS": "",
            "PYTHONUNBUFFERED": "1",
        }
        (folder / ".venv").symlink_to(sys.prefix)
        makefile = (ROOT / "Makefile").read_text()
        (folder / "Makefile").write_text(makefile.replace(": $(VENV)/.with-nothing", ":"))

    def localised(self, text):
        return re.sub(r"\b[89]000\b", lambda found: self.ports[found[0]], text)

    def run(self, *scripts):
        script = self.localised("".join(scripts)).replace("curl ", "curl --fail-with-body -sS ")
        ended = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    @contextmanager
    def running(self, script):
        """Gives a function that reads what the script has printed."""
        log = self.folder / f"{os.urandom(4).hex()}.log"
        command = ["bash", "-e", "-c", self.localised(script)]
        options = {"cwd": self.folder, "env": self.environment, "stderr": subprocess.STDOUT}
        with log.open("w") as output, subprocess.Popen(command, stdout=output, **options) as shell:
            try:
                yield (
                    lambda: (
                        log.read_text() if shell.poll() is None else pytest.fail(log.read_text())
                    )
                )
            finally:
                started = psutil.Process(shell.pid).children(recursive=True)
                for process in (*started[:2], shell):
                    process.terminate()
                psutil.wait_procs(started, 60)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("desk"))
    start = blocks("docs/routing.md")[0]
    assert start.strip().endswith(" make demo")
    with desk.running(start) as printed:
        until(lambda: "streams/invoices" in printed(), 400)
        yield desk


def test_the_readme(desk):
    opening, *others = blocks("README.md")
    assert [line.split()[:2] for line in opening.splitlines()] == [
        ["make", "demo"],
        ["make", "test"],
    ]
    output = desk.run(*others)
    assert "invoice-fennimoor" in output
    assert "scan-004" in output


def test_the_tutorial(desk):
    start, *steps = blocks("docs/tutorial.md")
    assert start == "make demo\n"
    assert "scan-004" in desk.run(*steps)
    restored = desk.folder / "pagehound-restored" / "blobs"
    assert len([path for path in restored.rglob("*") if path.is_file()]) > 30


def test_the_routing_page_leads_to_a_receiver_that_verifies(desk):
    _, create, receive, send, *others = blocks("docs/routing.md")
    (desk.folder / "receiver.py").write_text(desk.localised(blocks("docs/routing.md", "python")[0]))
    with desk.running(create + receive) as printed:
        until(lambda: "Listening" in printed())
        desk.run(send, *others)
        until(lambda: "invoice.pdf is invoice-fennimoor" in printed())
        forged = httpx.post(
            desk.localised("http://127.0.0.1:9000/"), content=b"{}", trust_env=False
        )
        assert forged.status_code == 401


def test_every_setting_is_documented():
    documented = set(re.findall(r"PAGEHOUND_(\w+)", (ROOT / "docs/configuration.md").read_text()))
    assert {name.upper() for name in Settings.model_fields} <= documented


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
