"""CPU quotas, in control groups laid out as Docker, Kubernetes and systemd lay them out."""

import math

import pytest

from pagehound import threads
from pagehound.settings import Settings


def version_1(microseconds, group="."):
    return {f"{group}/cpu.cfs_quota_us": microseconds, f"{group}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("membership", "kind", "branch", "files", "cores"),
    [
        ("0::/", "cgroup2", "/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", "cgroup2", "/", {"cpu.max": "max 100000"}, math.inf),
        (
            "0::/pods/one/app",
            "cgroup2",
            "/",
            {
                "pods/cpu.max": "800000 100000",
                "pods/one/cpu.max": "100000 50000",
                "pods/one/app/cpu.max": "max 100000",
                "pods/other/cpu.max": "10000 100000",
            },
            2,
        ),
        ("4:cpu,cpuacct:/docker/f00", "cgroup", "/docker/f00", version_1(50_000), 0.5),
        ("4:cpu:/a:b\n3:cpuset:/\n0::/", "cgroup", "/", version_1(300_000, "a:b"), 3),
        ("4:cpu,cpuacct:/", "cgroup", "/", version_1(-1), math.inf),
    ],
)
def test_the_tightest_quota_is_found(tmp_path, membership, kind, branch, files, cores):
    for name, content in files.items():
        (path := tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    (tmp_path / "cgroup").write_text(f"{membership}\n")
    (tmp_path / "mountinfo").write_text(
        "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
        f"30 22 0:26 {branch} {tmp_path}/groups rw,nosuid shared:4 - {kind} cgroup rw\n"
    )
    assert threads.cpu_quota(tmp_path) == cores


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert threads.cpu_quota(tmp_path) == math.inf


@pytest.mark.parametrize(("quota", "processes"), [(0.25, 1), (2, 2), (2.5, 3), (math.inf, 16)])
def test_workers_fit_the_quota_on_a_large_machine(monkeypatch, quota, processes):
    monkeypatch.delenv("PAGEHOUND_WORKER_PROCESSES", raising=False)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(threads, "cpu_quota", lambda: quota)
    assert Settings().worker_processes == processes
