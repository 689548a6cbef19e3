"""Programs that these tests need beside Python's packages. `.ci/programs` installs them."""

import os
import shutil
import subprocess

import pytest


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what}, and CI may not skip this test")
    pytest.skip(f"{what}; see .ci/programs")


def program(name):
    return shutil.which(name) or lacking(f"{name} is not on PATH")


def unshared(kind):
    """The start of a command that runs in a new namespace, `mount` or `net`."""
    command = [program("unshare"), "--map-root-user", f"--{kind}"]
    trial = subprocess.run([*command, "true"], capture_output=True, text=True)
    if trial.returncode:
        lacking(f"this user cannot make a {kind} namespace ({trial.stderr.strip()})")
    return command
