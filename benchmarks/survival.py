"""1,000 faults under load, and what was lost. The variables FAULTS and SEED choose another run."""

import os
import tempfile
from pathlib import Path

from benchmarks.report import table
from tests.operations.faults import FAULTS
from tests.operations.survival import survive


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        faults, seed = int(os.environ.get("FAULTS", 1000)), int(os.environ.get("SEED", 1))
        report = survive(Path(folder) / "data", faults=faults, seed=seed)
    entries, calls = report.entries, report.calls
    table(
        "Faults",
        ["Fault", "Injected", "With work in hand"],
        [(name, report.injected[name], report.struck[name]) for name in FAULTS],
    )
    load = {
        "Documents acknowledged": sum(entry.id is not None for entry in entries),
        "Uploads given up without an answer": sum(entry.id is None for entry in entries),
        "Documents labelled": sum(entry.label is not None for entry in entries),
        "Documents deleted": sum(entry.deleted for entry in entries),
        "Documents routed (target: 1,000)": len({call.document for call in calls if call.accepted}),
        "Webhook calls accepted": sum(call.accepted for call in calls),
        "Webhook calls failed or hung up on": sum(not call.accepted for call in calls),
        "Requests answered 429 or 503": report.statuses[429] + report.statuses[503],
        "Requests without an answer": report.statuses["no answer"],
    }
    table("Load meanwhile", ["What", "Count"], load.items())
    table(
        "Afterwards",
        ["Check", "Found", "Target"],
        [(name, len(found), 0) for name, found in report.findings.items()],
    )
    if findings := {name: found[:10] for name, found in report.findings.items() if found}:
        raise SystemExit(f"The run found faults: {findings}")
