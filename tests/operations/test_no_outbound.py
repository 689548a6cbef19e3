import json
import subprocess
import sys
from pathlib import Path

from tests.operations.programs import program, unshared
from tests.operations.sealed_run import CONTROL
from tests.serving import environment


def test_a_default_run_opens_no_outbound_connection(tmp_path):
    program("ip")
    # Some libraries keep quiet in CI, or when told to. The product may not rely on either.
    kept = ("PATH", "LANG", "LD_LIBRARY_PATH", "NUMBA_CACHE_DIR", "PYTHONPATH", "TMPDIR")
    variables = {name: value for name, value in environment().items() if name in kept}
    ended = subprocess.run(
        [*unshared("net"), sys.executable, "-m", "tests.operations.sealed_run", tmp_path / "data"],
        cwd=Path(__file__).parents[2],
        env=variables | {"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout) == {
        "service": ["tcp 127.0.0.1 8000"],
        "control": [f"tcp {CONTROL} 443", f"udp {CONTROL} 53"],
    }
