"""An installation in a folder that cannot be written, as in a container image."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pagehound
from tests.operations.programs import unshared

KERNEL = """
import json, sys
from pagehound.jit import jit

@jit
def double(number):
    return 2 * number

print(json.dumps([double(21), len(double.stats.cache_hits), double.stats.cache_path]))
"""
READ_ONLY = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


@pytest.fixture
def site(tmp_path):
    """The modules that decide where kernels are cached, and one kernel."""
    package = tmp_path / "site" / "pagehound"
    package.mkdir(parents=True)
    for name in ("__init__.py", "cache_folder.py", "jit.py"):
        shutil.copy(Path(pagehound.__file__).with_name(name), package)
    (package / "kernel.py").write_text(KERNEL)
    return package.parent


def run_kernel(site, home, *, read_only=True):
    """Whether the kernel was loaded from a cache, and that cache's folder."""
    prefix = [*unshared("mount"), "sh", "-c", READ_ONLY, site] if read_only else []
    variables = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "HOME": str(home)}
    command = [*prefix, sys.executable, "-B", "-P", "-m", "pagehound.kernel"]
    result, hits, folder = json.loads(subprocess.check_output(command, env=variables))
    assert result == 42
    return bool(hits), folder and Path(folder)


def test_kernels_compiled_at_installation_are_used_until_the_next_version(site, tmp_path):
    assert not run_kernel(site, site / "home", read_only=False)[0]
    was_cached, folder = run_kernel(site, tmp_path / "home")
    assert was_cached
    assert folder.is_relative_to(tmp_path / "home")

    (site / "pagehound" / "__init__.py").write_text('__version__ = "99.0"')
    assert not run_kernel(site, tmp_path / "home")[0]


def test_kernels_run_where_nothing_can_be_written(site):
    assert run_kernel(site, site / "home") == (False, None)
