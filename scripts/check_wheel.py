"""Install the wheel as a new user would, serve from it, and run each format to a search hit.

The environment is new, lies outside the checkout, and has the newest libraries that
pyproject.toml allows. It is made with the Python that runs this script.
"""

import sys
import tempfile
from pathlib import Path

from trial import CHECK_FORMATS, ROOT, check, free_port, own_environment, run, serving


def install(folder: Path) -> Path:
    """Gives the new environment's folder of programs."""
    programs = folder / "environment" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    pip = [programs / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT, env=own_environment())
    (wheel,) = folder.glob("*.whl")
    run(*pip, "install", "--no-compile", f"{wheel}[heif]", env=own_environment())
    installed = run(programs / "python", "-m", "pip", "freeze", env=own_environment())
    pinned = (ROOT / "constraints.txt").read_text().split()
    others = [line for line in installed.lower().replace("_", "-").split() if "==" in line]
    print("Not as in constraints.txt:", *(line for line in others if line not in pinned))
    return programs


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs, port = install(folder), free_port()
        # A user's working folder may hold packages with the names of Pagehound's own.
        for package in ("app", "workers"):
            (folder / package).mkdir()
            (folder / package / "__init__.py").write_text("raise SystemExit('The wrong package.')")
        # With nothing else on the path, the bundled server runs.
        options = {"cwd": folder, "env": own_environment() | {"PATH": str(programs)}}
        with serving([programs / "pagehound", "serve", "--port", str(port)], **options) as server:
            url = f"http://127.0.0.1:{port}"
            check(server, [programs / "python", CHECK_FORMATS, url, "HEIF"], **options)


if __name__ == "__main__":
    main()
