"""How many cores this process may keep busy, and how libraries are held to that."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "VIPS_CONCURRENCY": "1",
}
"""For the environment, before NumPy, FAISS, OpenCV or libvips is loaded.

Work is spread by processes and requests, so libraries' own thread pools would only compete.
"""


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if a container or unit has a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota()))


def cpu_quota(process: Path = Path("/proc/self")) -> float:
    """The tightest quota, in cores, on the process's control group and on those above it."""
    quotas = [math.inf]
    for group in _control_groups(process):
        # A group without a quota lacks these files, or holds "max" (version 2) or -1 (version 1).
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                allowed, period = " ".join((group / name).read_text() for name in names).split()
                quotas.append(int(allowed) / int(period))
    return min(quota for quota in quotas if quota > 0)


def _control_groups(process: Path) -> Iterator[Path]:
    """The folders of those groups. The files' formats are in cgroups(7) and proc(5)."""
    try:
        memberships = os.fsdecode((process / "cgroup").read_bytes()).splitlines()
        mounts = os.fsdecode((process / "mountinfo").read_bytes()).splitlines()
    except OSError:  # Only Linux has them.
        return
    own_groups = {}
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own_groups["cgroup" if controllers else "cgroup2"] = Path(path)
    for mount in mounts:
        place, _, kind = mount.partition(" - ")
        if own := own_groups.get(kind.partition(" ")[0]):
            # A container sees only a branch of the tree, which may be named as the host names it.
            branch, mount_point = place.split(" ")[3:5]
            below = own.relative_to(branch) if own.is_relative_to(branch) else Path()
            yield from (mount_point / group for group in (below, *below.parents))
