"""Installing. `make check-wheel` and `make check-image` go further, and serve from the result."""

import ast
import importlib.metadata
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PACKAGES = ("app", "pagehound", "workers")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = {
    requirement.name: requirement
    for requirement in map(
        Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["heif"]
    )
}
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def test_a_git_url_installs_every_committed_file(tmp_path):
    """The new environment borrows this one's libraries, but not its Pagehound."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (site,) = tmp_path.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = [*PIP, "install", *OFFLINE, "--ignore-installed", f"git+{ROOT.as_uri()}"]
    subprocess.run([tmp_path / "bin" / "python", *install], check=True)

    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", *PACKAGES]
    committed = subprocess.check_output(listing, cwd=ROOT, text=True).split()
    assert [name for name in committed if not (site / name).exists()] == []
    version = subprocess.check_output([tmp_path / "bin" / "pagehound", "--version"], cwd=tmp_path)
    assert version.startswith(b"Pagehound")


def imported_names():
    """Such as `PIL.Image`, for everything that the source takes from a library."""
    names = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names |= {prefix + alias.name for alias in node.names}
    own = {*PACKAGES, *sys.stdlib_module_names}
    return {name for name in names if name.partition(".")[0] not in own}


def test_every_imported_library_is_declared_and_no_private_module_is_imported():
    names, providers = imported_names(), importlib.metadata.packages_distributions()
    libraries = {canonicalize_name(providers[name.partition(".")[0]][0]) for name in names}
    assert "pillow" in libraries
    assert libraries - REQUIREMENTS.keys() == set()
    assert [name for name in names if "._" in name] == []


def test_the_tests_run_on_each_lower_bound():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pinned = dict(line.split("==") for line in lines if not line.startswith("#"))
    lowest = {
        name: [bound.version for bound in requirement.specifier if bound.operator in (">=", "==")]
        for name, requirement in REQUIREMENTS.items()
    }
    assert lowest == {name: [pinned[name]] for name in REQUIREMENTS}
