import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.service.pages import page, saved
from tests.serving import serve

ROOT = Path(__file__).parent.parent
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def install(requirement, folder):
    """Into a new environment, which borrows this one's libraries but not its Pagehound."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin" / "python"
    subprocess.run(
        [python, *PIP, "install", *OFFLINE, "--ignore-installed", requirement], check=True
    )
    return folder / "bin" / "pagehound", site


def test_a_wheel_serves_from_a_folder_with_packages_of_the_same_names(tmp_path):
    subprocess.run([sys.executable, *PIP, "wheel", *OFFLINE, "-w", tmp_path, ROOT], check=True)
    program, site = install(next(tmp_path.glob("*.whl")), tmp_path / "environment")
    for package in ("app", "workers"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('the wrong package')")

    with serve(tmp_path / "data", command=[program, "serve"], cwd=tmp_path) as service:
        assert service.child("crf").cmdline()[0].startswith(str(tmp_path))
        client = service.client
        client.put("/v1/collections/mail")
        client.post(
            "/v1/collections/mail/documents?wait=true", files={"file": saved(page("order"))}
        )
        assert client.get("/v1/collections/mail/search?q=kettle").json()["hits"]
        assert client.get("/").text == (site / "app" / "console" / "index.html").read_text()


def test_a_git_url_installs_every_committed_file(tmp_path):
    program, site = install(f"git+{ROOT.as_uri()}", tmp_path / "environment")
    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", "app", "pagehound", "workers"]
    committed = subprocess.check_output(listing, cwd=ROOT, text=True).split()
    assert [name for name in committed if not (site / name).exists()] == []
    assert subprocess.check_output([program, "--version"], cwd=tmp_path).startswith(b"Pagehound")
