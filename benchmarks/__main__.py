"""Run benchmarks by name, or all of them, each in a process of its own."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

from pagehound.threads import ONE_THREAD

names = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef run(" in path.read_text()
)
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
parser.add_argument("--data", type=Path, required=True, help="see docs/benchmarks.md")

if __name__ == "__main__":
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    if len(arguments.names) == 1:
        # The service runs its libraries on one thread. A peer that is timed keeps its defaults.
        if arguments.names[0] not in ("pipeline_speed", "reading_speed"):
            os.environ.update(ONE_THREAD)
        importlib.import_module(f"benchmarks.{arguments.names[0]}").run(arguments.data)
    else:
        for name in arguments.names or names:
            command = [sys.executable, "-m", "benchmarks", name, "--data", arguments.data]
            subprocess.run(command, check=True)
